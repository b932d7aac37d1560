package strictjson

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/agenteval/agenteval/internal/plain"
)

// A Kind is one of JSON's six types.
type Kind uint8

const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// String names the kind as a message would: "a list".
func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "an object"}[k]
}

// A Value is one node of a document. Its zero value is null.
type Value struct {
	Kind   Kind
	Offset int     // in bytes; for a member of an object, that of its key
	Key    string  // for a member of an object
	Raw    string  // the value as it is written
	Items  []Value // elements or members, in order, repeated keys included
}

// Get returns the first member with exactly this key, or null.
func (v Value) Get(key string) Value {
	if v.Kind == Object {
		for _, m := range v.Items {
			if m.Key == key {
				return m
			}
		}
	}
	return Value{}
}

// Text returns a string's content, and "" for any other kind.
func (v Value) Text() string {
	if v.Kind != String {
		return ""
	}
	return unquote(v.Raw)
}

func unquote(raw string) string {
	if !strings.Contains(raw, `\`) {
		return raw[1 : len(raw)-1]
	}
	var s string
	_ = json.Unmarshal([]byte(raw), &s) // Parse has checked the syntax
	return s
}

// Length counts s in UTF-16 units, as JSON's escapes do.
func Length(s string) int {
	n := 0
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// Quote returns s in quotes for a message, cut short if it is long.
func Quote(s string) string { return strconv.Quote(plain.Cut(s, 200, 0)) }

// A Path leads from the root to a value.
type Path []Step

// A Step is a key of an object or, if Element is set, an index of a list.
type Step struct {
	Key     string
	Index   int
	Element bool
}

// String returns the path in the form cases[2].expected.score.
func (p Path) String() string {
	var b strings.Builder
	for _, s := range p {
		switch {
		case s.Element:
			b.WriteString("[" + strconv.Itoa(s.Index) + "]")
		case !bare(s.Key):
			b.WriteString("[" + Quote(s.Key) + "]")
		case b.Len() > 0:
			b.WriteString("." + s.Key)
		default:
			b.WriteString(s.Key)
		}
	}
	return b.String()
}

func bare(key string) bool {
	return key != "" && len(key) <= 64 && !strings.ContainsFunc(key, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
}
