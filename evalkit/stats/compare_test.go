package stats

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// tally builds pass-or-fail arms in which treatment wins, loses and ties.
func tally(wins, losses, ties int) (b, t [][]float64) {
	rows := func(n int, v float64) [][]float64 { return slices.Repeat([][]float64{{v}}, n) }
	return slices.Concat(rows(wins, 0), rows(losses, 1), rows(ties, 1)), slices.Concat(rows(wins, 1), rows(losses, 0), rows(ties, 1))
}

// compare also checks what must hold of every comparison.
func compare(t *testing.T, b, tr [][]float64, treatments int) Comparison {
	t.Helper()
	c, err := CompareAmong(b, tr, treatments)
	if err != nil {
		t.Fatal(err)
	}
	decided := c.Verdict != Inconclusive
	if decided != (c.P <= alpha) || decided != (c.Low > 0 || c.High < 0) ||
		c.Verdict == Better && c.Delta <= 0 || c.Verdict == Worse && c.Delta >= 0 ||
		c.Low > c.Delta+1e-9 || c.High < c.Delta-1e-9 || c.CasesNeeded != 0 && c.CasesNeeded <= c.Cases {
		t.Fatalf("contradicts itself: %+v", c)
	}
	return c
}

func TestCompare(t *testing.T) {
	for _, tt := range []struct {
		name                           string
		wins, losses, ties, treatments int
		verdict                        string
		p, within                      float64
		interval                       bool
	}{
		{"three won", 3, 0, 0, 1, Inconclusive, 0.25, 0, false},
		{"five won", MinCases - 1, 0, 0, 1, Inconclusive, 0.0625, 0, false},
		{"six won", MinCases, 0, 0, 1, Better, 0.03125, 0, false},
		{"six lost", 0, 6, 4, 1, Worse, 0.03125, 0, true},
		{"six won, two treatments", 6, 0, 4, 2, Inconclusive, 0.0625, 0, true},
		{"identical", 0, 0, 60, 1, Inconclusive, 1, 0, false},
		{"sign test", 15, 5, 30, 1, Better, 0.04138946533203125, 1e-12, true},
		{"sampled", 60, 40, 100, 1, Inconclusive, 0.0569, 0.01, true},
		{"few among many", 4, 0, 99_996, 1, Inconclusive, 0.125, 0.015, true},
		{"many", 20_300, 19_700, 60_000, 1, Better, 0.0027, 1e-4, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			b, tr := tally(tt.wins, tt.losses, tt.ties)
			c := compare(t, b, tr, tt.treatments)
			if c.Verdict != tt.verdict || !near(c.P, tt.p, tt.within) || c.HasInterval != tt.interval {
				t.Errorf("got %+v", c)
			}
		})
	}
}

func TestRepeatsAreNotCases(t *testing.T) {
	b := slices.Repeat([][]float64{make([]float64, 100)}, 3)
	tr := slices.Repeat([][]float64{slices.Repeat([]float64{1}, 100)}, 3)
	if c := compare(t, b, tr, 1); c.Verdict != Inconclusive || c.CasesNeeded != MinCases {
		t.Errorf("got %+v", c)
	}
}

func TestRoundingIsATie(t *testing.T) {
	b := slices.Repeat([][]float64{{0.1, 0.2, 0.3}}, 20)
	tr := slices.Repeat([][]float64{{0.3, 0.2, 0.1}}, 20)
	if c := compare(t, b, tr, 1); c.Delta != 0 || c.P != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestEmptyCasesAreLeftOut(t *testing.T) {
	c := compare(t, [][]float64{{0}, nil, {1}, nil}, [][]float64{{1, 0}, {1}, nil, nil}, 1)
	if c.Cases != 1 || c.LeftOut != 3 || c.Delta != 0.5 || c.Baseline != 0 || c.Treatment != 0.5 {
		t.Errorf("got %+v", c)
	}
	if _, err := Compare([][]float64{{1}}, [][]float64{nil}); !errors.Is(err, errNoCases) {
		t.Errorf("got %v, want errNoCases", err)
	}
}

func TestBadInput(t *testing.T) {
	one := [][]float64{{1}}
	_, length := Compare(one, nil)
	_, nan := Compare(one, [][]float64{{0, math.NaN()}})
	_, inf := Compare([][]float64{{math.Inf(1)}}, one)
	_, none := CompareAmong(one, one, 0)
	_, margin := NotWorse(one, one, -0.1)
	for want, err := range map[string]error{
		"has 1 cases and treatment 0": length, "treatment[0][1] is NaN": nan, "baseline[0][0] is +Inf": inf,
		"0 treatments": none, "margin is -0.1": margin,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// flipP is the test as a textbook defines it.
func flipP(diffs []float64, shift float64) float64 {
	sum := func(signs int) (s float64) {
		for i, d := range diffs {
			s += (d - shift) * float64(1-2*(signs>>i&1))
		}
		return math.Abs(s)
	}
	extreme, observed := 0.0, sum(0)
	for signs := range 1 << len(diffs) {
		if sum(signs) >= observed-1e-10 {
			extreme++
		}
	}
	return math.Ldexp(extreme, -len(diffs))
}

func TestAgainstEnumeration(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for round := range 200 {
		var b, tr [][]float64
		var diffs []float64
		for range 6 + rng.IntN(5) {
			d := rng.NormFloat64() + 0.5
			if round%2 == 0 {
				d = math.Round(d*2) / 5
			}
			b, tr, diffs = append(b, []float64{0.7}), append(tr, []float64{0.7 + d}), append(diffs, d)
		}
		c := compare(t, b, tr, 1)
		const step = 1e-7
		if !near(c.P, flipP(diffs, 0), 1e-12) ||
			flipP(diffs, c.Low) <= alpha || flipP(diffs, c.Low-step) > alpha ||
			flipP(diffs, c.High) <= alpha || flipP(diffs, c.High+step) > alpha {
			t.Fatalf("%v: got %+v, want p = %v", diffs, c, flipP(diffs, 0))
		}
	}
}

func TestOrderOfCasesAndArms(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, n := range []int{7, 40, 3000} {
		var b, tr [][]float64
		for range n {
			b, tr = append(b, []float64{rng.Float64()}), append(tr, []float64{rng.Float64()})
		}
		want := compare(t, b, tr, 1)
		slices.Reverse(b)
		slices.Reverse(tr)
		if c := compare(t, b, tr, 1); c.P != want.P || c.Low != want.Low || c.High != want.High {
			t.Errorf("reversed: %+v, want %+v", c, want)
		}
		if c := compare(t, tr, b, 1); c.P != want.P || c.Low != -want.High || c.High != -want.Low {
			t.Errorf("swapped: %+v, want the mirror of %+v", c, want)
		}
	}
}

func TestNotWorse(t *testing.T) {
	for _, tt := range []struct {
		wins, losses, ties int
		margin             float64
		want               bool
	}{
		{0, 0, 3, 0.05, false},
		{0, 0, 3, 0.9, false},
		{0, 0, 58, 0.05, false}, // 0.95^58 > 5%
		{0, 0, 59, 0.05, true},
		{0, 0, 1000, 0, false},
		{6, 0, 0, 0, true},
		{5, 5, 10, 0.05, false},
		{50, 50, 900, 0.05, true},
		{0, 10, 990, 0.05, true},
		{0, 60, 940, 0.05, false},
		{0, 10, 0, 1, false},
	} {
		b, tr := tally(tt.wins, tt.losses, tt.ties)
		if got, err := NotWorse(b, tr, tt.margin); got != tt.want || err != nil {
			t.Errorf("%+v: got %v, %v", tt, got, err)
		}
	}
}

func BenchmarkCompare(b *testing.B) {
	rng := rand.New(rand.NewPCG(3, 3))
	base, treatment := simulate(rng, 100_000, 5, 2, 0)
	for b.Loop() {
		if _, err := Compare(base, treatment); err != nil {
			b.Fatal(err)
		}
	}
}
