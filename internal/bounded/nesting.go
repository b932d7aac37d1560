package bounded

import (
	"bytes"
	"fmt"
)

const (
	// Depth is the most levels of lists, objects or elements.
	Depth = 100
	// Values is the most values in a table, at all depths together.
	Values = 20_000_000

	// The TOML parser keeps each key's whole path, several times over.
	tomlDepth     = 32
	tomlKeys      = 10_000
	tomlKeyLength = 1024
)

// The errors for more than Depth and Values.
var (
	ErrDepth  = Exceeded("nested too deeply", Depth, "levels")
	ErrValues = Exceeded("too large", Values, "values")
)

func atOffset(text []byte, offset int, err error) error {
	return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:offset], []byte("\n")), err)
}

// JSON refuses JSON or JSON Lines beyond Depth or Values. It allocates nothing,
// and leaves the syntax to the parser.
func JSON(text []byte) error {
	depth, values := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closing(text, i+1, `"`)
		case '[', '{':
			if depth, values = depth+1, values+1; depth > Depth {
				return atOffset(text, i, ErrDepth)
			}
		case ']', '}':
			depth--
		case ',':
			values++
		case '\n':
			if depth == 0 {
				values++
			}
		}
		if values > Values {
			return ErrValues
		}
	}
	return nil
}

// TOML refuses text beyond Settings, with too many or too long keys, or whose
// brackets and dotted keys nest too deeply. The parser has no limits, and would
// overflow the stack.
func TOML(text []byte) error {
	if err := Settings.Check(int64(len(text))); err != nil {
		return err
	}
	var open []int // the depth at which each bracket's items start
	depth, keys, start, inValue := 0, 0, 0, false
	for i := 0; i < len(text); i++ {
		if text[i] == '=' || text[i] == ']' && !inValue { // a key or a table's name ends
			if keys++; keys > tomlKeys {
				return Exceeded("too large", tomlKeys, "keys")
			} else if i-start > tomlKeyLength {
				return atOffset(text, i, Exceeded("the key is too long", tomlKeyLength, "bytes"))
			}
		}
		switch c := text[i]; c {
		case '=':
			inValue = true
		case '"', '\'':
			quote := string(c)
			if triple := quote + quote + quote; bytes.HasPrefix(text[i:], []byte(triple)) {
				quote = triple
			}
			i = closing(text, i+len(quote), quote)
			for len(quote) == 3 && i+1 < len(text) && text[i+1] == c { // the string ended in a quote
				i++
			}
		case '#':
			i = closing(text, i, "\n") - 1
		case '.':
			depth++
		case '[', '{':
			depth++
			open, start = append(open, depth), i
		case ']', '}':
			open = open[:max(len(open)-1, 0)]
		case ',', '\n':
			start, inValue = i, inValue && len(open) > 0
			if depth = 0; len(open) > 0 {
				depth = open[len(open)-1]
			}
		}
		if depth > tomlDepth {
			return atOffset(text, i, Exceeded("nested too deeply", tomlDepth, "levels"))
		}
	}
	return nil
}

// closing returns the offset of the last byte of the first mark from i on, or the
// text's length. A backslash escapes a double quote.
func closing(text []byte, i int, mark string) int {
	for ; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && mark[0] == '"':
			i++
		case c == mark[0] && bytes.HasPrefix(text[i:], []byte(mark)):
			return i + len(mark) - 1
		}
	}
	return len(text)
}
