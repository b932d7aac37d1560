//go:build docker

package arena_test

import (
	"context"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

func TestACheckOnUnknownCallsMakesTheTrialInvalid(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{
			ID: "blind", Tasks: bundled(t, "order-ids"),
			Agents: []agent.Agent{agent.Command{Name: "sh", Args: []string{"sh", "-c", "touch a; rm a"}}},
			Check:  func(_ context.Context, a arena.Attempt) error { return a.Trace.NeverCalled(trace.Match{Command: "rm"}) },
		})
		return
	}
	assert.DeepEqual(t, outcomes(testenv.Child(t).Report(t, "blind")), []string{"order-ids/sh: invalid"})
}
