//go:build docker

package bench

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/internal/grading"
)

// BenchmarkWarmMaven sets a warm Oracle trial of a small Maven project against
// the same command alone, in a fresh container of the same image with the fix
// and the tests applied. The target is 1.3 x-wall.
func BenchmarkWarmMaven(b *testing.B) {
	const rounds = 5
	binary := buildSuite(b, "trials")
	tasks, err := task.Load("../../arena/testdata/maven/headline.txtar")
	assert.NilError(b, err)
	env, err := grading.Prepare(b.Context(), tasks[0], fixtures.Image{})
	assert.NilError(b, err)
	bare := func() float64 {
		began := time.Now()
		sb, err := fixtures.Start(b.Context(), env.Spec)
		assert.NilError(b, err)
		defer sb.Close()
		exit, err := sb.Run(b.Context(), fixtures.Cmd{
			Args:  []string{"bash", "-ec", "git apply\n" + env.Task.Grader.Command},
			Stdin: []byte(env.Task.Patch + env.Task.TestPatch),
		})
		assert.NilError(b, err)
		assert.Equal(b, exit.Code, 0)
		return time.Since(began).Seconds()
	}
	runTrials(b, binary, "TestMaven", "1") // validates the task
	var ours, theirs []float64
	for b.Loop() {
		for range rounds { // in turns, so that both meet the same load
			r := runTrials(b, binary, "TestMaven", "1")
			assert.Equal(b, r.Counts, report.Counts{Pass: 1})
			ours, theirs = append(ours, r.Cases[0].Seconds), append(theirs, bare())
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(middle(ours), "s/trial")
	b.ReportMetric(middle(theirs), "bare-s")
	b.ReportMetric(middle(ours)/middle(theirs), "x-wall")
}
