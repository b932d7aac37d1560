//go:build docker

package grading

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures"
)

// BenchmarkWarmMaven sets grading a small Maven project against its
// test command alone, in a fresh container of the same image with the fix and
// the tests applied. The target is 1.3 x-wall.
func BenchmarkWarmMaven(b *testing.B) {
	ctx := b.Context()
	tasks, err := task.Load("../../testdata/maven/headline.txtar")
	assert.NilError(b, err)
	env, err := Prepare(ctx, tasks[0], fixtures.Image{})
	assert.NilError(b, err)
	assert.NilError(b, env.Validate(ctx))
	timed := func(work func(*fixtures.Sandbox)) float64 {
		began := time.Now()
		sb, err := fixtures.Start(ctx, env.Spec)
		assert.NilError(b, err)
		defer sb.Close()
		work(sb)
		return time.Since(began).Seconds()
	}
	var ours, bare float64
	for b.Loop() { // in turns, so that both meet the same load
		ours += timed(func(sb *fixtures.Sandbox) {
			ref := env.validated()
			v, err := env.gradeByTests(ctx, sb, ref, ref.Full)
			assert.NilError(b, err)
			assert.Assert(b, v.Resolved, v.Reason)
		})
		bare += timed(func(sb *fixtures.Sandbox) {
			exit, err := sb.Run(ctx, fixtures.Cmd{
				Args:  []string{"bash", "-ec", "git apply\n" + env.Task.Grader.Command},
				Stdin: []byte(env.Task.Patch + env.Task.TestPatch),
			})
			assert.NilError(b, err)
			assert.Equal(b, exit.Code, 0)
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours/float64(b.N), "s/trial")
	b.ReportMetric(ours/bare, "x-wall")
}
