package evalkit_test

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

// chance is a number from 0 to 1 that depends only on its arguments.
func chance(of ...string) float64 {
	hash := fnv.New64a()
	fmt.Fprintf(hash, "%q", of)
	return rand.New(rand.NewPCG(hash.Sum64(), 1)).Float64()
}

// simulated compares two arms of a made-up agent on 200 cases of unequal
// difficulty, the easiest first. Each attempt books one call of 10 cents.
func simulated() evalkit.Plan {
	gain, _ := strconv.ParseFloat(param("GAIN"), 64)
	arm := func(trial *evalkit.Trial) string {
		return map[string]string{"new": "new" + param("EDIT")}[trial.Variant.Arm]
	}
	p := evalkit.Plan{
		ID: "s", Variants: []report.Variant{{Arm: "old"}, {Arm: "new"}}, Measure: true, Options: evalkit.Options{StopEarly: param("FULL") == ""},
		External: func(report.Variant) bool { return true },
		Inputs: func(_ context.Context, trial *evalkit.Trial) (map[string]string, error) {
			return map[string]string{"arm": arm(trial)}, nil
		},
		Run: func(ctx context.Context, trial *evalkit.Trial) (report.Result, error) {
			if called(ctx); param("DIE") == trial.ID {
				os.Exit(9)
			}
			trial.Spend(evalkit.Charge{Usage: report.Usage{Input: 1, Cost: report.Measured(0.1)}})
			n, _ := strconv.Atoi(trial.ID[1:])
			ease := (1 - gain) * (1 - float64(n)/200)
			if arm(trial) != "" {
				ease += gain
			}
			return report.Result{Actual: []byte(strconv.FormatBool(chance(param("DAY"), trial.ID, arm(trial)) < ease))}, nil
		},
		Judge: func(_ context.Context, trial *evalkit.Trial, result *report.Result) error {
			if string(result.Actual) != "true" || param("BLIND") != "" || param("TYPO") != "" && trial.Case%20 == 0 {
				return evalkit.Mark(report.Fail, errors.New("not solved"))
			}
			return nil
		},
	}
	for _, c := range numbered(200) {
		p.Cases = append(p.Cases, evalkit.Row{ID: c.ID})
	}
	return p
}

func TestStopEarly(t *testing.T) {
	if testenv.InChild() {
		p := simulated()
		if p.Gates = []evalkit.Gate{evalkit.Better("new", "pass")}; param("REVERSE") != "" {
			slices.Reverse(p.Cases)
		}
		evalkit.Execute(t, p)
		return
	}
	t.Parallel()
	gain := set("GAIN", "0.3")
	first := testenv.Child(t, gain)
	expect(t, first, 0, "Stopped early, with the comparison settled: that saved ", "of 400 trials, or about $", "new against old: better")
	want := first.Report(t, "s")
	assert.Assert(t, want.Status == report.Complete && calls(first) < 200 && want.Stopping.Skipped == 400-calls(first))
	assert.Assert(t, want.Cases[0].ID < "c100" && want.Cases[len(want.Cases)-1].ID > "c150", "the cases are drawn from the whole table")
	assert.Equal(t, calls(testenv.Child(t, gain, set("REVERSE", "1"))), calls(first))

	parallel := testenv.Child(t, gain, "EVALKIT_PARALLEL=8")
	expect(t, parallel, 0, "new against old: better")
	assert.Assert(t, len(parallel.Report(t, "s").Comparisons[0].LeftOut) == 0, "a case that has begun is finished")

	killed := testenv.Child(t, gain, set("DIE", want.Cases[len(want.Cases)/2].ID))
	resumed := resume(t, killed, gain)
	assert.Equal(t, resumed.Report(t, "s").ResultsSHA256, want.ResultsSHA256)
	assert.Equal(t, calls(killed)+calls(resumed), calls(first)+1)

	again := regrade(t, first).Report(t, "s")
	assert.Equal(t, again.ResultsSHA256, want.ResultsSHA256)
	assert.DeepEqual(t, again.Stopping, want.Stopping)
	expect(t, regrade(t, first, set("BLIND", "1")), 1, "partial after", "are not in the saved run", "new against old: inconclusive")

	equal := testenv.Child(t)
	expect(t, equal, 1, "of 200 passed under old", "the verdict is inconclusive")
	expect(t, testenv.Child(t, "EVALKIT_SHARD=1/2"), 1, "StopEarly cannot be used with EVALKIT_SHARD")
}

func TestOneSlowCaseDoesNotLetTheWholeTableRun(t *testing.T) {
	if testenv.InChild() {
		p := simulated()
		run, first := p.Run, true
		var mu sync.Mutex
		p.Run = func(ctx context.Context, trial *evalkit.Trial) (report.Result, error) {
			mu.Lock()
			slow := first
			first = false
			mu.Unlock()
			if slow {
				time.Sleep(time.Second)
			}
			return run(ctx, trial)
		}
		evalkit.Execute(t, p)
		return
	}
	t.Parallel()
	r := testenv.Child(t, set("GAIN", "0.6"), "EVALKIT_PARALLEL=4")
	expect(t, r, 0, "Stopped early")
	assert.Assert(t, calls(r) <= 100, calls(r))
}

// workingDay counts the calls of a first comparison, a mended check, and three
// edits to the treatment.
func workingDay(t *testing.T, settings ...string) (total int) {
	r := testenv.Child(t, append(settings, set("TYPO", "1"))...)
	total += calls(r)
	editCode(t, r.Run)
	r = regrade(t, r, settings...)
	for edit := range 3 {
		editCode(t, r.Run)
		r = resume(t, r, append(settings, set("EDIT", strconv.Itoa(edit)))...)
		expect(t, r, 0)
		total += calls(r)
	}
	return total
}

// TestWorkingDay is the benchmark of model calls. It counts, so it is exact on any machine.
func TestWorkingDay(t *testing.T) {
	if testenv.InChild() {
		evalkit.Execute(t, simulated())
		return
	}
	t.Parallel()
	inFull := 5 * calls(testenv.Child(t, set("FULL", "1")))
	for _, day := range []struct {
		gain   string
		days   int
		target float64
	}{{"0", 1, 0.5}, {"0.25", 10, 0.2}} {
		var counts []int
		var sum float64
		for n := range day.days {
			counts = append(counts, workingDay(t, set("GAIN", day.gain), set("DAY", strconv.Itoa(n))))
			sum += float64(counts[n])
		}
		share := sum / float64(day.days*inFull)
		t.Logf("a gain of %s: %v calls a day against %d, or %.1f%%", day.gain, counts, inFull, 100*share)
		assert.Check(t, share <= day.target)
	}
}

func TestStopEarlyWaitsForGatesOnARate(t *testing.T) {
	if testenv.InChild() {
		p := simulated()
		order := report.Stopping{Seed: p.ID}
		last := slices.MaxFunc(p.Cases, func(a, b evalkit.Row) int { return strings.Compare(order.Rank(a.ID), order.Rank(b.ID)) })
		p.Judge = func(_ context.Context, trial *evalkit.Trial, _ *report.Result) error {
			if trial.Variant.Arm == "old" || trial.ID == last.ID {
				return evalkit.Mark(report.Fail, errors.New("not solved"))
			}
			return nil
		}
		p.Gates = map[string][]evalkit.Gate{
			"all": {evalkit.AllPass("new")}, "high": {evalkit.MinRate(0.999, "new")}, "low": {evalkit.MinRate(0.25, "new")}, "lost": {evalkit.AllPass()},
		}[param("GATE")]
		evalkit.Execute(t, p)
		return
	}
	t.Parallel()
	expect(t, testenv.Child(t, set("GATE", "all")), 1, "new: 1 of 200 failed")
	expect(t, testenv.Child(t, set("GATE", "high")), 1, "new: 199 of 200 passed")
	expect(t, testenv.Child(t, set("GATE", "low")), 0, "saved 300 of 400 trials")
	expect(t, testenv.Child(t, set("GATE", "lost")), 1, "Stopped early")
}

// With Parallel, a run holds the cases that had begun when it was settled.
func TestRegradeKeepsAllCasesOfAStoppedRun(t *testing.T) {
	if testenv.InChild() {
		p := simulated()
		if param("LONGER") != "" {
			p.Gates = []evalkit.Gate{evalkit.MinRate(0.4, "new")}
		}
		evalkit.Execute(t, p)
		return
	}
	t.Parallel()
	first := testenv.Child(t, set("GAIN", "0.6"), set("LONGER", "1"), "EVALKIT_PARALLEL=8")
	expect(t, first, 0, "Stopped early")
	want, got := first.Report(t, "s"), regrade(t, first).Report(t, "s")
	assert.Equal(t, got.ResultsSHA256, want.ResultsSHA256)
	assert.DeepEqual(t, got.Stopping, want.Stopping)
}
