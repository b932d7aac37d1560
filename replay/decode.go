package replay

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agenteval/agenteval/internal/redact"
	"github.com/agenteval/agenteval/replay/internal/strictjson"
)

// A decoder fills Go values from a JSON tree, and goes on after a problem.
type decoder struct {
	format   *format
	path     strictjson.Path
	problems []strictjson.Problem
	gaps     []int // the offsets of values that are missing or could not be decoded
}

func (d *decoder) full() bool { return len(d.problems) >= strictjson.MaxProblems }

func (d *decoder) refuseAt(offset int, path strictjson.Path, message string) {
	if !d.full() {
		d.problems = append(d.problems, strictjson.Problem{Offset: offset, Path: slices.Clone(path), Message: message})
	}
}

func (d *decoder) refuse(v strictjson.Value, message string) { d.refuseAt(v.Offset, d.path, message) }

// gap refuses a value that leaves its Go value unset, and returns false.
func (d *decoder) gap(v strictjson.Value, message string) bool {
	d.gaps = append(d.gaps, v.Offset)
	d.refuse(v, message)
	return false
}

func (d *decoder) enter(step strictjson.Step) { d.path = append(d.path, step) }
func (d *decoder) leave()                     { d.path = d.path[:len(d.path)-1] }

// decode reports whether it could set into, even if that breaks a rule.
func (d *decoder) decode(v strictjson.Value, into reflect.Value, r rules) bool {
	if into.Kind() == reflect.Pointer {
		if v.Kind == strictjson.Null {
			return true
		}
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(v, into.Elem(), r)
	}
	if !d.fill(v, into, r) {
		return false
	}
	if problem := r.check(into); problem != "" {
		d.refuse(v, problem)
	}
	return true
}

func (d *decoder) fill(v strictjson.Value, into reflect.Value, r rules) bool {
	t := into.Type()
	switch {
	case t.Kind() == reflect.Interface, t == reflect.TypeFor[json.RawMessage]():
		return d.delegate(v, into)
	case unmarshalsItself(t), t == reflect.TypeFor[json.Number](),
		t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && v.Kind == strictjson.String: // base64
		if v.Kind == strictjson.Null {
			return d.gap(v, "got null, want a value")
		}
		_, readsJSON := into.Addr().Interface().(json.Unmarshaler)
		if readsJSON || !unmarshalsItself(t) || v.Kind == strictjson.String {
			return d.delegate(v, into)
		}
		return d.wrongKind(v, strictjson.String, r)
	}
	if want := kindOf(t); v.Kind != want {
		return d.wrongKind(v, want, r)
	}
	switch t.Kind() {
	case reflect.Bool:
		into.SetBool(v.Raw == "true")
	case reflect.String:
		into.SetString(v.Text())
	case reflect.Struct:
		d.fillStruct(v, into)
	case reflect.Map:
		d.fillMap(v, into)
	case reflect.Slice, reflect.Array:
		return d.fillList(v, into, r)
	default:
		return d.fillNumber(v, into)
	}
	return true
}

func (d *decoder) wrongKind(v strictjson.Value, want strictjson.Kind, r rules) bool {
	wanted, got := want.String(), v.Kind.String()
	if r.oneOf != nil && want == strictjson.String {
		wanted = r.choices()
	}
	if v.Kind == strictjson.Bool {
		got = v.Raw
	}
	return d.gap(v, fmt.Sprintf("got %s, want %s", got, wanted))
}

func kindOf(t reflect.Type) strictjson.Kind {
	switch t.Kind() {
	case reflect.Bool:
		return strictjson.Bool
	case reflect.String:
		return strictjson.String
	case reflect.Struct, reflect.Map:
		return strictjson.Object
	case reflect.Slice, reflect.Array:
		return strictjson.Array
	}
	return strictjson.Number
}

func (d *decoder) delegate(v strictjson.Value, into reflect.Value) bool {
	if err := json.Unmarshal([]byte(v.Raw), into.Addr().Interface()); err != nil {
		return d.gap(v, strings.TrimPrefix(err.Error(), "json: "))
	}
	return true
}

func (d *decoder) fillNumber(v strictjson.Value, into reflect.Value) bool {
	bits := into.Type().Bits()
	if into.CanFloat() {
		f, err := strconv.ParseFloat(v.Raw, bits)
		if err != nil {
			return d.gap(v, fmt.Sprintf("got %.40s, want a finite number that fits a %s", redact.String(v.Raw), into.Kind()))
		}
		into.SetFloat(f)
		return true
	}
	digits := wholeNumber(v.Raw)
	if n, err := strconv.ParseInt(digits, 10, bits); err == nil && into.CanInt() {
		into.SetInt(n)
	} else if n, err := strconv.ParseUint(digits, 10, bits); err == nil && into.CanUint() {
		into.SetUint(n)
	} else {
		return d.gap(v, fmt.Sprintf("got %.40s, want a whole number that fits %s", redact.String(v.Raw), into.Kind()))
	}
	return true
}

// wholeNumber respells 2.0 as 2, as tools with one number type write it. It
// leaves alone what a float64 might round.
func wholeNumber(raw string) string {
	if len(raw) > 15 || !strings.ContainsAny(raw, ".eE") {
		return raw
	}
	f, err := strconv.ParseFloat(raw, 64)
	underflow := f == 0 && strings.Trim(raw, "-.0") != ""
	if err != nil || underflow || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
		return raw
	}
	return strconv.FormatInt(int64(f), 10)
}

func (d *decoder) fillList(v strictjson.Value, into reflect.Value, r rules) bool {
	if into.Kind() == reflect.Slice {
		into.Set(reflect.MakeSlice(into.Type(), len(v.Items), len(v.Items)))
	} else if into.Len() != len(v.Items) {
		return d.gap(v, fmt.Sprintf("got %d items, want %d", len(v.Items), into.Len()))
	}
	seen := map[any]bool{}
	for i, item := range v.Items {
		if d.full() {
			return false
		}
		d.enter(strictjson.Step{Index: i, Element: true})
		if d.decode(item, into.Index(i), r.forItems()) && r.unique {
			value := into.Index(i).Interface()
			if seen[value] {
				d.refuse(item, "duplicate item: keep one")
			}
			seen[value] = true
		}
		d.leave()
	}
	return true
}

func (d *decoder) fillMap(v strictjson.Value, into reflect.Value) {
	t := into.Type()
	into.Set(reflect.MakeMapWithSize(t, len(v.Items)))
	spelled := make(map[string]bool, len(v.Items))
	for _, m := range v.Items {
		d.enter(strictjson.Step{Key: m.Key})
		value := reflect.New(t.Elem()).Elem()
		if key, err := mapKey(m.Key, t.Key()); err != nil {
			d.gap(m, fmt.Sprintf("the key is not a valid %s", t.Key()))
		} else if into.MapIndex(key).IsValid() && !spelled[m.Key] {
			d.refuse(m, "duplicate key in another spelling: keep one")
		} else if d.decode(m, value, rules{}) {
			into.SetMapIndex(key, value)
		}
		spelled[m.Key] = true
		d.leave()
	}
}

// mapKey leaves numbers and text unmarshalers to encoding/json.
func mapKey(key string, t reflect.Type) (reflect.Value, error) {
	if t.Kind() == reflect.String && !unmarshalsItself(t) {
		return reflect.ValueOf(key).Convert(t), nil
	}
	object, err := json.Marshal(map[string]bool{key: true})
	if err != nil {
		return reflect.Value{}, err
	}
	probe := reflect.New(reflect.MapOf(t, reflect.TypeFor[bool]()))
	if err := json.Unmarshal(object, probe.Interface()); err != nil {
		return reflect.Value{}, err
	}
	return probe.Elem().MapKeys()[0], nil
}

func (d *decoder) fillStruct(v strictjson.Value, into reflect.Value) {
	fields := d.format.structs[into.Type()]
	present := make([]bool, len(fields))
	for _, m := range v.Items {
		d.enter(strictjson.Step{Key: m.Key})
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == m.Key })
		if i < 0 {
			i = d.refuseKey(m, fields)
		}
		// Of a repeated key, which is refused anyway, lookUp's choice is decoded.
		if i >= 0 && !present[i] && (m.Key == fields[i].name || v.Get(fields[i].name).Raw == "") {
			present[i] = true
			d.fillField(m, &fields[i], into)
		}
		d.leave()
	}
	for i, f := range fields {
		if !present[i] && !f.optional {
			d.enter(strictjson.Step{Key: f.name})
			d.gap(v, "missing: write it out, even if it is zero, false or empty")
			d.leave()
		}
	}
}

// refuseKey returns the index of the field that the key was meant for, or -1.
func (d *decoder) refuseKey(m strictjson.Value, fields []field) int {
	if d.full() {
		return -1
	}
	var names []string
	for i, f := range fields {
		if strings.EqualFold(f.name, m.Key) {
			d.refuse(m, fmt.Sprintf("wrong letter case: write %q", f.name))
			return i
		}
		names = append(names, f.name)
	}
	d.refuse(m, "unknown field; the fields here are "+strings.Join(names, ", "))
	return -1
}

func (d *decoder) fillField(v strictjson.Value, f *field, parent reflect.Value) {
	if f.quoted && v.Kind != strictjson.Null {
		inner, problems := strictjson.Parse([]byte(v.Text()), strictjson.Limits{Depth: 1, Values: 1})
		if len(problems) > 0 {
			d.gap(v, "want the value inside a string")
			return
		}
		v.Kind, v.Raw = inner.Kind, inner.Raw
	}
	d.decode(v, f.in(parent), f.rules)
}
