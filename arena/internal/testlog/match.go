package testlog

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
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
		if r.runner.alias != nil {
			alias := r.runner.alias(name)
			x.aliases[alias] = append(x.aliases[alias], name)
		}
	}
	return x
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
	status    Status
	skipped   int
	overruled bool
}

func (x *index) find(id string) match {
	if x.runner.members != nil {
		return x.combine(x.runner.members(x, id))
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

func (x *index) combine(names []string) match {
	if len(names) == 0 {
		return match{status: Missing}
	}
	var m match
	for _, name := range names {
		m.overruled = m.overruled || x.Overruled[name]
		if s := x.Status[name]; s == Skipped {
			m.skipped++
		} else {
			m.status = worse(m.status, s)
		}
	}
	m.status = cmp.Or(m.status, Skipped)
	return m
}

// Passing returns, in order, the tests that passed and that pattern covers. A *
// in it stands for any text.
func (r *Results) Passing(pattern string) []string {
	if r.runner.pattern != nil {
		pattern = r.runner.pattern(pattern)
	}
	re := regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "*")), `\*`, ".*") + `$`)
	var names []string
	for name, s := range r.Status {
		if s == Passed && re.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
