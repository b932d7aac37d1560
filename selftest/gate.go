package selftest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/stats"
)

const (
	chance = 0.05 // of passing a treatment that changes nothing
	looks  = 3    // at the gain, which share that chance
	// fewestPairs is how many must all be gains to be rarer than chance/looks.
	fewestPairs = 6
)

func (r *runner) defaultGate() evalkit.Gate {
	var wants []string
	if slices.ContainsFunc(r.Scenarios, Scenario.absolute) {
		wants = append(wants, "the treatment does what is expected")
	}
	if slices.ContainsFunc(r.Scenarios, Scenario.compared) {
		wants = append(wants, "repeats confirm a gain, and no scenario is worse")
	}
	return evalkit.Gate{
		Name: strings.Join(wants, "; "),
		Check: func(result *report.Report) error {
			_, err := r.decide(result)
			if errors.Is(err, errNoGain) {
				for _, s := range r.standings(result) {
					if why := s.verdict(); why != nil {
						err = fmt.Errorf("%w\n%s: %w", err, s.Name, why)
					}
				}
			}
			return err
		},
		Suspects: func(result *report.Report) []evalkit.Suspect { again, _ := r.decide(result); return again },
	}
}

var errNoGain = errors.New("no gain is confirmed")

// A series is the treatment's lead in each pair of a scenario's trials. It is 0
// for a pair of which a trial is not valid.
type series struct {
	*Scenario
	leads  []int // the table's, then the extra ones
	looked int   // how many of them the verdict rests on so far
}

func (s *series) seen() []int { return s.leads[:s.looked] }

// series leaves out the scenarios that lack a valid trial in an arm. Its error
// names those whose check the treatment failed.
func (r *runner) series(result *report.Report) (all []*series, err error) {
	type arms struct{ baseline, treatment []*report.Trial }
	group := func(trials []report.Trial) map[string]arms {
		byID, treatment := map[string]arms{}, r.treatment().Name
		for i := range trials {
			t := &trials[i]
			a := byID[t.ID]
			switch t.Arm {
			case r.Baseline:
				a.baseline = append(a.baseline, t)
			case treatment:
				a.treatment = append(a.treatment, t)
			}
			byID[t.ID] = a
		}
		return byID
	}
	inTable, extra := group(result.Cases), group(result.Rechecks)
	for i := range r.Scenarios {
		s := &series{Scenario: &r.Scenarios[i]}
		if s.absolute() {
			continue
		}
		own := inTable[s.Name]
		if s.Check != nil && slices.ContainsFunc(own.treatment, func(t *report.Trial) bool { return valid(t) && t.Scores[checkScore] < 1 }) {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.Name, errCheck))
		}
		if !slices.ContainsFunc(own.baseline, valid) || !slices.ContainsFunc(own.treatment, valid) {
			continue
		}
		s.looked = min(len(own.baseline), len(own.treatment))
		for _, a := range []arms{own, extra[s.Name]} {
			for j := range min(len(a.baseline), len(a.treatment)) {
				var lead float64
				if before, after := a.baseline[j], a.treatment[j]; valid(before) && valid(after) {
					lead = after.Scores[s.decider()] - before.Scores[s.decider()]
				}
				s.leads = append(s.leads, int(math.Round(lead)))
			}
		}
		all = append(all, s)
	}
	return all, err
}

// decide returns the default gate's verdict so far, and the trials that could
// change it. It goes through all its steps anew, and stops at the first that
// lacks its trials.
func (r *runner) decide(result *report.Report) ([]evalkit.Suspect, error) {
	if evalkit.Env().Shards > 1 {
		return nil, fmt.Errorf("%w: it waits for the shards to be merged", evalkit.ErrNotJudged)
	}
	all, err := r.series(result)
	if err = errors.Join(err, r.missedBars(result)); err != nil || !slices.ContainsFunc(r.Scenarios, Scenario.compared) {
		return nil, err
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%w: no scenario has a valid trial in both arms", evalkit.ErrNotJudged)
	}
	if err = confirmGain(all); err == nil {
		err = ruleOutLosses(all)
	}
	var again []evalkit.Suspect
	for _, s := range all {
		for range s.looked - len(s.leads) {
			for _, v := range r.variants {
				if v.Arm == r.Baseline || v.Arm == r.treatment().Name {
					again = append(again, evalkit.Suspect{ID: s.Name, Variant: v})
				}
			}
		}
	}
	return again, err
}

func (s Scenario) compared() bool { return !s.absolute() }

// missedBars names the scenarios whose expectations or trigger the treatment does not meet.
func (r *runner) missedBars(result *report.Report) (err error) {
	if !slices.ContainsFunc(r.Scenarios, Scenario.absolute) {
		return nil
	}
	var judged bool
	for _, s := range r.standings(result) {
		if s.absolute() && s.trials > 0 {
			if judged = true; s.verdict() != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", s.Name, s.verdict()))
			}
		}
	}
	if !judged && !slices.ContainsFunc(r.Scenarios, Scenario.compared) {
		return fmt.Errorf("%w: no scenario has a valid trial of the treatment", evalkit.ErrNotJudged)
	}
	return err
}

// extend looks at more pairs of each series, and reports whether they are there.
func extend(some []*series, pairs int) bool {
	for _, s := range some {
		s.looked += pairs
	}
	return !slices.ContainsFunc(some, func(s *series) bool { return s.looked > len(s.leads) })
}

// confirmGain repeats the scenarios in which the arms differ. To choose them by
// whether they differ, and never by who leads, keeps the test honest.
func confirmGain(all []*series) error {
	for look := 1; ; look++ {
		var leads []int
		var differing []*series
		for _, s := range all {
			leads = append(leads, s.seen()...)
			if slices.ContainsFunc(s.seen(), func(lead int) bool { return lead != 0 }) {
				differing = append(differing, s)
			}
		}
		p, enough := stats.GainP(leads), len(leads) >= fewestPairs
		if p <= chance/looks {
			return nil
		}
		err := fmt.Errorf("%w by %d pairs of trials (p = %.2g, want at most %.3f)", errNoGain, len(leads), p, chance/looks)
		if look == looks || enough && p > 0.5 {
			return err
		}
		if differing == nil {
			differing = all
		}
		wins, losses := count(leads)
		// Enough for gains alone to decide, and otherwise half as many again, or twice.
		pairs := max((look*fewestPairs-wins-losses-1)/len(differing)+1, differing[0].looked*look/2, 1)
		if !extend(differing, pairs) {
			return err
		}
	}
}

// ruleOutLosses repeats each scenario for as long as the treatment is behind,
// and has lost most of its pairs.
func ruleOutLosses(all []*series) error {
	level := chance / float64(len(all))
	mostPairs := int(math.Ceil(-math.Log2(level))) + 4
	var open, worse error
	for _, s := range all {
		for {
			_, losses := count(s.seen())
			flipped, sum := make([]int, s.looked), 0
			for i, lead := range s.seen() {
				flipped[i], sum = -lead, sum+lead
			}
			if sum < 0 && stats.GainP(flipped) <= level {
				worse = errors.Join(worse, fmt.Errorf("%s is worse: the treatment lost %d of %d pairs of trials", s.Name, losses, s.looked))
			} else if sum < 0 && 2*losses > s.looked && s.looked < mostPairs {
				if extend([]*series{s}, 1) {
					continue
				}
				open = errors.Join(open, fmt.Errorf("%s may be worse, and lacks the trials to tell", s.Name))
			}
			break
		}
	}
	if worse == nil {
		return open
	}
	for _, s := range all {
		s.looked = 0 // one settles the gate
	}
	return worse
}

func count(leads []int) (wins, losses int) {
	for _, lead := range leads {
		if lead > 0 {
			wins++
		} else if lead < 0 {
			losses++
		}
	}
	return wins, losses
}
