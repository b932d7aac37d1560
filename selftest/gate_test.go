package selftest

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/model"
)

// simulate runs the default gate on totals that score draws, and returns the
// share of runs that it passes, and their mean of extra trials.
func simulate(t *testing.T, runs, scenarios, repeats int, score func(scenario int, treated bool) int) (passed, extra float64) {
	e := Experiment{Chat: &model.Client{}, Arms: []agent.Arm{{Instructions: "Help."}}}
	for i := range scenarios {
		e.Scenarios = append(e.Scenarios, Scenario{Name: strconv.Itoa(i), Expected: "Helps."})
	}
	r := newRunner(t, e.withDefaults())
	gate := r.plan().Gates[0]
	var totals []map[string]float64
	for total := range 3 {
		totals = append(totals, map[string]float64{totalScore: float64(total)})
	}
	var result report.Report
	for range runs {
		result.Cases, result.Rechecks = result.Cases[:0], result.Rechecks[:0]
		made := make([][2]int, scenarios)
		trial := func(id string, v report.Variant) report.Trial {
			i, _ := strconv.Atoi(id)
			arm := 0
			if v.Arm != r.Baseline {
				arm = 1
			}
			made[i][arm]++
			return report.Trial{ID: id, Variant: v, Repeat: made[i][arm], Result: report.Result{Outcome: report.Pass, Scores: totals[score(i, arm == 1)]}}
		}
		for i := range scenarios * repeats * 2 {
			result.Cases = append(result.Cases, trial(e.Scenarios[i/repeats/2].Name, r.variants[i%2]))
		}
		for suspects := gate.Suspects(&result); len(suspects) > 0; suspects = gate.Suspects(&result) {
			for _, s := range suspects {
				result.Rechecks = append(result.Rechecks, trial(s.ID, s.Variant))
			}
		}
		if gate.Check(&result) == nil {
			passed++
		}
		extra += float64(len(result.Rechecks))
	}
	return passed / float64(runs), extra / float64(runs)
}

func TestATreatmentThatChangesNothingRarelyPassesTheDefaultGate(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 1))
	subjects := []func(int, bool) int{
		func(int, bool) int { return min(rng.IntN(5), 1) * 2 },  // full marks four times in five
		func(int, bool) int { return min(rng.IntN(20), 1) * 2 }, // 19 times in 20
		func(int, bool) int { return rng.IntN(3) },
	}
	for _, scenarios := range []int{1, 5, 20, 100} {
		for i, repeats := range []int{1, 3, 5} {
			for j, subject := range subjects {
				if scenarios >= 20 && i != j { // large tables take most of the time
					continue
				}
				// 1,000 runs put 5% and 8% over four standard errors apart.
				passed, extra := simulate(t, 1000, scenarios, repeats, subject)
				t.Logf("subject %d, %d scenarios, %d repeats: %.1f%% pass, %.1f extra trials", j, scenarios, repeats, 100*passed, extra)
				assert.Check(t, passed <= 0.05, "subject %d, %d scenarios, %d repeats: %g", j, scenarios, repeats, passed)
			}
		}
	}
}

func TestTheDefaultGateConfirmsGainsAndLosses(t *testing.T) {
	// Each scenario is a pair of digits: the baseline's total and the treatment's.
	for _, tc := range []struct {
		totals        string
		passed, extra float64
	}{
		{"02 02 02 02 02 02 02 02 02 02 02 22", 1, 0},
		{"02 02 02 02 02 02", 1, 0},
		{"02", 1, 10},
		{"02 22 22 22 22 22 22 22", 1, 10},
		{"22 22 22 22 22 22", 0, 0},
		{"02 02 02 02 02 02 02 02 02 02 02 21", 0, 14},
	} {
		passed, extra := simulate(t, 1, (len(tc.totals)+1)/3, 1, func(i int, treated bool) int {
			return int(tc.totals[3*i+map[bool]int{true: 1}[treated]] - '0')
		})
		assert.Check(t, passed == tc.passed && extra == tc.extra, "%s: passed %g with %g extra trials", tc.totals, passed, extra)
	}
	rng := rand.New(rand.NewPCG(2, 2))
	passed, extra := simulate(t, 500, 8, 1, func(_ int, treated bool) int {
		if rng.Float64() < map[bool]float64{false: 0.4, true: 0.9}[treated] {
			return 2
		}
		return 0
	})
	t.Logf("a gain from 40%% to 90%% on 8 scenarios passes %.1f%%, with %.1f extra trials", 100*passed, extra)
	assert.Assert(t, passed >= 0.8)
}
