package testlog

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/task"
)

// An index finds the results that a listed ID stands for.
type index struct {
	*Results
	names   []string // sorted
	aliases map[string][]string
}

func newIndex(r *Results) *index {
	x := &index{Results: r, names: slices.Sorted(maps.Keys(r.Status)), aliases: map[string][]string{}}
	for _, name := range x.names {
		if a := alias(r.Format, name); a != name {
			x.aliases[a] = append(x.aliases[a], name)
		}
	}
	return x
}

var (
	pathParameter = regexp.MustCompile(`^([^\[]*\[)/[^/*][^*]*(/[^/*]*\])$`)
	djangoLong    = regexp.MustCompile(`^(\w+) \(([\w.]+)\.(\w+)\)$`)
)

// alias returns the other spelling under which datasets list a test.
func alias(format task.Format, name string) string {
	switch format {
	case task.Pytest: // an absolute path as the parameter is cut to its last part
		return pathParameter.ReplaceAllString(name, "$1$2")
	case task.Django: // Python 3.11 repeats the method after the class
		if m := djangoLong.FindStringSubmatch(name); m != nil && m[1] == m[3] {
			return m[1] + " (" + m[2] + ")"
		}
	}
	return name
}

func (x *index) withPrefix(prefix string) []string {
	from, _ := slices.BinarySearch(x.names, prefix)
	to := from
	for to < len(x.names) && strings.HasPrefix(x.names[to], prefix) {
		to++
	}
	return x.names[from:to]
}

// A match is what a run says of one listed ID, which may stand for several tests.
type match struct {
	status    task.Status
	skipped   int
	overruled bool
}

func (x *index) find(id string) match {
	if x.Format == task.JUnit {
		return x.combine(x.members(JUnitName(id)))
	}
	if _, ok := x.Status[id]; ok {
		return x.combine([]string{id})
	}
	names := x.aliases[id]
	if names == nil && strings.Count(id, "[") > strings.Count(id, "]") { // cut at a space
		names = x.withPrefix(id)
	}
	for _, name := range names {
		if passing(x.Status[name]) != passing(x.Status[names[0]]) {
			return match{status: Missing}
		}
	}
	return x.combine(names)
}

// members returns the methods of a class, or the parameterised forms of a method.
func (x *index) members(id string) []string {
	endsAtBoundary := func(rest string) bool { return rest == "" || strings.ContainsAny(rest[:1], ".([{") }
	var names []string
	for _, name := range x.withPrefix(id) {
		if endsAtBoundary(name[len(id):]) {
			names = append(names, name)
		}
	}
	if first, _, _ := strings.Cut(id, "."); names != nil || first == strings.ToLower(first) {
		return names
	}
	// Maven's -Dtest also takes a class without its package.
	for _, name := range x.names {
		if _, rest, ok := strings.Cut(name, "."+id); ok && endsAtBoundary(rest) {
			names = append(names, name)
		}
	}
	return names
}

func (x *index) combine(names []string) match {
	if len(names) == 0 {
		return match{status: Missing}
	}
	var m match
	for _, name := range names {
		m.overruled = m.overruled || x.Overruled[name]
		if s := x.Status[name]; s == task.Skipped {
			m.skipped++
		} else if m.status == "" {
			m.status = s
		} else {
			m.status = worse(m.status, s)
		}
	}
	if m.status == "" {
		m.status = task.Skipped
	}
	return m
}

// Passing returns, in order, the tests that passed and that pattern covers. A *
// in it stands for any text.
func (r *Results) Passing(pattern string) []string {
	if r.Format == task.JUnit {
		pattern = JUnitName(pattern)
	}
	re := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "*")), `\*`, ".*") + `$`)
	var names []string
	for name, s := range r.Status {
		if s == task.Passed && re.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
