package stats

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// MinCases is the fewest cases that can give a verdict other than Inconclusive.
const MinCases = 6

// The verdicts of a [Comparison].
const (
	Better       = "better"
	Worse        = "worse"
	Inconclusive = "inconclusive"
)

var errNoCases = errors.New("stats: no case has a value in both arms")

// A Comparison is what a paired test found. Higher values are better.
type Comparison struct {
	// Delta is the mean over cases of treatment minus baseline.
	Delta float64
	// Low and High bound Delta with 95% confidence. They lie on one side of
	// zero exactly when the verdict is Better or Worse.
	Low, High float64
	// HasInterval is false when Low and High must be shown as not measured:
	// they are infinite for lack of cases, or equal for lack of variation.
	HasInterval bool
	P           float64 // two-sided
	Verdict     string

	Baseline, Treatment float64 // each arm's mean over the cases compared
	Cases               int     // compared
	LeftOut             int     // for having no value in one arm or both
	// CasesNeeded is roughly how many cases in all would settle an inconclusive
	// comparison, four times in five, if Delta is the true difference. It is 0
	// when there is a verdict, or no difference to go by.
	CasesNeeded int
}

// Compare tests whether treatment differs from baseline, by a sign-flip test on
// the differences between their case means. Both are indexed [case][repeat].
func Compare(baseline, treatment [][]float64) (Comparison, error) {
	return CompareAmong(baseline, treatment, 1)
}

// CompareAmong is [Compare] for one of several treatments that share a
// baseline. P and the interval carry Bonferroni's correction, so that the
// chance of any false finding among them all stays within 5%.
func CompareAmong(baseline, treatment [][]float64, treatments int) (Comparison, error) {
	if treatments < 1 {
		return Comparison{}, fmt.Errorf("stats: %d treatments; want at least 1", treatments)
	}
	s, err := pair(baseline, treatment)
	if err != nil {
		return Comparison{}, err
	}
	return s.compare(float64(treatments)), nil
}

// A sample holds the cases that both arms measured.
type sample struct {
	diffs               []float64 // sorted
	baseline, treatment float64
	least, most         float64 // of all values, and zero
	noise               float64 // what rounding alone can make of a tie
	leftOut             int
}

func pair(baseline, treatment [][]float64) (s sample, err error) {
	if len(baseline) != len(treatment) {
		return s, fmt.Errorf("stats: baseline has %d cases and treatment %d; give both a row for every case, empty where it has no value", len(baseline), len(treatment))
	}
	for i, b := range baseline {
		t := treatment[i]
		if j := slices.IndexFunc(b, unusable); j >= 0 {
			return s, fmt.Errorf("stats: baseline[%d][%d] is %v; leave out what was not measured", i, j, b[j])
		}
		if j := slices.IndexFunc(t, unusable); j >= 0 {
			return s, fmt.Errorf("stats: treatment[%d][%d] is %v; leave out what was not measured", i, j, t[j])
		}
		if len(b) == 0 || len(t) == 0 {
			s.leftOut++
			continue
		}
		s.least = min(s.least, slices.Min(b), slices.Min(t))
		s.most = max(s.most, slices.Max(b), slices.Max(t))
		mb, mt := mean(b), mean(t)
		s.baseline += mb
		s.treatment += mt
		s.diffs = append(s.diffs, snap(mt-mb, rounding*max(math.Abs(mb), math.Abs(mt))))
	}
	if len(s.diffs) == 0 {
		return s, errNoCases
	}
	s.baseline /= float64(len(s.diffs))
	s.treatment /= float64(len(s.diffs))
	slices.Sort(s.diffs)
	s.noise = rounding * max(-s.diffs[0], s.diffs[len(s.diffs)-1])
	return s, nil
}

// compare tests at a level that is stricter than alpha by a factor.
func (s sample) compare(stricter float64) Comparison {
	level := alpha / stricter
	c := Comparison{
		Delta:    snap(mean(s.diffs), s.noise),
		Verdict:  Inconclusive,
		Baseline: s.baseline, Treatment: s.treatment,
		Cases: len(s.diffs), LeftOut: s.leftOut,
	}
	if c.Delta < 0 {
		// Swapping the arms then mirrors the result exactly, even a sampled one.
		c.P, c.High, c.Low = signFlip(mirror(s.diffs), s.noise, level)
		c.Low, c.High = 0-c.Low, 0-c.High
	} else {
		c.P, c.Low, c.High = signFlip(s.diffs, s.noise, level)
	}
	c.P = min(1, c.P*stricter)
	c.HasInterval = !math.IsInf(c.Low, 0) && c.High-c.Low > s.noise
	switch {
	case c.Low > 0:
		c.Verdict = Better
	case c.High < 0:
		c.Verdict = Worse
	case c.Delta != 0:
		c.CasesNeeded = casesNeeded(s.diffs, c.Delta, level)
	}
	return c
}

func casesNeeded(diffs []float64, delta, level float64) int {
	variance := squares(diffs, delta) / float64(len(diffs))
	root := (normalQuantile(1-level/2)*math.Sqrt(variance+delta*delta) + normalQuantile(0.8)*math.Sqrt(variance)) / delta
	fewest := 1 - math.Log2(level) // even if every case goes the same way
	return int(min(math.Ceil(max(root*root, fewest, float64(len(diffs)+1))), math.MaxInt32))
}

// rounding is the relative size below which a difference counts as a tie.
const rounding = 1e-12

func snap(x, noise float64) float64 {
	if math.Abs(x) <= noise {
		return 0
	}
	return x
}

// unusable also refuses values so large that a sum of their squares overflows.
func unusable(x float64) bool { return !(math.Abs(x) <= 1e100) }

func mean(xs []float64) float64 {
	sum := 0.0
	for _, x := range xs {
		sum += x
	}
	return sum / float64(len(xs))
}

func squares(xs []float64, about float64) float64 {
	sum := 0.0
	for _, x := range xs {
		sum += (x - about) * (x - about)
	}
	return sum
}

// mirror negates sorted values and keeps them sorted.
func mirror(xs []float64) []float64 {
	out := make([]float64, len(xs))
	for i, x := range xs {
		out[len(xs)-1-i] = 0 - x
	}
	return out
}
