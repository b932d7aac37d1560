package stats

import (
	"errors"
	"math"
)

// A comparison that may stop early splits its 5% in two: most of it for all the
// looks on the way, and the rest for an ordinary test if the cases run out.
const (
	earlyShare = 0.9
	lastShare  = 1 - earlyShare
)

// bets are the fractions of its purse that each of several gamblers stakes on
// every case, and the purses that they start with, which add up to one. A
// difference of 15 to 25 points is found soonest by staking a third to two thirds.
var bets = [...]struct{ stake, purse float64 }{{0.03, 0.005}, {0.12, 0.015}, {0.36, 0.86}, {0.58, 0.09}, {0.85, 0.03}}

// A wager holds the log of each gambler's growth. Between equal arms every bet
// is fair, so their wealth ever reaches x with a chance of at most 1/x (Ville's
// inequality), however often one looks.
type wager [len(bets)]float64

// add bets on a gain, which is at least -1, and returns the wealth.
func (w *wager) add(gain float64) (wealth float64) {
	for i, bet := range bets {
		w[i] += math.Log1p(bet.stake * gain)
		wealth += bet.purse * math.Exp(w[i])
	}
	return wealth
}

// enough is the wealth that settles one direction of a comparison.
func enough(treatments int) float64 { return 2 * float64(max(treatments, 1)) / (alpha * earlyShare) }

// A Sequence watches a comparison of pass rates while its cases come in. They
// must come in a random order that their results have no part in.
type Sequence struct {
	Treatments int // that share the baseline; 0 means 1

	up, down wager
	settled  bool
}

// Add takes a case's pass rate under the treatment, minus that under the baseline.
func (s *Sequence) Add(difference float64) {
	s.settled = s.settled || max(s.up.add(difference), s.down.add(-difference)) >= enough(s.Treatments)
}

// Settled reports whether [CompareInOrder] has a verdict on the cases so far.
func (s *Sequence) Settled() bool { return s.settled }

// CompareInOrder is [CompareAmong] for pass rates, from 0 to 1, whose cases a
// [Sequence] watched in this order. Its verdict and interval hold wherever the
// cases end. last says that they ran out, which allows one more look.
func CompareInOrder(baseline, treatment [][]float64, treatments int, last bool) (Comparison, error) {
	s, err := pair(baseline, treatment)
	if err != nil {
		return Comparison{}, err
	}
	if s.least < 0 || s.most > 1 {
		return Comparison{}, errors.New("stats: a pass rate is not between 0 and 1")
	}
	var gains, losses []float64
	for i, b := range baseline {
		if t := treatment[i]; len(b) > 0 && len(t) > 0 {
			gains, losses = append(gains, mean(t)-mean(b)), append(losses, mean(b)-mean(t))
		}
	}
	c, goal := s.compare(float64(max(treatments, 1))/lastShare), enough(treatments)
	low, high := min(lowerBound(gains, goal), c.Delta), max(-lowerBound(losses, goal), c.Delta)
	if last && low <= 0 && high >= 0 {
		return c, nil
	}
	c.Low, c.High, c.HasInterval, c.Verdict = low, high, true, Inconclusive
	c.P = min(1, alpha*goal/max(peak(gains, 0), peak(losses, 0)))
	switch {
	case low > 0:
		c.Verdict, c.CasesNeeded = Better, 0
	case high < 0:
		c.Verdict, c.CasesNeeded = Worse, 0
	}
	return c, nil
}

// peak is the most wealth that betting on a mean above shift ever made.
func peak(diffs []float64, shift float64) (most float64) {
	var w wager
	for _, d := range diffs {
		most = max(most, w.add((d-shift)/(1+shift)))
	}
	return most
}

// lowerBound is the largest mean that the bets have ruled out.
func lowerBound(diffs []float64, goal float64) float64 {
	low, high := -1.0, 1.0
	for range 30 {
		if mid := (low + high) / 2; peak(diffs, mid) >= goal {
			low = mid
		} else {
			high = mid
		}
	}
	if low == 0 {
		return high // zero itself is ruled out
	}
	return low
}

// CompareStopped is [CompareAmong] for any other values of cases that a
// [Sequence] could have ended. last is as for [CompareInOrder].
func CompareStopped(baseline, treatment [][]float64, treatments int, last bool) (Comparison, error) {
	s, err := pair(baseline, treatment)
	if err != nil {
		return Comparison{}, err
	}
	level := alpha * lastShare
	if !last {
		level = math.Erfc(anytimeZ(float64(len(s.diffs))) / math.Sqrt2)
	}
	return s.compare(float64(max(treatments, 1)) * alpha / level), nil
}

// WilsonStopped is [Wilson] for a number of observations that a [Sequence] chose.
func WilsonStopped(rate, n float64) (low, high float64) { return wilson(rate, n, anytimeZ(n)) }

// anytimeZ is how many standard errors a mean of n values stays within at every
// n at once, by Robbins' normal mixture. It is least, 3.1, near 50 values.
func anytimeZ(n float64) float64 {
	const prior = 6
	return math.Sqrt((1 + prior/n) * (math.Log1p(n/prior) - 2*math.Log(alpha*earlyShare)))
}
