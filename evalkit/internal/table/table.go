// Package table reads tables of test cases from JSON, JSON Lines, YAML and CSV.
// Every format becomes the same tree of YAML nodes, and the Go type that a value is
// stored in decides what its text means.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/redact"
	"github.com/agenteval/agenteval/internal/textfile"
)

// A Case is one row.
type Case[In, Out any] struct {
	ID                     string
	Input                  In
	Want                   Out
	Task, Source, Boundary string
	WantMissing            bool
}

// A row is a case that is not yet typed.
type row struct {
	where string // "line 3"
	value *yaml.Node
}

// Load reads the file at path. Any bad row fails the whole table.
func Load[In, Out any](path string) ([]Case[In, Out], error) {
	data, err := textfile.Read(path, bounded.Table)
	if err != nil {
		return nil, err
	}
	cols := &columns{in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), known: map[string][]string{}, inputs: given{"input.", filled{}, filled{}}}
	rows, err := parse(data, strings.ToLower(filepath.Ext(path)), cols)
	if err != nil {
		return nil, bounded.Clip(fmt.Errorf("%s: %w", path, err))
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s holds no cases", path)
	}
	cases := make([]Case[In, Out], len(rows))
	seen := map[string]string{}
	var errs, gaps bounded.Errors
	var anyWant bool
	for i, r := range rows {
		c := &cases[i]
		clear(cols.inputs.row)
		has, err := cols.fill(reflect.ValueOf(c).Elem(), r.value)
		// An empty cell can mean the empty text or nil, but an empty column means nothing.
		want := has["want"]
		anyWant = anyWant || want != nil && (!isBlank(want) || want.Tag == null && nullable(cols.out))
		c.WantMissing = want == nil || isMissing(want, cols.out)
		if c.ID = strings.TrimSpace(c.ID); has["id"] == nil {
			c.ID = fmt.Sprint("case-", i+1)
		}
		switch first, used := seen[c.ID]; {
		case err != nil:
		case has["input"] == nil, len(cols.inputs.row) == 0 && isMissing(has["input"], cols.in):
			err = errors.New("no input")
		case c.ID == "":
			err = errors.New("the id is empty")
		case used:
			err = fmt.Errorf("the id %q is already used at %s", c.ID, first)
		default:
			seen[c.ID] = r.where
			if absent := cols.inputs.row.absent(); len(absent) > 0 {
				gaps.Add(fmt.Errorf("%s, %s: no %s; write a value, or make the field a pointer or tag it omitempty", path, r.where, strings.Join(absent, ", ")))
			}
			continue
		}
		errs.Add(fmt.Errorf("%s, %s: %w", path, r.where, err))
	}
	if err := errs.Err(); err != nil {
		return nil, err
	}
	if absent := cols.inputs.table.absent(); len(absent) > 0 {
		return nil, fmt.Errorf("%s: no case gives the input's %s; add a column or key such as input.%s, or make the field a pointer or tag it omitempty",
			path, strings.Join(absent, ", "), absent[0])
	}
	if err := gaps.Err(); err != nil {
		return nil, err
	}
	for i := 0; !anyWant && i < len(cases); i++ {
		cases[i].WantMissing = true
	}
	return cases, nil
}

func parse(data []byte, ext string, cols *columns) ([]row, error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return nil, errors.New("this is a workbook or an archive; save the sheet as CSV UTF-8")
	}
	if !utf8.Valid(data) {
		n := 0
		for line := range bytes.Lines(data) {
			if n++; !utf8.Valid(line) {
				break
			}
		}
		return nil, fmt.Errorf("line %d is not UTF-8, and which encoding it is in cannot be told; save the file as UTF-8 (in Excel, \"CSV UTF-8\")", n)
	}
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && data[i] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(data[i:], "\r"), []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	start := bytes.TrimSpace(data)
	if len(start) == 0 {
		return nil, nil
	}
	switch ext {
	case ".json", ".jsonl", ".ndjson":
		return parseJSON(data, cols)
	case ".yaml", ".yml":
		return parseYAML(data, cols)
	case ".csv", ".tsv":
		return parseCSV(data, cols)
	}
	switch {
	case start[0] == '[' || start[0] == '{':
		return parseJSON(data, cols)
	case start[0] == '-' || bytes.HasPrefix(start, []byte("cases:")):
		return parseYAML(data, cols)
	}
	return parseCSV(data, cols)
}

// columns maps the names of columns, or a row's keys, to fields of a Case.
type columns struct {
	in, out reflect.Type
	known   map[string][]string
	inputs  given
}

var synonyms = map[string]string{
	"id": "id", "name": "id", "case": "id", "caseid": "id",
	"input": "input",
	"want":  "want", "expected": "want", "expect": "want", "expectedoutput": "want",
	"task": "task", "source": "source", "boundary": "boundary",
	"note": "", "notes": "", "comment": "", "comments": "", "description": "",
}

// resolve returns the path below Case that a column fills, which is empty for notes.
func (c *columns) resolve(name string) ([]string, error) {
	if path, ok := c.known[name]; ok {
		return path, nil
	}
	if strings.Count(name, ".") >= bounded.Depth {
		return nil, fmt.Errorf("%.60q is %w", redact.String(name), bounded.ErrDepth)
	}
	path := strings.Split(strings.TrimSpace(name), ".")
	role, reserved := synonyms[fold(path[0])]
	_, inInput := findField(c.in, path[0])
	_, inWant := findField(c.out, path[0])
	switch {
	case reserved && role == fold(path[0]), reserved && role != "" && !inInput && !inWant:
		path[0] = role
	case strings.HasPrefix(path[0], "_"), strings.HasPrefix(path[0], "#"), reserved && !inInput && !inWant:
		path = nil
	case inInput && inWant:
		return nil, fmt.Errorf("%q is ambiguous, as both the input and want have that field; call it input.%[2]s or want.%[2]s", name, path[0])
	case inInput:
		path = slices.Insert(path, 0, "input")
	case inWant:
		path = slices.Insert(path, 0, "want")
	default:
		choices := slices.Concat([]string{"id", "input", "want", "task", "source", "boundary", "notes"}, fieldNames(c.in), fieldNames(c.out))
		return nil, fmt.Errorf("%q is none of %s; start it with _ to have it ignored", name, strings.Join(choices, ", "))
	}
	c.known[name] = path
	return path, nil
}

// fill stores a row in a Case, and returns a value that it gave for each field.
func (c *columns) fill(dst reflect.Value, v *yaml.Node) (map[string]*yaml.Node, error) {
	if v.Tag != object {
		return nil, fmt.Errorf("want a case with an id, an input and a want, not %s", show(v))
	}
	// The keys that gave each path, and that gave something at or below it.
	whole, part := map[string]string{}, map[string]string{}
	has := map[string]*yaml.Node{}
	put := func(path []string, item *yaml.Node) error {
		if has[path[0]] == nil || isBlank(has[path[0]]) {
			has[path[0]] = item
		}
		for _, name := range slices.Backward(path[1:]) {
			item = &yaml.Node{Tag: object, Content: []*yaml.Node{newText(name), item}}
		}
		var notes given
		if path[0] == "input" {
			notes = c.inputs
		}
		f, _ := findField(dst.Type(), path[0])
		if err := notes.store(dst.FieldByIndex(f.index), item); err != nil {
			return fmt.Errorf("%s: %w", path[0], err)
		}
		return nil
	}
	for key, item := range members(v) {
		path, err := c.resolve(key)
		if err != nil {
			return nil, err
		}
		if len(path) == 0 {
			continue
		}
		at := ""
		for depth, name := range path {
			at += strings.ToLower(name) + "."
			other := whole[at]
			if depth == len(path)-1 {
				other, whole[at] = part[at], key
			}
			if other != "" {
				return nil, fmt.Errorf("%q and %q both give the %s; keep one", other, key, path[0])
			}
			part[at] = key
		}
		if err := put(path, item); err != nil {
			return nil, err
		}
	}
	for _, name := range descriptions {
		if role := c.owner(name); role != "" && has[name] != nil && whole[role+"."]+part[role+"."+name+"."] == "" {
			if err := put([]string{role, name}, has[name]); err != nil {
				return nil, err
			}
		}
	}
	return has, nil
}

// descriptions are the columns that describe a case in the report.
var descriptions = []string{"task", "source", "boundary"}

// owner says whether the input, or else the want, has a field that is named
// like a description. That column then fills it too.
func (c *columns) owner(name string) string {
	if !slices.Contains(descriptions, name) {
		return ""
	}
	if _, ok := findField(c.in, name); ok {
		return "input"
	}
	if _, ok := findField(c.out, name); ok {
		return "want"
	}
	return ""
}

// expand returns the rows in a document: a list, an object with a list of
// "cases", an object of cases by ID, or one case.
func (c *columns) expand(doc row) (rows []row) {
	v := withoutDefinitions(doc.value)
	add := func(item *yaml.Node, where string) {
		if item.Line > 0 {
			where = fmt.Sprint("line ", item.Line)
		}
		rows = append(rows, row{where, item})
	}
	switch cases := find(v, isCases); {
	case v.Tag == null:
	case v.Tag == list:
		for i, item := range v.Content {
			if item.Tag != null {
				add(item, fmt.Sprint("case ", i+1))
			}
		}
	case cases != nil && find(v, func(key string) bool { return c.isInput(key) && c.owner(fold(key)) == "" }) == nil:
		return c.expand(row{doc.where, cases})
	case len(v.Content) == 0 || find(v, c.isInput) != nil:
		return []row{doc}
	}
	for id, item := range members(v) {
		if item.Tag != object {
			return []row{doc}
		}
		if find(item, func(key string) bool { return fold(key) == "id" }) == nil {
			item = &yaml.Node{Tag: object, Line: item.Line, Content: append(slices.Clip(item.Content), newText("id"), newText(id))}
		}
		add(item, fmt.Sprintf("case %q", id))
	}
	return rows
}

func isCases(key string) bool { return fold(key) == "cases" }

// withoutDefinitions drops the members of a document that are there to be
// aliased: anchors beside its list of cases, or whose key starts with _.
func withoutDefinitions(v *yaml.Node) *yaml.Node {
	if v.Tag != object || v.Line == 0 {
		return v
	}
	cases, kept := find(v, isCases), &yaml.Node{Tag: object}
	for key, item := range members(v) {
		if item == cases || item.Anchor == "" || (cases == nil || isScalar(cases)) && !strings.HasPrefix(key, "_") {
			kept.Content = append(kept.Content, newText(key), item)
		}
	}
	return kept
}

// complete reports whether the named columns fill all of the input and the want.
func (c *columns) complete(names []string) bool {
	filled := func(role string, t reflect.Type) bool {
		missing := slices.Clone(fieldsOf(t))
		for _, name := range names {
			path, _ := c.resolve(name)
			if len(path) == 1 && c.owner(path[0]) == role {
				path = []string{role, path[0]}
			}
			switch {
			case len(path) == 0 || path[0] != role:
			case len(path) == 1:
				return true
			default:
				found, _ := findField(t, path[1])
				missing = slices.DeleteFunc(missing, func(f field) bool { return slices.Equal(f.index, found.index) })
			}
		}
		return len(fieldsOf(t)) > 0 && len(missing) == 0
	}
	return filled("input", c.in) && filled("want", c.out)
}

func (c *columns) isInput(name string) bool {
	path, _ := c.resolve(name)
	return len(path) > 0 && (path[0] == "input" || c.owner(path[0]) == "input")
}
