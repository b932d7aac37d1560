package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Match selects calls. A field that is zero allows anything.
type Match struct {
	Kind   string
	Server string
	Name   string // bare, or in full as mcp__server__tool
	Status string
	// Command and Output are texts that the call's must contain.
	Command string
	Output  string
	// Args maps paths in the call's input to their values, as Call.Arg gives them.
	Args map[string]string
	// Where is any further condition.
	Where func(Call) bool
}

// Arg returns the argument at a path such as "files.0.name" (the syntax is
// gjson's), and whether it is there. A string comes without its quotes, and any
// other value as compact JSON.
func (c Call) Arg(path string) (string, bool) {
	v := gjson.GetBytes(c.Input, path)
	switch v.Type {
	case gjson.String:
		return v.Str, true
	case gjson.JSON:
		return v.Get("@ugly").Raw, true
	default:
		return v.Raw, v.Exists()
	}
}

// Matches reports whether c meets every condition of m.
func (m Match) Matches(c Call) bool {
	allows := func(want, got string) bool { return want == "" || want == got }
	named := allows(m.Name, c.Name) || m.Name == c.fullName("__") || m.Name == c.fullName("_")
	if !named || !allows(m.Kind, c.Kind) || !allows(m.Server, c.Server) || !allows(m.Status, c.Status) ||
		!strings.Contains(c.Command, m.Command) || !strings.Contains(c.Output, m.Output) {
		return false
	}
	for path, want := range m.Args {
		if got, ok := c.Arg(path); !ok || got != want {
			return false
		}
	}
	return m.Where == nil || m.Where(c)
}

// String lists the conditions of m.
func (m Match) String() string {
	var parts []string
	for _, f := range [][2]string{
		{"kind", m.Kind}, {"server", m.Server}, {"name", m.Name}, {"status", m.Status},
		{"command containing", m.Command}, {"output containing", m.Output},
	} {
		if f[1] != "" {
			parts = append(parts, fmt.Sprintf("%s %q", f[0], f[1]))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(m.Args)) {
		parts = append(parts, fmt.Sprintf("argument %s = %q", path, m.Args[path]))
	}
	if m.Where != nil {
		parts = append(parts, "a Where condition")
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// validate refuses a misspelling, which would make NeverCalled hold for ever.
func (m Match) validate() error {
	if kinds := []string{Shell, Read, Edit, MCP, Subagent, Other}; m.Kind != "" && !slices.Contains(kinds, m.Kind) {
		return fmt.Errorf("unknown kind %q: use one of %s", m.Kind, strings.Join(kinds, ", "))
	}
	if statuses := []string{OK, Failed, Unknown}; m.Status != "" && !slices.Contains(statuses, m.Status) {
		return fmt.Errorf("unknown status %q: use one of %s", m.Status, strings.Join(statuses, ", "))
	}
	return nil
}

// Find returns the calls that m selects, in order. A nil trace has none.
func (t *Trace) Find(m Match) []Call {
	if t == nil {
		return nil
	}
	var found []Call
	for _, c := range t.Calls {
		if m.Matches(c) {
			found = append(found, c)
		}
	}
	return found
}

// Called returns an error unless some call matches m.
func (t *Trace) Called(m Match) error { return t.InOrder(m) }

// NeverCalled returns an error if some call matches m, and [ErrUndecided] if one might.
func (t *Trace) NeverCalled(m Match) error {
	if t != nil && m.validate() == nil {
		if i := slices.IndexFunc(t.Calls, m.Matches); i >= 0 {
			return fmt.Errorf("no call may match %v, but call %d does: %v", m, i+1, t.Calls[i])
		}
	}
	return t.Known(m)
}

// InOrder returns an error unless each Match has a call of its own, in that
// order. Other calls may come between them. The error is [ErrUndecided] if what
// is unknown of the run might meet them all.
func (t *Trace) InOrder(ms ...Match) error {
	t = cmp.Or(t, &Trace{})
	var doubt error
	next, soonest := 0, 0 // where the next call is looked for: by what is known, and at best
	for _, m := range ms {
		if err := m.validate(); err != nil {
			return err
		}
		if t.lacks(m) == "" {
			i := slices.IndexFunc(t.Calls[soonest:], m.mightMatch)
			if i < 0 && soonest == 0 {
				return fmt.Errorf("no call matches %v; %s", m, t.listCalls())
			} else if i < 0 {
				return fmt.Errorf("no call after call %d matches %v; %s", soonest, m, t.listCalls())
			}
			soonest += i + 1
		}
		doubt = cmp.Or(doubt, t.Known(m))
		if next >= 0 {
			if i := slices.IndexFunc(t.Calls[next:], m.Matches); i >= 0 {
				next += i + 1
			} else {
				next = -1
			}
		}
	}
	if next < 0 {
		return fmt.Errorf("%w; %s", doubt, t.listCalls())
	}
	return nil
}

func (t *Trace) listCalls() string {
	const limit = 30
	if len(t.Calls) == 0 && t.lacks(Match{}) != "" {
		return "no call was seen"
	} else if len(t.Calls) == 0 {
		return "the agent made no calls"
	}
	var b strings.Builder
	b.WriteString("the calls were:")
	for i, c := range t.Calls[:min(len(t.Calls), limit)] {
		fmt.Fprintf(&b, "\n  %d. %v", i+1, c)
	}
	if more := len(t.Calls) - limit; more > 0 {
		fmt.Fprintf(&b, "\n  and %d more", more)
	}
	return b.String()
}
