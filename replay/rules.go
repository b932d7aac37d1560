package replay

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agenteval/agenteval/replay/internal/strictjson"
)

// rules is the content of a replay tag.
type rules struct {
	role                       string
	optional, nonblank, unique bool
	oneOf                      []string
	min, max                   *float64
}

func parseRules(tag string, t reflect.Type) (rules, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	item, isList := t, t.Kind() == reflect.Slice || t.Kind() == reflect.Array
	if isList {
		item = t.Elem()
	}
	var r rules
	for part := range strings.SplitSeq(tag, ",") {
		fits := true
		switch name, value, _ := strings.Cut(strings.TrimSpace(part), "="); name {
		case "":
		case "id", "cases", "expected", "task", "source", "boundary":
			r.role, r.nonblank = name, r.nonblank || name == "id"
		case "optional":
			r.optional = true
		case "nonblank":
			r.nonblank, fits = true, item.Kind() == reflect.String
		case "unique":
			r.unique, fits = true, isList && scalar(item)
		case "oneof":
			r.oneOf, fits = strings.Split(value, "|"), scalar(item)
		case "min", "max":
			bound, err := strconv.ParseFloat(value, 64)
			if err != nil {
				return r, fmt.Errorf("the rule %q needs a number", part)
			}
			if name == "min" {
				r.min = &bound
			} else {
				r.max = &bound
			}
			fits = isList || scalar(t)
		default:
			return r, fmt.Errorf("unknown replay tag %q; the roles are id, cases, expected, task, source and boundary, and the rules optional, nonblank, unique, oneof=, min= and max=", part)
		}
		if !fits {
			return r, fmt.Errorf("the rule %q does not apply to the type %s", part, t)
		}
	}
	return r, nil
}

// scalar reports whether t is a string or a number.
func scalar(t reflect.Type) bool {
	v := reflect.Zero(t)
	return t.Kind() == reflect.String || v.CanInt() || v.CanUint() || v.CanFloat()
}

// forItems returns the rules that a list passes on to its items.
func (r rules) forItems() rules { return rules{nonblank: r.nonblank, oneOf: r.oneOf} }

// check returns what is wrong with a decoded value, or "".
func (r rules) check(v reflect.Value) string {
	var size float64
	var text, unit string
	switch {
	case v.Kind() == reflect.String:
		if text = v.String(); r.nonblank && blank(text) {
			return "is blank"
		}
		size, unit = float64(strictjson.Length(text)), " characters"
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		return r.checkBounds(float64(v.Len()), " items")
	case v.CanInt():
		size, text = float64(v.Int()), strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		size, text = float64(v.Uint()), strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		size, text = v.Float(), strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits())
	default:
		return ""
	}
	if r.oneOf != nil && !slices.Contains(r.oneOf, text) {
		if v.Kind() == reflect.String {
			text = strictjson.Quote(text)
		}
		return fmt.Sprintf("got %s, want %s", text, r.choices())
	}
	return r.checkBounds(size, unit)
}

func (r rules) choices() string {
	if len(r.oneOf) == 1 {
		return r.oneOf[0]
	}
	return "one of " + strings.Join(r.oneOf, ", ")
}

func (r rules) checkBounds(size float64, unit string) string {
	plain := func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
	switch {
	case r.min != nil && size < *r.min:
		return fmt.Sprintf("got %s%s, want at least %s", plain(size), unit, plain(*r.min))
	case r.max != nil && size > *r.max:
		return fmt.Sprintf("got %s%s, want at most %s", plain(size), unit, plain(*r.max))
	}
	return ""
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }
