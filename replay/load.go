package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/textfile"
	"github.com/agenteval/agenteval/replay/internal/strictjson"
)

const (
	maxBytes  bounded.Size = 64 << 20
	maxCases               = 100_000
	maxDepth               = 64
	maxValues              = 8_000_000
)

type loaded[Doc, Case, Out any] struct {
	raw   []byte
	doc   Doc
	id    string
	cases []evalkit.Case[Case, Out]
}

func (s Suite[Doc, Case, Out]) load() (loaded[Doc, Case, Out], error) {
	var l, none loaded[Doc, Case, Out]
	f, err := newFormat(reflect.TypeFor[Doc](), reflect.TypeFor[Case](), reflect.TypeFor[Out]())
	if err != nil {
		return none, fmt.Errorf("the suite's types cannot be used: %w", err)
	}
	if l.raw, err = readFile(s.FS, s.Path); err != nil {
		return none, err
	}
	text, err := textfile.Decode(l.raw)
	if err != nil {
		return none, fmt.Errorf("%s: %w", s.Path, err)
	}
	root, problems := strictjson.Parse(text, strictjson.Limits{Depth: maxDepth, Values: maxValues})
	r := refusal{file: s.Path, text: text, format: f}
	if root == nil {
		return none, r.list(problems)
	}
	list, listPath := *root, strictjson.Path{}
	if f.cases != nil {
		list, listPath = lookUp(*root, f.cases.name), strictjson.Path{{Key: f.cases.name}}
	}
	d := decoder{format: f, problems: problems}
	if list.Kind == strictjson.Array {
		r.cases, r.casesDepth = list.Items, len(listPath)+1
		if n := len(list.Items); n > maxCases {
			return none, r.list([]strictjson.Problem{{Offset: list.Offset, Path: listPath, Message: fmt.Sprintf("has %d cases, and the limit is %d: split the suite", n, maxCases)}})
		} else if n == 0 {
			d.refuseAt(list.Offset, listPath, "the suite has no cases")
		}
	}

	doc := reflect.ValueOf(&l.doc).Elem()
	d.decode(*root, doc, rules{})
	cases := doc
	if f.cases != nil {
		cases = f.cases.in(doc)
	}
	if cases.Len() == len(r.cases) && !d.full() {
		s.checkCases(&d, &r, listPath, cases)
	}
	if len(d.problems) > 0 {
		return none, r.list(d.problems)
	}

	l.id = f.suiteID.text(doc)
	l.cases = make([]evalkit.Case[Case, Out], cases.Len())
	for i := range l.cases {
		c := &l.cases[i]
		in := reflect.ValueOf(&c.Input).Elem()
		in.Set(cases.Index(i))
		c.ID, c.Task, c.Source, c.Boundary = f.id.text(in), f.task.text(in), f.source.text(in), f.boundary.text(in)
		reflect.ValueOf(&c.Want).Elem().Set(f.expected.in(in))
		f.expected.in(in).SetZero()
	}
	return l, nil
}

// checkCases finds repeated IDs, and applies the suite's own validation.
func (s Suite[Doc, Case, Out]) checkCases(d *decoder, r *refusal, listPath strictjson.Path, cases reflect.Value) {
	incomplete := map[int]bool{}
	for _, offset := range d.gaps {
		incomplete[r.caseAt(offset)] = true
	}
	first := make(map[string]int, len(r.cases))
	for i, node := range r.cases {
		refuse := func(field, problem string) {
			path := parsePath(field)
			d.refuseAt(locate(node, path), slices.Concat(listPath, strictjson.Path{{Index: i, Element: true}}, path), problem)
		}
		id := d.format.id.text(cases.Index(i))
		if j, taken := first[id]; taken && !blank(id) {
			refuse(d.format.id.name, fmt.Sprintf("duplicate ID: the case on line %d has it too", r.line(r.cases[j].Offset)))
		} else {
			first[id] = i
		}
		if s.Validate != nil && !incomplete[i] {
			s.Validate(cases.Index(i).Interface().(Case), refuse)
		}
	}
}

func readFile(fsys fs.FS, path string) ([]byte, error) {
	if path == "" {
		return nil, errors.New("the suite has no Path")
	}
	data, err := readSuite(fsys, path)
	if fsys == nil && errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(path) {
		dir, _ := os.Getwd()
		err = fmt.Errorf("%w (a relative path starts at %s)", err, cmp.Or(dir, "the package's folder"))
	}
	switch {
	case errors.Is(err, bounded.ErrExceeded):
		return nil, fmt.Errorf("%w; split the suite", err)
	case err != nil:
		return nil, fmt.Errorf("cannot read the suite: %w", err)
	}
	return data, nil
}

func readSuite(fsys fs.FS, path string) ([]byte, error) {
	if fsys == nil {
		return maxBytes.ReadFile(path)
	}
	if info, err := fs.Stat(fsys, path); err == nil {
		if err := maxBytes.CheckFile(info); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	f, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(maxBytes.Reader(f))
}
