package arena

import (
	"strings"
	"testing"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/improve"
)

// Improve has a model edit the instructions, or a skill, of the experiment's
// one arm, and offers an edit only if held-out tasks show it to be better. The
// proposer reads failed trials' calls and answers, and with Reflect the agents'
// suggestions. The experiment's gates do not apply. See [improve].
func Improve(t *testing.T, e Experiment, c improve.Config) improve.Result {
	t.Helper()
	if _, err := newRunner(t, e); err != nil {
		t.Fatal(err)
	}
	if len(e.Arms) != 1 || e.ShowTests {
		t.Fatalf("experiment %q cannot be improved: it needs exactly one arm, and no ShowTests, since the proposer would read them", e.ID)
	}
	if e.IDE != nil {
		defer fixtures.StopIDE()
	}
	s := improve.Subject{ID: e.ID, Arm: e.Arms[0]}
	for _, task := range e.Tasks {
		hidden := addedLines(task.TestPatch) + strings.Join(task.FailToPass, "\n")
		s.Cases = append(s.Cases, improve.Case{ID: task.ID, Request: task.Problem, Expected: addedLines(task.Patch), Hidden: hidden})
	}
	s.Plan = func(t *testing.T, arm agent.Arm, cases []int) evalkit.Plan {
		part := e
		part.Arms, part.Tasks = []agent.Arm{arm}, nil
		for _, i := range cases {
			part.Tasks = append(part.Tasks, e.Tasks[i])
		}
		r, err := newRunner(t, part)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := r.roster.Unscripted(); err != nil {
				t.Error(err)
			}
		})
		return r.plan()
	}
	return improve.Run(t, s, c)
}

func addedLines(patch string) string {
	var added strings.Builder
	for line := range strings.Lines(patch) {
		if text, ok := strings.CutPrefix(line, "+"); ok {
			added.WriteString(text)
		}
	}
	return added.String()
}
