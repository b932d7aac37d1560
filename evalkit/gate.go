package evalkit

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/stats"
)

// A Gate is a condition on a whole report, which the test fails without.
//
// The gates here choose variants by name: an arm, an agent, or "agent/arm".
type Gate struct {
	Name  string
	Check func(*report.Report) error
	// Suspects, if set, is asked after the table has run, and again after each
	// round, for the extra trials that Check needs. Its report has no summaries
	// yet. The trials keep to the budget and go into Report.Rechecks, so Check
	// must cope with fewer than were asked for.
	Suspects func(*report.Report) []Suspect

	variants   []string // the names that it uses
	mistake    string   // what is wrong with its arguments
	treatment  bool     // its variant must have a baseline
	assertion  bool     // it compares nothing
	needsTable bool     // a shard says too little
	rate       float64  // the share of each variant's trials that must pass, if that is its rule
	// againstRun stands for Check and Suspects until the baseline run is known.
	againstRun func(earlier, later *report.Report, shards int) ([]Suspect, error)
	// size says if so many cases are too few, and whether no result could then pass.
	size func(cases int, earlier *report.Report) (hopeless bool, tooFew error)
	idle bool // the baseline run has no such suite
}

// ErrNotJudged is what a gate wraps when the report lacks the trials that it
// needs. That fails a complete run, and in a partial one it excuses no failure.
var ErrNotJudged = errors.New("not judged")

// MinRate wants each named variant, or with no name each variant, to pass at
// least that share of its valid trials.
func MinRate(rate float64, variants ...string) Gate {
	return Gate{
		Name: gateName(fmt.Sprintf("pass rate at least %g%%", 100*rate), variants), variants: variants, rate: rate, needsTable: true,
		mistake: unless(rate >= 0 && rate <= 1, "a rate is a share from 0 to 1"),
		Check: eachSummary(variants, func(s report.Summary) error {
			if s.Rate.Value < rate {
				return fmt.Errorf("%d of %d passed", s.Counts.Pass, s.Counts.Pass+s.Counts.Fail)
			}
			return nil
		}),
	}
}

// AllPass wants every repeat of every case to pass, under each named variant or
// with no name under all.
func AllPass(variants ...string) Gate {
	return Gate{
		Name: gateName("every trial passes", variants), variants: variants, rate: 1, assertion: len(variants) == 0,
		Check: eachSummary(variants, func(s report.Summary) error {
			if s.Counts.Fail > 0 {
				return fmt.Errorf("%d of %d failed", s.Counts.Fail, s.Counts.Pass+s.Counts.Fail)
			}
			return nil
		}),
	}
}

// Better wants the treatment to be shown better than the baseline in a metric:
// "pass", a score's name, "tokens", "cost", "seconds" or "toolCalls".
func Better(treatment, metric string) Gate {
	return Gate{
		Name: fmt.Sprintf("%s is better in %s", treatment, metric), variants: []string{treatment}, treatment: true,
		size: casesFor("", 0),
		Check: eachComparison(treatment, metric, func(_ *report.Report, _ report.Comparison, m report.Metric) error {
			if m.Verdict == stats.Better {
				return nil
			}
			return fmt.Errorf("the verdict is %s", describeMetric(m))
		}),
	}
}

// NotWorse wants the treatment to be shown less than margin worse than the
// baseline, in the metric's own unit: 0.05 is five points of "pass". An
// inconclusive comparison alone does not pass it.
func NotWorse(treatment, metric string, margin float64) Gate {
	return Gate{
		Name: fmt.Sprintf("%s is not worse in %s by %g", treatment, metric, margin), variants: []string{treatment}, treatment: true,
		mistake: unless(margin >= 0, badMargin), size: casesFor(metric, margin),
		Check: eachComparison(treatment, metric, func(r *report.Report, c report.Comparison, m report.Metric) error {
			before, after := r.Paired(metric, c.Baseline, c.Treatment)
			return withinMargin(m, before, after, margin)
		}),
	}
}

// NotWorseThanRun is NotWorse against the run in EVALKIT_BASELINE, for each named
// variant or with no name for each. While that is unset, the suite is judged as
// if this gate were not there.
func NotWorseThanRun(metric string, margin float64, variants ...string) Gate {
	return Gate{
		Name: gateName(fmt.Sprintf("not worse than the baseline run in %s by %g", metric, margin), variants), variants: variants,
		mistake: unless(margin >= 0, badMargin), needsTable: true,
		size: func(cases int, earlier *report.Report) (bool, error) {
			hopeless, tooFew := casesFor(metric, margin)(cases, nil)
			if tooFew == nil || hopeless {
				return hopeless, tooFew
			}
			// A gain over the baseline run may make up for the lack, if there is room for one.
			return !slices.ContainsFunc(earlier.Variants, func(s report.Summary) bool {
				before, _ := report.PairedRuns(metric, s.Variant, earlier, earlier)
				shown, _ := stats.NotWorse(before, slices.Repeat([][]float64{{1}}, len(before)), margin)
				return shown && isChosen(s.Variant, variants)
			}), tooFew
		},
		againstRun: func(earlier, later *report.Report, _ int) ([]Suspect, error) {
			if later.Status != report.Complete || later.Baseline == nil {
				return nil, fmt.Errorf("%w: a comparison needs the whole table", ErrNotJudged)
			}
			var problems []error
			for _, s := range later.Variants {
				if !isChosen(s.Variant, variants) {
					continue
				}
				// A new variant that fails nothing has lost nothing.
				if err := notWorseThanRun(earlier, later, s.Variant, metric, margin); !errors.Is(err, errNothingCompared) || s.Counts.Fail > 0 {
					problems = append(problems, about(s.Variant, err))
				}
			}
			if len(problems) == 0 {
				return nil, errNothingCompared
			}
			return nil, errors.Join(problems...)
		},
	}
}

func notWorseThanRun(earlier, later *report.Report, v report.Variant, metric string, margin float64) error {
	i := slices.IndexFunc(later.Baseline.Variants, func(c report.Comparison) bool { return c.Treatment == v })
	if i < 0 {
		return errNothingCompared
	}
	m, ok := later.Baseline.Variants[i].Metric(metric)
	if !ok || m.Cases == 0 {
		return fmt.Errorf("%w: no case has a value of %s in both runs", ErrNotJudged, metric)
	}
	before, after := report.PairedRuns(metric, v, earlier, later)
	for row := range after {
		if metric == "pass" && len(before[row]) == 0 && slices.Contains(after[row], 0) {
			before[row] = []float64{1} // or to rename a case would hide its loss
		}
	}
	return withinMargin(m, before, after, margin)
}

// casesFor knows how many cases a comparison needs, and a margin of the pass rate.
func casesFor(metric string, margin float64) func(int, *report.Report) (bool, error) {
	needed := float64(stats.MinCases)
	if metric == "pass" && margin < 1 {
		needed = max(needed, math.Ceil(math.Log(0.05)/math.Log1p(-max(margin, 1e-9))))
	}
	return func(cases int, _ *report.Report) (bool, error) {
		switch {
		case float64(cases) >= needed:
			return false, nil
		case needed == stats.MinCases:
			return true, fmt.Errorf("it needs at least %d cases, however often they are repeated, and the table has %d; add cases", stats.MinCases, cases)
		case margin == 0:
			return cases < stats.MinCases, errors.New("with no margin it passes only on a gain; give it one")
		}
		return cases < stats.MinCases, fmt.Errorf("to pass on equal results it needs %.0f cases, however often they are repeated, and the table has %d; add cases, widen the margin, or use NothingBroke", needed, cases)
	}
}

const badMargin = "a margin is the loss that is tolerable, and cannot be negative"

func unless(ok bool, mistake string) string {
	if ok {
		return ""
	}
	return mistake
}

func withinMargin(m report.Metric, before, after [][]float64, margin float64) error {
	if m.LowerIsBetter {
		before, after = after, before
	}
	shown, err := stats.NotWorse(before, after, margin)
	if err == nil && !shown {
		err = fmt.Errorf("a loss of %g is not ruled out; the verdict is %s", margin, describeMetric(m))
	}
	return err
}

func describeMetric(m report.Metric) string {
	text := fmt.Sprintf("%s, with a difference of %+.3g over %d cases", m.Verdict, m.Delta.Value, m.Cases)
	if m.CasesNeeded > 0 {
		text += fmt.Sprintf("; about %d cases would settle it", m.CasesNeeded)
	}
	return text
}

func gateName(rule string, variants []string) string {
	if len(variants) == 0 {
		return rule
	}
	return strings.Join(variants, ", ") + ": " + rule
}

func isNamed(v report.Variant, name string) bool {
	return name == v.Arm || name == v.Agent || name == v.String()
}

// isChosen reports whether any of the names is v's. No names choose all.
func isChosen(v report.Variant, names []string) bool {
	return len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return isNamed(v, name) })
}

func eachSummary(names []string, check func(report.Summary) error) func(*report.Report) error {
	return func(r *report.Report) error {
		var problems []error
		undecided := fmt.Errorf("%w: no trial of that variant ran", ErrNotJudged)
		var unmeasured error
		for _, s := range r.Variants {
			if !isChosen(s.Variant, names) {
				continue
			}
			undecided = nil
			if !s.Rate.Known {
				unmeasured = fmt.Errorf("%w: %q has no valid trial", ErrNotJudged, s.Variant)
			} else if err := check(s); err != nil {
				problems = append(problems, about(s.Variant, err))
			}
		}
		if len(problems) > 0 {
			return errors.Join(problems...)
		}
		return errors.Join(undecided, unmeasured)
	}
}

func eachComparison(treatment, metric string, check func(*report.Report, report.Comparison, report.Metric) error) func(*report.Report) error {
	return func(r *report.Report) error {
		if r.Status != report.Complete {
			return fmt.Errorf("%w: a comparison needs the whole table", ErrNotJudged)
		}
		var problems []error
		var compared bool
		for _, c := range r.Comparisons {
			if !isNamed(c.Treatment, treatment) {
				continue
			}
			compared = true
			err := fmt.Errorf("%s was not measured in both arms", metric)
			if m, ok := c.Metric(metric); ok {
				err = check(r, c, m)
			}
			if err != nil {
				problems = append(problems, about(c.Treatment, err))
			}
		}
		if !compared {
			return fmt.Errorf("%q was compared with nothing; name a treatment, not the baseline", treatment)
		}
		return errors.Join(problems...)
	}
}

func about(v report.Variant, err error) error {
	if err == nil || v.String() == "" {
		return err
	}
	return fmt.Errorf("%s: %w", v, err)
}
