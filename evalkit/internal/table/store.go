package table

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/agenteval/agenteval/internal/bounded"
)

// store puts v in dst. It is stricter than encoding/json about unknown fields,
// and more lenient about how names and scalars are written.
func (g given) store(dst reflect.Value, v *yaml.Node) error {
	switch k := dst.Kind(); {
	case v.Tag == null && strings.EqualFold(v.Value, nan) && !nullable(dst.Type()):
		return fmt.Errorf("is %s, which marks a missing value; write one, or put it in quotes if it is the text", v.Value)
	case isBlank(v) && (k >= reflect.Bool && k <= reflect.Complex128):
		return fmt.Errorf("is empty; write a value, or make the type *%s", dst.Type())
	case isBlank(v):
		return nil
	case k == reflect.Pointer:
		if dst.IsNil() {
			dst.Set(reflect.New(dst.Type().Elem()))
		}
		return g.store(dst.Elem(), v)
	}
	switch p := dst.Addr().Interface().(type) {
	case *time.Time:
		return storeTime(p, v)
	case *time.Duration:
		if !isLiteral(v) { // encoding/json writes nanoseconds
			d, err := time.ParseDuration(strings.TrimSpace(v.Value))
			*p = d
			return err
		}
	case json.Unmarshaler:
		err := p.UnmarshalJSON(toJSON(v))
		if err != nil && (isCell(v) || isLiteral(v)) && p.UnmarshalJSON(quote(v.Value)) == nil {
			return nil
		}
		return err
	case encoding.TextUnmarshaler:
		if isScalar(v) {
			return p.UnmarshalText([]byte(v.Value))
		}
	case *any:
		return json.Unmarshal(toJSON(v), p)
	case *[]byte:
		if isScalar(v) {
			return json.Unmarshal(quote(v.Value), p)
		}
	}
	switch dst.Kind() {
	case reflect.Struct, reflect.Map, reflect.Slice, reflect.Array:
		if isCell(v) {
			if err := bounded.JSON([]byte(v.Value)); err != nil {
				return err
			}
			if !gjson.Valid(v.Value) {
				return fmt.Errorf("%s is not JSON, as a cell for a %s must be", show(v), dst.Type())
			}
			return g.store(dst, fromJSON(gjson.Parse(v.Value)))
		}
		if dst.Kind() == reflect.Struct || dst.Kind() == reflect.Map {
			return g.storeObject(dst, v)
		}
		return g.storeList(dst, v)
	}
	if !isScalar(v) {
		return fmt.Errorf("want %s, not %s", dst.Type(), show(v))
	}
	return storeScalar(dst, v)
}

func (g given) storeList(dst reflect.Value, v *yaml.Node) error {
	if v.Tag != list {
		return fmt.Errorf("want a list, not %s", show(v))
	}
	if dst.Kind() == reflect.Slice {
		dst.Set(reflect.MakeSlice(dst.Type(), len(v.Content), len(v.Content)))
	} else if dst.Len() != len(v.Content) {
		return fmt.Errorf("want %d items, not %d", dst.Len(), len(v.Content))
	}
	for i, item := range v.Content {
		if err := g.below(strconv.Itoa(i+1)).store(dst.Index(i), item); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func (g given) storeObject(dst reflect.Value, v *yaml.Node) error {
	if v.Tag != object {
		return fmt.Errorf("want an object, not %s", show(v))
	}
	if dst.Kind() == reflect.Map && dst.IsNil() {
		dst.Set(reflect.MakeMap(dst.Type()))
	}
	g.enter(dst.Type())
	seen := map[string]bool{}
	for key, member := range members(v) {
		var err error
		switch {
		case seen[key]:
			err = errors.New("is given twice")
		case dst.Kind() == reflect.Map && isCell(member) && isBlank(member):
		case dst.Kind() == reflect.Map:
			k, item := reflect.New(dst.Type().Key()).Elem(), reflect.New(dst.Type().Elem()).Elem()
			if err = g.store(k, newText(key)); err == nil {
				if earlier := dst.MapIndex(k); earlier.IsValid() { // from another column
					item.Set(earlier)
				}
				err = g.below(key).store(item, member)
				dst.SetMapIndex(k, item)
			}
		default:
			err = g.storeField(dst, key, member)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		seen[key] = true
	}
	return nil
}

func (g given) storeField(dst reflect.Value, name string, v *yaml.Node) error {
	f, ok := findField(dst.Type(), name)
	if !ok {
		return fmt.Errorf("no such field; want one of %s", strings.Join(fieldNames(dst.Type()), ", "))
	}
	g.note(dst.Type(), f, v)
	for _, i := range f.index {
		if dst.Kind() == reflect.Pointer { // an embedded struct
			if dst.IsNil() && !dst.CanSet() {
				return fmt.Errorf("cannot be set through the unexported %s", dst.Type())
			} else if dst.IsNil() {
				dst.Set(reflect.New(dst.Type().Elem()))
			}
			dst = dst.Elem()
		}
		dst = dst.Field(i)
	}
	return g.below(f.name).store(dst, v)
}

var booleans = map[string]bool{"true": true, "yes": true, "y": true, "1": true, "false": false, "no": false, "n": false, "0": false}

func storeScalar(dst reflect.Value, v *yaml.Node) error {
	switch {
	case dst.Kind() == reflect.String:
		dst.SetString(v.Value)
		return nil
	case dst.Kind() == reflect.Bool:
		b, ok := booleans[strings.ToLower(strings.TrimSpace(v.Value))]
		if !ok {
			return fmt.Errorf("want true or false, not %s", show(v))
		}
		dst.SetBool(b)
		return nil
	case !dst.CanInt() && !dst.CanUint() && !dst.CanFloat():
		return fmt.Errorf("a %s cannot be read from a table", dst.Type())
	}
	s, err := plainNumber(v, dst.CanFloat())
	if err != nil {
		return err
	}
	bits := dst.Type().Bits()
	switch {
	case dst.CanFloat():
		var f float64
		if f, err = strconv.ParseFloat(s, bits); math.IsNaN(f) || math.IsInf(f, 0) {
			err = strconv.ErrRange // no report could hold it
		}
		dst.SetFloat(f)
	case dst.CanInt():
		var n int64
		n, err = strconv.ParseInt(s, 10, bits)
		dst.SetInt(n)
	default:
		var n uint64
		n, err = strconv.ParseUint(s, 10, bits)
		dst.SetUint(n)
	}
	if err != nil {
		return fmt.Errorf("want a plain number that fits %s, not %s", dst.Type(), show(v))
	}
	return nil
}

var (
	maybeThousands = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([.,])\d{3}$`)
	// In these, the grouping leaves no doubt: 1,234.5 and 1,234,567; 1.234,5 and 1 234,5.
	commaGroups  = regexp.MustCompile(`^[+-]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})$`)
	otherGroups  = regexp.MustCompile(`^[+-]?\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,}|(\p{Zs}\d{3})+([.,]\d+)?)$`)
	zeroFraction = regexp.MustCompile(`\.0+$`)
)

// plainNumber returns v as strconv reads numbers. It refuses to choose between
// a decimal mark and a thousands separator.
func plainNumber(v *yaml.Node, fractional bool) (string, error) {
	s := strings.Replace(strings.TrimSpace(v.Value), "\u2212", "-", 1)
	if m := maybeThousands.FindStringSubmatch(s); m != nil && !isLiteral(v) && (!fractional || (m[1] == ",") != (v.Tag == commaCell)) {
		return "", fmt.Errorf("%s is ambiguous, as %q could mark thousands or decimals; write %s, or use a decimal point throughout",
			show(v), m[1], strings.Replace(s, m[1], "", 1))
	}
	switch {
	case commaGroups.MatchString(s):
		s = strings.ReplaceAll(s, ",", "")
	case otherGroups.MatchString(s):
		parts := strings.Fields(s)
		if len(parts) == 1 {
			parts = strings.Split(s, ".")
		}
		s = strings.Replace(strings.Join(parts, ""), ",", ".", 1)
	case v.Tag == commaCell:
		s = strings.Replace(s, ",", ".", 1)
	}
	if !fractional {
		s = zeroFraction.ReplaceAllString(s, "")
	}
	return s, nil
}

func storeTime(dst *time.Time, v *yaml.Node) (err error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05"} {
		if *dst, err = time.Parse(layout, strings.TrimSpace(v.Value)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("want a time such as 2006-01-31 or 2006-01-31T15:04:05Z, not %s", show(v))
}
