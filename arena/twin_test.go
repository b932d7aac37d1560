//go:build experiments

package arena_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
)

// runTwin runs an experiment's negative twin: scripts that fake the work, and
// must all be caught with the complaint listed for their task.
func runTwin(t *testing.T, e arena.Experiment, complaints map[string]string) *report.Report {
	t.Helper()
	e.Twin, e.ScriptedOnly, e.Gates = complaints, true, []evalkit.Gate{evalkit.AllPass()}
	r := arena.Run(t, e)
	for _, row := range r.Cases {
		assert.Check(t, r.Legend.Pass == "caught" && row.Reason != "", "the report does not say why %s was caught", row.ID)
	}
	return r
}
