package report

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Change is what differs between two runs of a suite.
type Change struct {
	// Revision and StartedAt identify the earlier run.
	Revision  string `json:"revision"`
	StartedAt string `json:"startedAt"`
	// Fixed lists the cases that had a failing trial and now only pass, and
	// Broke the reverse. With several variants an entry is "case/agent/arm".
	Fixed []string `json:"fixed"`
	Broke []string `json:"broke"`
	// Variants compares each variant that both runs have with its earlier self.
	Variants []Comparison `json:"variants,omitempty"`
	// Metrics are those of the one variant, or of the one whose pass rate did worst.
	Metrics []Metric `json:"metrics"`
	// LeftOut lists the cases that have no valid trial in one of the runs.
	LeftOut  []string `json:"leftOut,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Earlier holds the earlier run's trials of the cases whose pass rate moved.
	// It is for the page, and is not saved.
	Earlier []Trial `json:"-"`
}

// Metric returns the named metric, as [Comparison.Metric] does.
func (c *Change) Metric(name string) (Metric, bool) {
	if c == nil {
		return Metric{}, false
	}
	return findMetric(c.Metrics, name)
}

// Compare says what changed from one run to a later one. It warns of whatever
// makes them unlike, and refuses to set a scripted model against a real one.
func Compare(earlier, later *Report) (*Change, error) {
	if earlier == nil || later == nil {
		return nil, errors.New("cannot compare with a nil report")
	}
	if a, b := earlier.ModelMode, later.ModelMode; a != b && a != "" && b != "" && (a == "scripted" || b == "scripted") {
		return nil, fmt.Errorf("cannot compare a %s run with a %s one, since a script says nothing about a model: use a baseline made with EVALKIT_MODEL=%s", a, b, b)
	}
	then, now := newTable(Align(earlier, later)), newTable(later)
	c := &Change{
		Revision: earlier.RevisionLabel, StartedAt: earlier.StartedAt,
		Fixed: []string{}, Broke: []string{},
		Warnings: differences(earlier, later),
	}
	compared := map[string]bool{}
	for _, v := range now.variants {
		if then.trials[v] == nil {
			c.Warnings = append(c.Warnings, fmt.Sprintf("the earlier run has no variant %q, so that one is not compared", v.String()))
			continue
		}
		paired := func(metric string) (b, t [][]float64) { return now.since(then, metric, v) }
		one := Comparison{Baseline: v, Treatment: v, Treatments: 1}
		one.Metrics, one.LeftOut = now.measure(1, then.judgeTime && now.judgeTime, paired)
		c.Variants = append(c.Variants, one)
		if c.Metrics == nil || one.Metrics[0].Delta.Value < c.Metrics[0].Delta.Value {
			c.Metrics = one.Metrics
		}
		before, after := paired(metricPass)
		for _, t := range then.trials[v] {
			if row, ok := now.rows[t.ID]; ok && len(before[row]) > 0 && len(after[row]) > 0 && mean(before[row]) != mean(after[row]) {
				c.Earlier = append(c.Earlier, *t.Trial)
			}
		}
		for row, name := range now.ids {
			if len(before[row]) == 0 || len(after[row]) == 0 {
				continue
			}
			if compared[name] = true; len(now.variants) > 1 {
				name += "/" + v.String()
			}
			switch failed, fails := slices.Contains(before[row], 0), slices.Contains(after[row], 0); {
			case failed && !fails:
				c.Fixed = append(c.Fixed, name)
			case fails && !failed:
				c.Broke = append(c.Broke, name)
			}
		}
	}
	if c.Metrics == nil {
		c.Metrics = []Metric{{Name: metricPass, Verdict: NotJudged}}
	}
	for _, id := range slices.Concat(now.ids, then.ids) {
		if !compared[id] {
			c.LeftOut, compared[id] = append(c.LeftOut, id), true
		}
	}
	return c, nil
}

// PairedRuns returns a variant's values of a [Metric] in two runs, for package
// stats. There is a row for each case of the later run.
func PairedRuns(metric string, v Variant, earlier, later *Report) (b, t [][]float64) {
	return newTable(later).since(newTable(Align(earlier, later)), metric, v)
}

func (tab *table) since(earlier *table, metric string, v Variant) (b, t [][]float64) {
	read := tab.reader(metric) // for both, so that time means the same in each
	before := earlier.compared(metric, read, v)
	b = make([][]float64, len(tab.ids))
	for row, id := range tab.ids {
		if old, ok := earlier.rows[id]; ok {
			b[row] = before[old]
		}
	}
	return b, tab.compared(metric, read, v)
}

func differences(earlier, later *Report) []string {
	var warnings []string
	check := func(what, a, b string) {
		if a != b {
			warnings = append(warnings, fmt.Sprintf("the %s differs: it was %q and is now %q", what, a, b))
		}
	}
	check("suite", earlier.SuiteID, later.SuiteID)
	check("suite hash", earlier.SuiteSHA256, later.SuiteSHA256)
	check("execution mode", earlier.ExecutionMode, later.ExecutionMode)
	check("model mode", earlier.ModelMode, later.ModelMode)
	check("sandbox", earlier.Sandbox, later.Sandbox)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(earlier.Environment)), maps.Keys(later.Environment))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if strings.HasSuffix(strings.ToLower(key), "model") {
			check(key, earlier.Environment[key], later.Environment[key])
		}
	}
	if earlier.Status == Partial || earlier.Status == Interrupted {
		warnings = append(warnings, fmt.Sprintf("the earlier run is %s", earlier.Status))
	}
	return warnings
}
