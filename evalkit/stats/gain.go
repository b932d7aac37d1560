package stats

import "math"

// GainP returns the chance that differences of these sizes would add up to as
// much as they do, if each were as likely to be a loss as a gain. It is a
// one-sided p-value about the pairs at hand, and says nothing of other cases.
func GainP(diffs []int) float64 {
	var sum, lost, size, variance float64
	for _, d := range diffs {
		v := float64(d)
		sum, lost, size, variance = sum+v, lost+max(-v, 0), size+math.Abs(v), variance+v*v
	}
	if size*lost > 1<<22 {
		return math.Erfc((sum-1)/math.Sqrt(2*variance)) / 2
	}
	// chances[n] is that of losing exactly n. To lose more is to gain less.
	chances := make([]float64, int(lost)+1)
	chances[0] = 1
	for _, d := range diffs {
		d = max(d, -d)
		for n := len(chances) - 1; n >= 0 && d > 0; n-- {
			if chances[n] /= 2; n >= d {
				chances[n] += chances[n-d] / 2
			}
		}
	}
	return min(mean(chances)*float64(len(chances)), 1)
}
