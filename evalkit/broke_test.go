package evalkit

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/report"
)

// simulatedRuns tells 5% from 8%: the two are over four standard errors apart.
const simulatedRuns = 1000

// A simulated subject passes each case with its own chance.
type simulated struct {
	*rand.Rand
	chances []float64
}

func (s simulated) trial(id string) report.Trial {
	i, _ := strconv.Atoi(id)
	if s.Float64() < s.chances[i] {
		return report.Trial{ID: id, Result: report.Result{Outcome: report.Pass}}
	}
	return report.Trial{ID: id, Result: report.Result{Outcome: report.Fail}}
}

// run fills r anew, since to allocate it would take longer than the gate does.
func (s simulated) run(r *report.Report, repeats int) {
	r.Cases, r.Rechecks = r.Cases[:0], r.Rechecks[:0]
	for i := range len(s.chances) * repeats {
		r.Cases = append(r.Cases, s.trial(strconv.Itoa(i/repeats)))
	}
}

func (s simulated) failsGate(earlier, later *report.Report) bool {
	gate := NothingBroke().against(earlier, 1)
	for suspects := gate.Suspects(later); len(suspects) > 0; suspects = gate.Suspects(later) {
		for _, suspect := range suspects {
			later.Rechecks = append(later.Rechecks, s.trial(suspect.ID))
		}
	}
	return gate.Check(later) != nil
}

func TestUnchangedCodeRarelyFailsNothingBroke(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 1))
	var earlier, later report.Report
	// Each passes 80% to 100% of the time. In the last, two cases in five are hard.
	for _, chances := range [][]float64{{0.8}, {0.95}, {1, 1, 1, 0.7, 0.3}} {
		for _, cases := range []int{5, 20, 100} {
			for _, repeats := range []int{1, 3, 5} {
				s := simulated{rng, slices.Repeat(chances, cases/len(chances))}
				var alarms, extra float64
				for range simulatedRuns {
					s.run(&earlier, repeats)
					s.run(&later, repeats)
					if s.failsGate(&earlier, &later) {
						alarms++
					}
					extra += float64(len(later.Rechecks))
				}
				t.Logf("%v, %d cases, %d repeats: %.1f%% false alarms, %.1f extra trials", chances, cases, repeats, 100*alarms/simulatedRuns, extra/simulatedRuns)
				assert.Check(t, alarms <= 0.05*simulatedRuns, "%v, %d cases, %d repeats: %g false alarms", chances, cases, repeats, alarms)
			}
		}
	}
}

func TestNothingBrokeCatchesBreaks(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(2, 2))
	var earlier, later report.Report
	caught := func(runs, repeats int, before, after []float64) (share float64) {
		for range runs {
			simulated{rng, before}.run(&earlier, repeats)
			s := simulated{rng, after}
			if s.run(&later, repeats); s.failsGate(&earlier, &later) {
				share++
			}
		}
		return share / float64(runs)
	}
	all := func(n int, chance float64) []float64 { return slices.Repeat([]float64{chance}, n) }
	for _, cases := range []int{5, 20, 100} {
		for _, repeats := range []int{1, 3, 5} {
			for _, others := range []float64{0.8, 1} {
				rest := all(cases-1, others)
				assert.Equal(t, caught(30, repeats, slices.Concat(rest, all(1, 1)), slices.Concat(rest, all(1, 0))), 1.0)
			}
		}
	}
	for _, repeats := range []int{1, 3} {
		two := caught(simulatedRuns, repeats, all(8, 0.9), slices.Concat(all(6, 0.9), all(2, 0)))
		half := caught(simulatedRuns, repeats, all(30, 0.95), all(30, 0.5))
		t.Logf("%d repeats: two of 8 cases that stop passing are caught %.3f, and 30 that fall to half %.3f", repeats, two, half)
		assert.Check(t, two >= 0.95 && half >= 0.9)
	}
}
