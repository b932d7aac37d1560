package evalkit_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/testenv"
)

// hold starts a child, and returns once it has called stall. finish lets it go on.
func hold(t *testing.T, settings ...string) (p *testenv.Process, finish func() testenv.Result) {
	stalled := filepath.Join(t.TempDir(), "stalled")
	p = testenv.Command(t, append(settings, set("STALL", stalled))...)
	input, err := p.StdinPipe()
	assert.NilError(t, errors.Join(err, p.Start()))
	poll.WaitOn(t, poll.FileExists(stalled), poll.WithTimeout(1<<40))
	return p, func() testenv.Result { input.Close(); return p.Finish(t) }
}

func stall(context.Context, []evalkit.Cell) error {
	if param("STALL") == "" {
		return nil
	}
	err := os.WriteFile(param("STALL"), nil, 0o666)
	_, _ = io.Copy(io.Discard, os.Stdin)
	return err
}

func TestOnlyOneCommandGoesOnFromARun(t *testing.T) {
	if testenv.InChild() {
		p := paid()
		p.Before = stall
		evalkit.Execute(t, p)
		return
	}
	t.Parallel()
	const refused = "is still running, or another command is resuming it"
	first := testenv.Child(t, set("DIE", "c05"))
	_, finish := hold(t, "EVALKIT_OUT="+filepath.Dir(first.Run), "EVALKIT_RESUME=latest")
	expect(t, resume(t, first), 1, refused)
	expect(t, testenv.Child(t, "EVALKIT_RESUME="+first.Run), 1, refused)
	second := finish()
	assert.Equal(t, calls(second), 5)
	assert.Equal(t, second.Report(t, "s").Status, report.Complete, "a refusal leaves latest where it was")

	running, finish := hold(t)
	expect(t, testenv.Child(t, "EVALKIT_RESUME="+running.Out), 1, refused)
	assert.Equal(t, calls(resume(t, finish())), 0)
}

func TestLatestLooksPastRunsThatDoNotCoverTheSuite(t *testing.T) {
	if testenv.InChild() {
		p := paid()
		p.ID += param("ID")
		evalkit.Execute(t, p)
		return
	}
	t.Parallel()
	for _, between := range []string{"-test.run=^" + t.Name() + "$/^c01$", set("ID", "other"), "EVALKIT_MODEL=recorded", "EVALKIT_SHARD=1/10"} {
		first := testenv.Child(t, set("DIE", "c08"))
		out := "EVALKIT_OUT=" + filepath.Dir(first.Run)
		testenv.Child(t, out, between)
		if strings.Contains(between, "SHARD") { // a new pass, of which the other shards are there too
			testenv.Child(t, out, "EVALKIT_SHARD=2/10")
			assert.Equal(t, calls(resume(t, first)), 8)
			continue
		}
		expect(t, resume(t, first, set("DIE", "start")), 9)
		r := resume(t, first)
		expect(t, r, 0, "10 of 10 passed")
		assert.Equal(t, calls(r), 2, between)
	}

	// What it finds counts towards the budget.
	first := testenv.Child(t, "EVALKIT_BUDGET_USD=1")
	testenv.Child(t, "EVALKIT_OUT="+filepath.Dir(first.Run), set("ID", "other"), set("DIE", "start"))
	assert.Equal(t, calls(resume(t, first, "EVALKIT_BUDGET_USD=1.5")), 2)
}

func TestAMergeKeepsTheShardsRepeats(t *testing.T) {
	if testenv.InChild() {
		evalkit.Execute(t, paid())
		return
	}
	t.Parallel()
	a, b := testenv.Child(t, "EVALKIT_REPEAT=3", "EVALKIT_SHARD=1/2"), testenv.Child(t, "EVALKIT_REPEAT=3", "EVALKIT_SHARD=2/2")
	merge := testenv.Child(t, "EVALKIT_RESUME="+a.Run+","+b.Run)
	expect(t, merge, 0, "30 of 30 passed")
	assert.Equal(t, calls(merge), 0)
	expect(t, resume(t, merge), 0, "30 of 30 passed")
	expect(t, resume(t, merge, "EVALKIT_REPEAT=1"), 0, "10 of 10 passed")
}

func TestALaterRunRemovesTheFoldersOfAKilledOne(t *testing.T) {
	if testenv.InChild() {
		_, err := cache.TempDir("task")
		assert.NilError(t, errors.Join(err, stall(t.Context(), nil)))
		os.Exit(9)
	}
	t.Parallel()
	temp := t.TempDir()
	left := func() int {
		dirs, _ := filepath.Glob(filepath.Join(temp, "evalkit-task-*"))
		return len(dirs)
	}
	_, finish := hold(t, "TMPDIR="+temp)
	testenv.Child(t, "TMPDIR="+temp)
	assert.Equal(t, left(), 2, "a running process keeps its own")
	finish()
	testenv.Child(t, "TMPDIR="+temp, "-test.run=^$")
	assert.Equal(t, left(), 0)
}

func TestAResumeIsLinearInItsCases(t *testing.T) {
	if testenv.InChild() {
		p := evalkit.Plan{ID: "s", Run: func(_ context.Context, trial *evalkit.Trial) (report.Result, error) {
			trial.Describe("image."+trial.ID, "sha256:abc")
			return report.Result{}, nil
		}}
		n, _ := strconv.Atoi(param("N"))
		for _, c := range numbered(n) {
			p.Cases = append(p.Cases, evalkit.Row{ID: c.ID})
		}
		evalkit.Execute(t, p)
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		t.Logf("<%d>", memory.Mallocs)
		return
	}
	t.Parallel()
	allocations := func(n string) int {
		output := resume(t, testenv.Child(t, set("N", n)), set("N", n)).Output
		count, err := strconv.Atoi(output[strings.LastIndex(output, "<")+1 : strings.LastIndex(output, ">")])
		assert.NilError(t, err)
		return count
	}
	small, large := allocations("200"), allocations("800")
	assert.Assert(t, large < 5*small, "%d allocations, and then %d", small, large)
}
