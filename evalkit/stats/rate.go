package stats

import "math"

// alpha is the chance of a false finding that every test and interval allows.
const alpha = 0.05

// Wilson returns the 95% Wilson score interval of a rate seen in n independent
// observations. With none, that is all of [0, 1].
func Wilson(rate, n float64) (low, high float64) { return wilson(rate, n, normalQuantile(1-alpha/2)) }

func wilson(rate, n, z float64) (low, high float64) {
	if n <= 0 {
		return 0, 1
	}
	centre := (rate + z*z/(2*n)) / (1 + z*z/n)
	half := z * math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n)) / (1 + z*z/n)
	low, high = centre-half, centre+half
	// Rounding must not leave a rate of 0 or 1 outside its own interval.
	if rate <= 0 {
		low = 0
	}
	if rate >= 1 {
		high = 1
	}
	return low, high
}

// PassAtK estimates, without bias, the chance that at least one of k attempts
// at a case passes, given that passes of n did. It is NaN unless 1 ≤ k ≤ n and
// 0 ≤ passes ≤ n.
func PassAtK(n, passes, k int) float64 { return 1 - PassAllK(n, n-passes, k) }

// PassAllK is like [PassAtK] for pass^k, the chance that all k attempts pass.
func PassAllK(n, passes, k int) float64 {
	if k < 1 || k > n || passes < 0 || passes > n {
		return math.NaN()
	}
	if passes < k {
		return 0
	}
	p := 1.0
	for i := range k {
		p *= float64(passes-i) / float64(n-i)
	}
	return p
}

func normalQuantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }
