package stats_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/stats"
)

func TestGainPCountsEveryFlip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		diffs := make([]int, rng.IntN(9))
		for i := range diffs {
			diffs[i] = rng.IntN(9) - 4
		}
		var asHigh float64
		for flips := range 1 << len(diffs) {
			flipped := 0
			for i, d := range diffs {
				flipped += d * (flips >> i & 1)
			}
			if flipped <= 0 {
				asHigh++
			}
		}
		assert.Assert(t, math.Abs(stats.GainP(diffs)-math.Ldexp(asHigh, -len(diffs))) < 1e-12, "%v", diffs)
	}
	// 5,100 heads or more in 10,000 tosses.
	many := slices.Concat(slices.Repeat([]int{1}, 5100), slices.Repeat([]int{-1}, 4900))
	assert.Assert(t, math.Abs(stats.GainP(many)-0.0233) < 1e-4)
}
