package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/agenteval/agenteval/internal/plain"
)

// Transcript returns the run as text for people. Its layout may change, and it
// is no evidence: assert on Calls.
//
// It is safe to print. Colour codes are dropped, other control characters are
// spelled out, and whatever an agent or a tool wrote is indented, so that it
// cannot pass for a call.
func (t *Trace) Transcript() string {
	var b strings.Builder
	entry := func(head, parent, body string) {
		if parent != "" {
			head += " (sub-agent " + parent + ")"
		}
		b.WriteString(oneLine(head) + "\n")
		for line := range strings.Lines(visible(body)) {
			b.WriteString(strings.TrimRight("    "+line, " \n") + "\n")
		}
	}
	entry(strings.Join(strings.Fields("== "+t.Agent+" "+t.Version+" "+t.Model), " "), "", "")
	t.walk(func(m Message) {
		entry(m.Role+":", m.Parent, m.Text)
	}, func(i int, c Call) {
		entry(fmt.Sprintf(">> %d. %s", i+1, c.label()), c.Parent, cmp.Or(c.Command, string(c.Input)))
		switch {
		case !c.Finished:
			entry("<< no result", "", "")
		case c.Truncated:
			entry("<< "+c.Status+", cut", "", c.Output)
		default:
			entry("<< "+c.Status, "", c.Output)
		}
	})
	if t.Answer != "" && !t.endsWithAnswer() {
		entry("answer:", "", t.Answer)
	}
	entry("== "+cmp.Or(t.Ending, "no final event"), "", t.Error)
	if u := t.Usage; u != nil {
		bound := ""
		if t.UsagePartial {
			bound = "at least "
		}
		fmt.Fprintf(&b, "== tokens: %s%d input, %d cache read, %d cache write, %d output\n",
			bound, u.Input, u.CacheRead, u.CacheWrite, u.Output)
	}
	if t.Cut != (Cut{}) {
		fmt.Fprintf(&b, "== left out: %v\n", t.Cut)
	}
	if t.Unseen != "" {
		entry("== calls may be missing: "+t.Unseen, "", "")
	}
	if t.Malformed > 0 {
		fmt.Fprintf(&b, "== malformed lines: %d\n", t.Malformed)
	}
	return b.String()
}

// endsWithAnswer reports whether the main agent's last message is the answer.
func (t *Trace) endsWithAnswer() bool {
	for i := len(t.Messages) - 1; i >= 0; i-- {
		if m := t.Messages[i]; m.Role == roleAssistant && m.Parent == "" {
			return m.Text == t.Answer
		}
	}
	return false
}

// String describes c in one short line that is safe to print.
func (c Call) String() string {
	input := plain.Cut(cmp.Or(c.Command, string(c.Input)), 200, 0)
	return oneLine(fmt.Sprintf("%s %s (%s)", c.label(), input, c.Status))
}

func (c Call) label() string {
	if c.Server != "" {
		return c.Server + "/" + c.Name
	}
	return c.Name
}

var (
	colour   = regexp.MustCompile("\x1b\\[[0-9;:]*m")
	lineEnds = strings.NewReplacer("\r\n", "\n", "\u2028", `\u2028`, "\u2029", `\u2029`)
)

// visible leaves nothing in s that a terminal acts on, bar newlines and tabs.
func visible(s string) string {
	return plain.Terminal(lineEnds.Replace(colour.ReplaceAllString(s, "")))
}

func oneLine(s string) string { return strings.ReplaceAll(visible(s), "\n", `\n`) }
