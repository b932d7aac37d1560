package table

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
)

var unspaced = strings.NewReplacer(" ", "", "_", "", "-", "", "\u00a0", "")

// fold makes "Order ID", "order_id" and "OrderID" the same name.
func fold(name string) string { return strings.ToLower(unspaced.Replace(name)) }

type field struct {
	name     string   // as messages show it
	matches  []string // folded
	index    []int
	optional bool // a table may do without it
}

var fieldCache sync.Map // reflect.Type to []field

// fieldsOf returns the fields of a struct, or of one that t points to.
func fieldsOf(t reflect.Type) []field {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		jsonName, jsonOptions, _ := strings.Cut(f.Tag.Get("json"), ",")
		yamlName, yamlOptions, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		if !f.IsExported() || jsonName == "-" {
			continue
		}
		name, kind := cmp.Or(jsonName, yamlName, f.Name), f.Type.Kind()
		unreadable := kind == reflect.Func || kind == reflect.Chan || kind == reflect.Interface && f.Type.NumMethod() > 0
		optional := unreadable || name == "-" || f.Anonymous || kind == reflect.Pointer ||
			t.Field(f.Index[0]).Type.Kind() == reflect.Pointer || strings.Contains(jsonOptions+yamlOptions, "omit")
		fields = append(fields, field{name, []string{fold(name), fold(cmp.Or(yamlName, name)), fold(f.Name)}, f.Index, optional})
	}
	fieldCache.Store(t, fields)
	return fields
}

// findField goes by the json tag, else the yaml tag, else the name.
func findField(t reflect.Type, name string) (field, bool) {
	fields, folded := fieldsOf(t), fold(name)
	for rank := range 3 {
		for _, f := range fields {
			if f.matches[rank] == folded {
				return f, true
			}
		}
	}
	return field{}, false
}

func fieldNames(t reflect.Type) []string {
	var names []string
	for _, f := range fieldsOf(t) {
		names = append(names, f.name)
	}
	return names
}

func nullable(t reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map}, t.Kind())
}

// given holds, for each struct that was read, the names of the fields that any
// row gave. A nil one takes no notes.
type given map[reflect.Type]map[string]bool

func (g given) note(t reflect.Type, name string) {
	if g == nil || t.Kind() != reflect.Struct {
		return
	}
	if g[t] == nil {
		g[t] = map[string]bool{}
	}
	g[t][name] = true
}

// absent lists the fields that no row gave, although they are needed.
func (g given) absent() (names []string) {
	for t, has := range g {
		fields := fieldsOf(t)
		for _, f := range fields {
			// An embedded struct that is given whole answers for its own fields.
			if !f.optional && !slices.ContainsFunc(fields, func(other field) bool {
				return has[other.name] && len(other.index) <= len(f.index) && slices.Equal(other.index, f.index[:len(other.index)])
			}) {
				names = append(names, f.name)
			}
		}
	}
	slices.Sort(names)
	return names
}
