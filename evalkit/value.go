package evalkit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"
)

// encode describes what JSON cannot hold, such as NaN, as a string.
func encode[T any](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		data, _ = json.Marshal(fmt.Sprintf("%+v", value))
	}
	return data
}

// decodesTo reports whether data, which is value encoded, holds all of it.
func decodesTo[T any](data []byte, value T) bool {
	if text, ok := any(&value).(*string); ok {
		return utf8.ValidString(*text)
	}
	var decoded T
	return contain("UnmarshalJSON", func() error { return json.Unmarshal(data, &decoded) }) == nil && reflect.DeepEqual(decoded, value)
}

// fingerprint hashes all that value holds or points to, unexported or not. It
// is the same in each run of a binary, so a function counts only by its name.
func fingerprint[T any](value T) string {
	hash := sha256.New()
	describe(hash, reflect.ValueOf(&value).Elem(), map[reference]int{})
	return string(hash.Sum(nil))
}

type reference struct {
	reflect.Type
	address uintptr
	length  int
}

// machinery matches the types that hold no data, and that other goroutines may be changing.
var machinery = regexp.MustCompile(`^(testing\.|context\.|time\.Location$|os\.file$|sql\.DB$|http\.(Transport|Server)$|httptest\.Server$)`)

func describe(w io.Writer, v reflect.Value, seen map[reference]int) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice:
		ref := reference{Type: v.Type(), address: v.Pointer()}
		if v.Kind() != reflect.Pointer {
			ref.length = v.Len()
		}
		if fmt.Fprint(w, v.IsNil(), ref.length, seen[ref], ":"); v.IsNil() || seen[ref] > 0 {
			return
		}
		seen[ref] = len(seen) + 1
	}
	switch v.Kind() {
	case reflect.Pointer:
		describe(w, v.Elem(), seen)
	case reflect.Interface:
		if fmt.Fprint(w, v.IsNil()); !v.IsNil() {
			fmt.Fprint(w, v.Elem().Type())
			describe(w, v.Elem(), seen)
		}
	case reflect.Struct:
		if machinery.MatchString(v.Type().String()) {
			return
		}
		for i := range v.NumField() {
			describe(w, v.Field(i), seen)
		}
	case reflect.Slice, reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 && v.Kind() == reflect.Slice {
			fmt.Fprintf(w, "%s", v.Bytes())
			return
		}
		for i := range v.Len() {
			describe(w, v.Index(i), seen)
		}
	case reflect.Map:
		type member struct {
			key   string
			value reflect.Value
		}
		var members []member
		for key, value := range v.Seq2() {
			var text strings.Builder
			describe(&text, key, map[reference]int{{v.Type(), v.Pointer(), v.Len()}: 1})
			members = append(members, member{text.String(), value})
		}
		slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
		for _, m := range members {
			fmt.Fprint(w, m.key)
			describe(w, m.value, seen)
		}
	case reflect.Func:
		fmt.Fprintf(w, "%q", runtime.FuncForPC(v.Pointer()).Name())
	case reflect.Chan, reflect.UnsafePointer:
	default:
		fmt.Fprintf(w, "%#v,", v)
	}
}
