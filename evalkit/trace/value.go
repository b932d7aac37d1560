package trace

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// A value is part of an event. Unlike gjson it converts nothing: a method that
// meets an absent value, or one of another type, returns zero.
type value struct{ json gjson.Result }

// parseValue returns an absent value unless text is JSON.
func parseValue(text []byte) value {
	if !json.Valid(text) { // gjson's own check has no limit on nesting
		return value{}
	}
	return value{gjson.ParseBytes(text)}
}

func (v value) Exists() bool     { return v.json.Type != gjson.Null }
func (v value) IsObject() bool   { return v.json.IsObject() }
func (v value) IsNumber() bool   { return v.json.Type == gjson.Number }
func (v value) True() bool       { return v.json.Type == gjson.True }
func (v value) Is(s string) bool { return v.json.Str == s }
func (v value) Int() int         { return int(max(min(v.json.Num, 1<<53), -1<<53)) }
func (v value) Raw() []byte      { return []byte(v.json.Raw) }

// String returns a copy, so that a short text does not keep its long line in memory.
func (v value) String() string { return strings.Clone(strings.ToValidUTF8(v.json.Str, "\uFFFD")) }

func (v value) Get(key string) value {
	if !v.IsObject() {
		return value{}
	}
	return value{v.json.Get(key)}
}

// Each yields the elements of an array, or the members' values of an object.
func (v value) Each(yield func(value) bool) {
	if v.json.Type == gjson.JSON {
		v.json.ForEach(func(_, member gjson.Result) bool { return yield(value{member}) })
	}
}
