package table

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

var unspaced = strings.NewReplacer(" ", "", "_", "", "-", "", "\u00a0", "")

// fold makes "Order ID", "order_id" and "OrderID" the same name.
func fold(name string) string { return strings.ToLower(unspaced.Replace(name)) }

type field struct {
	name     string   // as messages show it
	matches  []string // folded
	index    []int
	typ      reflect.Type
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
		fields = append(fields, field{name, []string{fold(name), fold(cmp.Or(yamlName, name)), fold(f.Name)}, f.Index, f.Type, optional})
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

// isMissing reports whether v says nothing about a t. An empty cell can mean the
// empty text, and any blank nil.
func isMissing(v *yaml.Node, t reflect.Type) bool {
	return isBlank(v) && !nullable(t) && (v.Tag == null || t.Kind() != reflect.String)
}

// A given notes which fields of an input's structs are filled. The zero one takes no notes.
type given struct {
	at         string // the value being stored, such as "input.Stops.2."
	row, table filled
}

// filled holds the names of the fields that each struct was given.
type filled map[place]map[string]bool

// A place is one struct of a row, or with no path all of its type.
type place struct {
	reflect.Type
	path string
}

func (g given) below(name string) given {
	if g.row != nil {
		g.at += name + "."
	}
	return g
}

// enter notes a struct, whose fields are then needed.
func (g given) enter(t reflect.Type) {
	if g.row != nil && t.Kind() == reflect.Struct {
		g.row.note(place{t, g.at}, "")
		g.table.note(place{t, ""}, "")
	}
}

func (g given) note(t reflect.Type, f field, v *yaml.Node) {
	if g.row == nil {
		return
	}
	if !isMissing(v, f.typ) {
		g.row.note(place{t, g.at}, f.name)
	}
	if !isBlank(v) || nullable(f.typ) { // an empty column means nothing
		g.table.note(place{t, ""}, f.name)
	}
}

func (all filled) note(p place, name string) {
	if all[p] == nil {
		all[p] = map[string]bool{}
	}
	all[p][name] = true
}

// absent lists the fields that are needed and not filled. A single row may do
// without a list or a map.
func (all filled) absent() (names []string) {
	for p, has := range all {
		fields := fieldsOf(p.Type)
		for _, f := range fields {
			// An embedded struct that is given whole answers for its own fields.
			if !f.optional && (p.path == "" || !nullable(f.typ)) && !slices.ContainsFunc(fields, func(other field) bool {
				return has[other.name] && len(other.index) <= len(f.index) && slices.Equal(other.index, f.index[:len(other.index)])
			}) {
				names = append(names, p.path+f.name)
			}
		}
	}
	slices.Sort(names)
	return names
}
