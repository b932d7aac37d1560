package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/agenteval/agenteval/replay/internal/strictjson"
)

// A refusal words a file's problems: it turns offsets into lines and cases.
type refusal struct {
	file       string
	text       []byte
	format     *format
	cases      []strictjson.Value
	casesDepth int   // the steps from the root to a case
	breaks     []int // the offsets of line ends, found on first use
}

const maxListBytes = 1_000_000

func (r *refusal) list(problems []strictjson.Problem) error {
	slices.SortStableFunc(problems, func(a, b strictjson.Problem) int { return cmp.Compare(a.Offset, b.Offset) })
	var b strings.Builder
	fmt.Fprintf(&b, "%s is not a valid suite:", r.file)
	named, name := -1, ""
	for n, p := range problems {
		if b.Len() > maxListBytes {
			fmt.Fprintf(&b, "\nand %d more", len(problems)-n)
			break
		}
		fmt.Fprintf(&b, "\n%s:%d: ", r.file, r.line(p.Offset))
		if i := r.caseAt(p.Offset); i >= 0 && len(p.Path) >= r.casesDepth {
			if i != named { // finding the ID walks the whole case
				named, name = i, strconv.Itoa(i+1)
				if id := lookUp(r.cases[i], r.format.id.name).Text(); !blank(id) {
					name = strictjson.Quote(id)
				}
			}
			b.WriteString("case " + name + ": ")
			p.Path = p.Path[r.casesDepth:]
		}
		if len(p.Path) > 0 {
			b.WriteString(p.Path.String() + ": ")
		}
		b.WriteString(p.Message)
	}
	if len(problems) >= strictjson.MaxProblems {
		fmt.Fprintf(&b, "\nthe list stops at %d problems", strictjson.MaxProblems)
	}
	return errors.New(b.String())
}

func (r *refusal) line(offset int) int {
	if r.breaks == nil {
		r.breaks = []int{}
		for i, c := range r.text {
			if c == '\n' || c == '\r' && (i+1 == len(r.text) || r.text[i+1] != '\n') {
				r.breaks = append(r.breaks, i)
			}
		}
	}
	return sort.SearchInts(r.breaks, offset) + 1
}

// caseAt returns the index of the case that holds an offset, or -1.
func (r *refusal) caseAt(offset int) int {
	i := sort.Search(len(r.cases), func(i int) bool { return r.cases[i].Offset > offset }) - 1
	if i < 0 || offset >= r.cases[i].Offset+len(r.cases[i].Raw) {
		return -1
	}
	return i
}

// lookUp finds a member even in the wrong letter case, so that one problem does
// not hide the others.
func lookUp(object strictjson.Value, key string) strictjson.Value {
	if v := object.Get(key); v.Raw != "" {
		return v
	}
	for _, m := range object.Items {
		if strings.EqualFold(m.Key, key) {
			return m
		}
	}
	return strictjson.Value{}
}

// parsePath reads a path of the form "expected.items[0].name".
func parsePath(field string) strictjson.Path {
	var path strictjson.Path
	for _, part := range strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' }) {
		digits, closed := strings.CutSuffix(part, "]")
		if i, err := strconv.Atoi(digits); closed && err == nil {
			path = append(path, strictjson.Step{Index: i, Element: true})
		} else {
			path = append(path, strictjson.Step{Key: part})
		}
	}
	return path
}

// locate returns the offset of the deepest value on a path that exists.
func locate(v strictjson.Value, path strictjson.Path) int {
	for _, step := range path {
		var next strictjson.Value
		if !step.Element {
			next = lookUp(v, step.Key)
		} else if step.Index >= 0 && step.Index < len(v.Items) {
			next = v.Items[step.Index]
		}
		if next.Raw == "" {
			break
		}
		v = next
	}
	return v.Offset
}
