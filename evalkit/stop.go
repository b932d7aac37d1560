package evalkit

import (
	"slices"
	"strings"
	"sync"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/stats"
)

// A stopper ends a suite once all its comparisons, and its gates on a rate, are
// settled. It looks at cases in the order in which they started: quick ones are
// no fair sample. A nil stopper ends nothing.
type stopper struct {
	mu          sync.Mutex
	moved       sync.Cond // seen has, or lead
	comparisons []report.Comparison
	sequences   []stats.Sequence
	gates       []Gate
	own         func([]report.Trial) bool // the plan's rule, if it has one
	totals      map[report.Variant]*total
	cases       []tally // in running order
	place       map[int]int
	started     int // cases
	seen        int // cases that the sequences have had
	lead        int // cases that may start beyond those
	settled     bool
}

// A tally is one case's trials.
type tally struct {
	left          int
	passes, valid map[report.Variant]float64
	trials        []report.Trial // for the plan's own rule
}

// A total is one variant's trials: those that passed, failed, or have no verdict yet.
type total struct{ pass, fail, open float64 }

// newStopper also puts the slots into the order that the report will assume.
func newStopper(p *Plan, slots []slot, workers int) *stopper {
	if !p.StopEarly {
		return nil
	}
	ranks := make([]string, len(p.Cases))
	for i, row := range p.Cases {
		ranks[i] = report.Stopping{Seed: p.ID}.Rank(row.ID)
	}
	slices.SortStableFunc(slots, func(a, b slot) int { return strings.Compare(ranks[a.Case], ranks[b.Case]) })
	s := &stopper{gates: p.Gates, own: p.Settled, totals: map[report.Variant]*total{}, place: map[int]int{}, lead: 4 * workers}
	s.moved.L = &s.mu
	for i, slot := range slots {
		if i == 0 || slot.Case != slots[i-1].Case {
			s.place[slot.Case] = len(s.cases)
			s.cases = append(s.cases, tally{passes: map[report.Variant]float64{}, valid: map[report.Variant]float64{}})
		}
		s.cases[len(s.cases)-1].left++
		if s.totals[slot.Variant] == nil {
			s.totals[slot.Variant] = &total{}
		}
		s.totals[slot.Variant].open++
	}
	// The report alone decides what is compared with what.
	var sketch report.Report
	for _, v := range p.Variants {
		sketch.Cases = append(sketch.Cases, report.Trial{Variant: v})
	}
	sketch.Summarize(p.baselineArm())
	s.comparisons = sketch.Comparisons
	for _, c := range s.comparisons {
		s.sequences = append(s.sequences, stats.Sequence{Treatments: c.Treatments})
	}
	return s
}

// admits reports whether to run the trial. A case that has begun is finished.
// It waits behind a slow case, or the others could be paid for to the end of the
// table before the sequences had seen any of them.
func (s *stopper) admits(c Cell) bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.settled && s.place[c.Case] >= s.seen+s.lead {
		s.moved.Wait()
	}
	if !s.settled {
		s.started = max(s.started, s.place[c.Case]+1)
	}
	return s.place[c.Case] < s.started
}

// giveUp is for a trial that will not end in this run, so that none waits behind it.
func (s *stopper) giveUp() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lead = len(s.cases)
	s.moved.Broadcast()
}

// ended takes a trial, whose outcome is empty if it got none.
func (s *stopper) ended(c Cell, trial *report.Trial) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.moved.Broadcast()
	own, all := &s.cases[s.place[c.Case]], s.totals[c.Variant]
	if own.left--; trial.Outcome != "" {
		all.open--
	}
	if s.own != nil {
		own.trials = append(own.trials, *trial)
	}
	switch trial.Outcome {
	case report.Pass:
		own.passes[c.Variant]++
		own.valid[c.Variant]++
		all.pass++
	case report.Fail:
		own.valid[c.Variant]++
		all.fail++
	}
	for ; s.seen < len(s.cases) && s.cases[s.seen].left == 0; s.seen++ {
		next := s.cases[s.seen]
		if s.own != nil {
			s.settled = s.settled || s.own(next.trials)
			continue
		}
		s.settled = len(s.comparisons) > 0 && !slices.ContainsFunc(s.gates, s.undecided)
		for i, c := range s.comparisons {
			if b, t := c.Baseline, c.Treatment; next.valid[b] > 0 && next.valid[t] > 0 {
				s.sequences[i].Add(next.passes[t]/next.valid[t] - next.passes[b]/next.valid[b])
			}
			s.settled = s.settled && s.sequences[i].Settled()
		}
	}
}

// undecided reports whether the open trials could still change a gate on a rate.
func (s *stopper) undecided(gate Gate) (undecided bool) {
	for v, t := range s.totals {
		switch trials := t.pass + t.fail + t.open; {
		case !isChosen(v, gate.variants):
		case (t.pass+t.open)/trials < gate.rate:
			return false
		case t.pass/trials < gate.rate:
			undecided = true
		}
	}
	return undecided
}

// describeStop says in the report how many trials were not needed: those of the
// cases after the last that has a verdict. rows has one for each slot.
func (e *execution) describeStop(rows []report.Trial) (skipped int) {
	s := e.stopper
	if s == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(e.slots) - 1
	for last > 0 && rows[e.slots[last].index].Outcome == "" {
		last--
	}
	for _, later := range e.slots[last+1:] {
		if s.settled && later.Case != e.slots[last].Case {
			skipped++
		}
	}
	e.report.Stopping = &report.Stopping{Seed: e.plan.ID, Planned: len(e.slots), Skipped: skipped}
	return skipped
}
