package stats

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Flipping the signs of a subset of the differences raises their sum about a
// shift θ exactly when that subset's mean is below θ. So one distribution, that
// of the mean of a random subset, gives both the p-value (its weight beyond
// zero) and the shifts that the test does not reject (its middle). The two
// therefore cannot disagree. The empty subset ties with every shift.

const (
	maxExact   = 1 << 14 // distinct subsets that are enumerated
	draws      = 1 << 13 // subsets that are sampled otherwise
	maxSampled = 1024    // non-zero differences, above which the sum is taken as normal
)

type subset struct{ mean, weight float64 }

// signFlip returns the two-sided p-value of sorted differences, and the
// interval of shifts that are not rejected at the given level.
func signFlip(diffs []float64, noise, level float64) (p, low, high float64) {
	var nonzero []float64
	for _, d := range diffs {
		if d != 0 {
			nonzero = append(nonzero, d)
		}
	}
	subsets, empty, ok := allSubsets(diffs, noise)
	switch {
	case ok:
	case len(nonzero) > maxSampled:
		return normalFlip(diffs, level)
	default:
		subsets, empty = sampleSubsets(nonzero, len(diffs)-len(nonzero))
	}
	below, above := empty, empty
	for i := range subsets {
		s := &subsets[i]
		s.mean = snap(s.mean, noise)
		if s.mean <= 0 {
			below += s.weight
		}
		if s.mean >= 0 {
			above += s.weight
		}
	}
	p = min(1, 2*min(below, above))
	if len(nonzero) == 0 {
		p = 1 // whatever the weights' rounding
	}
	tail := level/2 - empty
	if tail < 0 {
		return p, math.Inf(-1), math.Inf(1)
	}
	slices.SortFunc(subsets, func(a, b subset) int { return cmp.Compare(a.mean, b.mean) })
	return p, quantile(slices.All(subsets), tail), quantile(slices.Backward(subsets), tail)
}

// quantile returns the first mean at which the weight so far exceeds tail.
func quantile(subsets iter.Seq2[int, subset], tail float64) (mean float64) {
	for _, s := range subsets {
		if mean, tail = s.mean, tail-s.weight; tail < 0 {
			break
		}
	}
	return mean
}

// allSubsets enumerates the subsets by how many of each distinct difference
// they hold, unless there are too many. It returns the empty one's weight apart.
func allSubsets(diffs []float64, noise float64) (subsets []subset, empty float64, ok bool) {
	var groups [][]float64
	total := 1
	for rest := diffs; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n]-rest[0] <= noise {
			n++
		}
		if total *= n + 1; total > maxExact {
			return nil, 0, false
		}
		groups, rest = append(groups, rest[:n]), rest[n:]
	}
	// Until the last loop, mean holds the subset's sum.
	subsets, sizes := make([]subset, total), make([]int32, total)
	subsets[0].weight = 1
	filled := 1
	for _, g := range groups {
		for k := len(g); k >= 0; k-- {
			w := halfBinomial(len(g), k)
			for i, s := range subsets[:filled] {
				subsets[k*filled+i] = subset{s.mean + float64(k)*g[0], s.weight * w}
				sizes[k*filled+i] = sizes[i] + int32(k)
			}
		}
		filled *= len(g) + 1
	}
	for i := 1; i < total; i++ {
		subsets[i].mean /= float64(sizes[i])
	}
	return subsets[1:], subsets[0].weight, true
}

// halfBinomial returns the chance of k heads in n tosses.
func halfBinomial(n, k int) float64 {
	if n <= 50 { // exact
		ways := 1.0
		for i := range k {
			ways = ways * float64(n-i) / float64(i+1)
		}
		return math.Ldexp(ways, -n)
	}
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	return math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
}

// sampleSubsets draws subsets with a fixed seed. The empty one, which stands
// for the data as observed, is always among them: that keeps the test valid.
func sampleSubsets(nonzero []float64, zeros int) (subsets []subset, empty float64) {
	// A random byte picks from eight differences with one look-up.
	sums := make([][256]float64, (len(nonzero)+7)/8)
	masks := make([]uint8, len(sums))
	for i, d := range nonzero {
		table, bit := &sums[i/8], 1<<(i%8)
		masks[i/8] |= uint8(bit)
		for b := range bit {
			table[bit|b] = table[b] + d
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	const weight = 1.0 / draws
	subsets, empty = make([]subset, 0, draws), weight
	for range draws - 1 {
		sum, size := 0.0, heads(rng, zeros)
		var word uint64
		for i := range sums {
			if i%8 == 0 {
				word = rng.Uint64()
			}
			b := uint8(word) & masks[i]
			word >>= 8
			sum += sums[i][b]
			size += bits.OnesCount8(b)
		}
		if size == 0 {
			empty += weight
			continue
		}
		subsets = append(subsets, subset{sum / float64(size), weight})
	}
	return subsets, empty
}

// heads tosses n coins.
func heads(rng *rand.Rand, n int) int {
	if n > maxSampled {
		return int(math.Round((float64(n) + rng.NormFloat64()*math.Sqrt(float64(n))) / 2))
	}
	count := 0
	for ; n > 0; n -= 64 {
		count += bits.OnesCount64(rng.Uint64() >> max(0, 64-n))
	}
	return count
}

// normalFlip is signFlip in the limit of many cases.
func normalFlip(diffs []float64, level float64) (p, low, high float64) {
	n, m := float64(len(diffs)), mean(diffs)
	z := normalQuantile(1 - level/2)
	half := z * math.Sqrt(squares(diffs, m)/(n*(n-z*z)))
	return math.Erfc(math.Abs(n*m) / math.Sqrt(2*squares(diffs, 0))), m - half, m + half
}
