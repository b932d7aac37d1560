//go:build docker

package selftest_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
	"github.com/agenteval/agenteval/selftest"
)

func TestACheckOnUnknownCallsMakesTheTrialInvalid(t *testing.T) {
	if testenv.InChild() {
		selftest.Run(t, selftest.Experiment{
			ID: "blind", Arms: []agent.Arm{{Instructions: "Delete nothing."}},
			Agent: agent.Command{Name: "sh", Args: []string{"sh", "-c", "touch a; rm a; echo Tidy."}},
			Scenarios: []selftest.Scenario{{
				Name: "tidy", Message: "Tidy up.",
				Check: func(did *trace.Trace) error { return did.NeverCalled(trace.Match{Command: "rm"}) },
			}},
		})
		return
	}
	child := testenv.Child(t)
	assert.Equal(t, child.Report(t, "blind").Counts, report.Counts{Invalid: 2}, child.Output)
}
