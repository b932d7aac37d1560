// Package strictjson reads JSON into a tree that remembers where each value
// stands, and reports what encoding/json lets pass: repeated keys, content
// after the first value, invalid UTF-8, and documents beyond stated limits.
package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// MaxProblems bounds the list that Parse returns.
const MaxProblems = 10_000

// Limits bound a document. A zero field sets no limit, although encoding/json
// refuses nesting beyond 10,000 levels.
type Limits struct {
	Depth     int // nested lists and objects; the root counts 1
	Values    int // at all depths together
	KeyLength int // in UTF-16 units
}

// A Problem is one reason to refuse a document.
type Problem struct {
	Offset  int // in bytes
	Path    Path
	Message string
}

// Parse reads one JSON value. The document is acceptable only if there are no
// problems. The value is nil if it could not be read at all; otherwise the
// caller can go on to find further problems in it.
func Parse(data []byte, limits Limits) (*Value, []Problem) {
	if p := checkSize(data, limits); p != nil {
		return nil, []Problem{*p}
	}
	end, p := checkSyntax(data)
	if p != nil {
		return nil, []Problem{*p}
	}
	b := builder{keyLength: limits.KeyLength}
	top := gjson.ParseBytes(bytes.Trim(data[:end], space))
	top.Index = end - len(bytes.TrimLeft(data[:end], space))
	root := b.value(top)
	if rest := bytes.TrimLeft(data[end:], space); len(rest) > 0 {
		b.refuse(len(data)-len(rest), "trailing content after the JSON value: remove it")
	}
	return &root, b.problems
}

const space = " \t\r\n"

// checkSize allocates nothing, so that a huge document is refused cheaply.
func checkSize(data []byte, limits Limits) *Problem {
	depth, values, opened := 0, 1, false
	for i := 0; i < len(data); i++ {
		c := data[i]
		if c <= ' ' {
			continue
		}
		if opened && c != ']' && c != '}' {
			values++
		}
		opened = false
		switch c {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			depth, opened = depth+1, true
		case ']', '}':
			depth--
		case ',':
			values++
		}
		if limits.Depth > 0 && depth > limits.Depth {
			return &Problem{Offset: i, Message: fmt.Sprintf("nested too deeply: the limit is %d levels", limits.Depth)}
		}
		if limits.Values > 0 && values > limits.Values {
			return &Problem{Offset: min(i, len(data)), Message: fmt.Sprintf("too large: the limit is %d JSON values", limits.Values)}
		}
	}
	return nil
}

// checkSyntax returns the offset at which the first value ends.
func checkSyntax(data []byte) (int, *Problem) {
	if !utf8.Valid(data) {
		for i := 0; ; {
			r, n := utf8.DecodeRune(data[i:])
			if r == utf8.RuneError && n == 1 {
				return 0, &Problem{Offset: i, Message: "not valid UTF-8"}
			}
			i += n
		}
	}
	if json.Valid(data) {
		return len(data), nil
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	err := dec.Decode(new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return 0, &Problem{Offset: max(int(syntax.Offset)-1, 0), Message: "not valid JSON: " + syntax.Error()}
	}
	switch {
	case errors.Is(err, io.EOF):
		return 0, &Problem{Message: "empty: there is no JSON value"}
	case err != nil:
		return 0, &Problem{Offset: len(bytes.TrimRight(data, space)), Message: "not valid JSON: it ends in the middle of a value"}
	}
	return int(dec.InputOffset()), nil
}

// A builder walks a value that is known to be well-formed.
type builder struct {
	keyLength int
	path      Path
	problems  []Problem
}

func (b *builder) refuse(offset int, message string) {
	if len(b.problems) < MaxProblems {
		b.problems = append(b.problems, Problem{offset, slices.Clone(b.path), message})
	}
}

var kinds = [...]Kind{gjson.False: Bool, gjson.True: Bool, gjson.Number: Number, gjson.String: String, gjson.JSON: Array}

func (b *builder) value(r gjson.Result) Value {
	v := Value{Kind: kinds[r.Type], Offset: r.Index, Raw: r.Raw}
	switch {
	case r.IsObject():
		v.Kind, v.Items = Object, b.members(r)
	case r.IsArray():
		r.ForEach(func(_, item gjson.Result) bool {
			b.path = append(b.path, Step{Index: len(v.Items), Element: true})
			v.Items = append(v.Items, b.value(item))
			b.path = b.path[:len(b.path)-1]
			return true
		})
	}
	return v
}

func (b *builder) members(object gjson.Result) (items []Value) {
	seen := map[string]bool{}
	object.ForEach(func(name, member gjson.Result) bool {
		key := unquote(name.Raw)
		b.path = append(b.path, Step{Key: key})
		if seen[key] {
			b.refuse(name.Index, "duplicate key: keep one")
		}
		seen[key] = true
		if b.keyLength > 0 && Length(key) > b.keyLength {
			b.refuse(name.Index, fmt.Sprintf("key too long: the limit is %d characters", b.keyLength))
		}
		v := b.value(member)
		v.Key, v.Offset = key, name.Index
		items = append(items, v)
		b.path = b.path[:len(b.path)-1]
		return true
	})
	return items
}
