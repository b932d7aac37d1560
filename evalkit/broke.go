package evalkit

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/stats"
)

// NothingBroke wants no case that passed in the run in EVALKIT_BASELINE to have
// stopped passing, and no more trials to be lost than chance explains, under each
// named variant or with no name under all. A case that no longer passes is run
// again until it does, or until bad luck is ruled out. One that fails and was
// not in that run fails the gate. While EVALKIT_BASELINE is unset, the suite is
// judged as if this gate were not there.
func NothingBroke(variants ...string) Gate {
	return Gate{
		Name: gateName("nothing broke since the baseline run", variants), variants: variants,
		againstRun: func(earlier, later *report.Report, shards int) ([]Suspect, error) {
			// Each shard has two ways to raise a false alarm.
			return findBreaks(pairRuns(earlier, later, variants), 0.05/2/float64(shards))
		},
	}
}

// A course is how one case has done under one variant, in two runs.
type course struct {
	Suspect
	before, now []int         // the table's valid trials: 1 for a pass
	earlier     report.Counts // with that run's extra trials
	extra       report.Counts
}

func pairRuns(earlier, later *report.Report, variants []string) []*course {
	var all []*course
	byPlace := map[Suspect]*course{}
	for i := range later.Cases {
		t := &later.Cases[i]
		if place := (Suspect{t.ID, t.Variant}); byPlace[place] == nil && isChosen(t.Variant, variants) {
			byPlace[place] = &course{Suspect: place}
			all = append(all, byPlace[place])
		}
	}
	each := func(trials []report.Trial, visit func(c *course, pass, fail int)) {
		for i := range trials {
			switch c := byPlace[Suspect{trials[i].ID, trials[i].Variant}]; {
			case c == nil:
			case trials[i].Outcome == report.Pass:
				visit(c, 1, 0)
			case trials[i].Outcome == report.Fail:
				visit(c, 0, 1)
			default:
				visit(c, 0, 0)
			}
		}
	}
	count := func(c *report.Counts, pass, fail int) {
		c.Pass, c.Fail, c.Error = c.Pass+pass, c.Fail+fail, c.Error+1-pass-fail
	}
	earlier = report.Align(earlier, later)
	each(earlier.Cases, func(c *course, pass, fail int) {
		if count(&c.earlier, pass, fail); pass+fail > 0 {
			c.before = append(c.before, pass)
		}
	})
	each(earlier.Rechecks, func(c *course, pass, fail int) { count(&c.earlier, pass, fail) })
	each(later.Cases, func(c *course, pass, fail int) {
		if pass+fail > 0 {
			c.now = append(c.now, pass)
		}
	})
	each(later.Rechecks, func(c *course, pass, fail int) { count(&c.extra, pass, fail) })
	return all
}

// findBreaks returns the gate's verdict so far, and the trials that could change it.
func findBreaks(all []*course, level float64) ([]Suspect, error) {
	var unpaired, suspects, fell []*course
	var variants []report.Variant
	losses := map[report.Variant][]int{}
	for _, c := range all {
		if c.earlier.Pass+c.earlier.Fail == 0 {
			if slices.Contains(c.now, 0) {
				unpaired = append(unpaired, c)
			}
			continue
		}
		if !slices.Contains(variants, c.Variant) {
			variants = append(variants, c.Variant)
		}
		for i := range min(len(c.before), len(c.now)) {
			losses[c.Variant] = append(losses[c.Variant], c.before[i]-c.now[i])
		}
		if c.earlier.Pass > 0 && !slices.Contains(c.now, 1) {
			suspects = append(suspects, c)
		}
		if c.earlier.Pass > 0 && slices.Contains(c.now, 0) {
			fell = append(fell, c)
		}
	}
	if len(unpaired) > 0 {
		return nil, fmt.Errorf("%d failed with no counterpart in the baseline run: %s; name a whole run of these cases and variants", len(unpaired), list(unpaired))
	}
	if len(variants) == 0 {
		return nil, errNothingCompared
	}
	for _, v := range variants {
		if p := stats.GainP(losses[v]); p <= level/float64(len(variants)) {
			fell = slices.DeleteFunc(fell, func(c *course) bool { return c.Variant != v })
			return nil, about(v, fmt.Errorf("more trials were lost than chance explains (p = %.2g), and %d broke: %s", p, len(fell), list(fell)))
		}
	}
	return pursue(suspects, level/float64(len(suspects)))
}

var errNothingCompared = fmt.Errorf("%w: no case has a counterpart in the baseline run", ErrNotJudged)

// failsToConfirm is how many extra fails in a row are rarer than level, for a
// case that passes half as often as the baseline run suggests.
func (c *course) failsToConfirm(level float64) int {
	rate := max(float64(c.earlier.Pass)/float64(c.earlier.Pass+c.earlier.Fail+1)/2, 1.0/8)
	return int(math.Ceil(math.Log(level) / math.Log1p(-rate)))
}

// pursue clears a suspect at its first pass. One break settles the gate, so
// after two tries each they are followed up one by one.
func pursue(suspects []*course, level float64) (again []Suspect, err error) {
	suspects = slices.DeleteFunc(suspects, func(c *course) bool { return c.extra.Pass > 0 })
	for i, c := range suspects {
		if c.extra.Fail < c.failsToConfirm(level) {
			continue
		}
		err = fmt.Errorf("1 broke: %s, which failed %d extra trials too", c, c.extra.Fail)
		if others := slices.Delete(suspects, i, i+1); len(others) > 0 {
			err = fmt.Errorf("%w; %d more have not passed again: %s", err, len(others), list(others))
		}
		return nil, err
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	err = fmt.Errorf("%d passed before, and no extra trial has cleared them: %s", len(suspects), list(suspects))
	if slices.ContainsFunc(suspects, func(c *course) bool { return c.extra.Error >= 3 }) {
		return nil, err
	}
	for _, c := range suspects {
		if c.extra.Fail < 2 {
			again = append(again, c.Suspect)
		}
	}
	if c := suspects[0]; again == nil {
		again = slices.Repeat([]Suspect{c.Suspect}, min(c.extra.Fail, c.failsToConfirm(level)-c.extra.Fail))
	}
	return again, err
}

func list(courses []*course) string {
	names := make([]string, len(courses))
	for i, c := range courses {
		names[i] = c.String()
	}
	return excerpt(strings.Join(names, ", "), 500)
}

func (c *course) String() string { return strings.TrimSuffix(c.ID+"/"+c.Variant.String(), "/") }
