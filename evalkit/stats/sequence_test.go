package stats

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"gotest.tools/v3/assert"
)

// difficulties give a case's chance under the baseline, which leaves room for a gain.
var difficulties = map[string]func(rng *rand.Rand, room float64) float64{
	"even":          func(rng *rand.Rand, room float64) float64 { return room * rng.Float64() },
	"hard or easy":  func(rng *rand.Rand, room float64) float64 { return room * []float64{0.05, 0.5, 0.95}[rng.IntN(3)] },
	"no extremes":   func(rng *rand.Rand, room float64) float64 { return room * (0.1 + 0.8*rng.Float64()) },
	"near toss-ups": func(rng *rand.Rand, room float64) float64 { return room * (0.3 + 0.4*rng.Float64()) },
}

func toss(rng *rand.Rand, chance float64) []float64 {
	if rng.Float64() < chance {
		return []float64{1}
	}
	return []float64{0}
}

// watch draws up to 500 cases, and goes on for overshoot more once they are settled.
func watch(rng *rand.Rand, difficulty func(*rand.Rand, float64) float64, gain float64, overshoot int) (b, t [][]float64, last bool) {
	var s Sequence
	for len(b) < 500 {
		if s.Settled() {
			if overshoot--; overshoot < 0 {
				return b, t, false
			}
		}
		chance := difficulty(rng, 1-gain)
		before, after := toss(rng, chance), toss(rng, chance+gain)
		b, t = append(b, before), append(t, after)
		s.Add(after[0] - before[0])
	}
	return b, t, true
}

// verdict spares the simulations the search for an interval.
func verdict(b, t [][]float64, last bool) string {
	s, _ := pair(b, t)
	if last {
		return s.compare(1 / lastShare).Verdict
	}
	return cmp.Or(map[bool]string{true: Better}[s.treatment > s.baseline], Worse)
}

func TestStoppingEarlyIsRightAndSoon(t *testing.T) {
	const runs = 1000
	for name, difficulty := range difficulties {
		rng := rand.New(rand.NewPCG(1, 2))
		var wrong, found, cases float64
		for range runs {
			if verdict(watch(rng, difficulty, 0, 0)) != Inconclusive {
				wrong++
			}
			b, after, last := watch(rng, difficulty, 0.15, 0)
			if cases += float64(len(b)); verdict(b, after, last) == Better {
				found++
			}
		}
		t.Logf("%s: equal arms differ in %.1f%%; 15 points are found in %.1f%%, with %.1f%% of the trials", name, 100*wrong/runs, 100*found/runs, 100*cases/runs/500)
		assert.Check(t, wrong/runs <= 0.05 && found/runs >= 0.97 && cases/runs/500 <= 0.35, name)
	}
}

func TestIntervalsHoldAfterStopping(t *testing.T) {
	const runs = 100
	rng := rand.New(rand.NewPCG(3, 4))
	var missed, otherMissed, rateMissed int
	for run := range 2 * runs {
		gain := []float64{0.1, 0.3}[run%2]
		b, after, last := watch(rng, difficulties["even"], gain, run%5)
		c, err := CompareInOrder(b, after, 1, last)
		assert.NilError(t, err)
		assert.Assert(t, last || c.Verdict == Better && c.P <= alpha, "a settled comparison keeps its verdict: %+v", c)
		assert.Assert(t, c.Low <= c.Delta && c.Delta <= c.High)
		mirrored, _ := CompareInOrder(after, b, 1, last)
		assert.Equal(t, mirrored.High, -c.Low)
		other, _ := CompareStopped(b, after, 1, last)
		low, high := WilsonStopped(c.Baseline, float64(c.Cases))
		for count, miss := range map[*int]bool{
			&missed: gain < c.Low || gain > c.High, &otherMissed: gain < other.Low || gain > other.High, &rateMissed: (1-gain)/2 < low || (1-gain)/2 > high,
		} {
			if miss {
				*count++
			}
		}
	}
	assert.Assert(t, max(missed, otherMissed, rateMissed) <= 2*runs/20, "missed: %d, %d and %d", missed, otherMissed, rateMissed)
}

func TestSeveralTreatmentsNeedMoreCases(t *testing.T) {
	needed := func(s Sequence) (n int) {
		for ; !s.Settled(); n++ {
			s.Add(-1)
		}
		return n
	}
	assert.Equal(t, needed(Sequence{}), 11)
	assert.Equal(t, needed(Sequence{Treatments: 4}), 14)
	_, err := CompareInOrder([][]float64{{0}}, [][]float64{{2}}, 1, false)
	assert.ErrorContains(t, err, "not between 0 and 1")
}
