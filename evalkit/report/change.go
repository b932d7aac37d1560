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
	// Metrics have the earlier run as their baseline.
	Metrics []Metric `json:"metrics"`
	// LeftOut lists the cases that have no valid trial in one of the runs.
	LeftOut  []string `json:"leftOut,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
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
	runs := newRuns(earlier, later)
	c := &Change{
		Revision: earlier.RevisionLabel, StartedAt: earlier.StartedAt,
		Fixed: []string{}, Broke: []string{},
		Warnings: differences(earlier, later),
	}
	judgeTime := runs.earlier.judgeTime && runs.later.judgeTime
	c.Metrics, c.LeftOut = runs.later.measure(1, judgeTime, runs.paired)
	for _, id := range runs.earlier.ids {
		if _, ok := runs.later.rows[id]; !ok {
			c.LeftOut = append(c.LeftOut, id)
		}
	}
	runs.each(metricPass, func(row int, v Variant, before, after []float64) {
		name := runs.later.ids[row]
		if len(runs.later.variants) > 1 {
			name += "/" + v.String()
		}
		switch failed, fails := slices.Contains(before, 0), slices.Contains(after, 0); {
		case failed && !fails:
			c.Fixed = append(c.Fixed, name)
		case fails && !failed:
			c.Broke = append(c.Broke, name)
		}
	})
	for _, v := range runs.later.variants {
		if runs.earlier.trials[v] == nil {
			c.Warnings = append(c.Warnings, fmt.Sprintf("the earlier run has no variant %q, so that one is not compared", v.String()))
		}
	}
	return c, nil
}

// PairedRuns returns the values of a [Metric] in two runs, for package stats.
// There is a row for each case of the later run, which holds the mean of each
// variant that both runs measured: variants of a case are not further cases.
func PairedRuns(metric string, earlier, later *Report) (b, t [][]float64) {
	return newRuns(earlier, later).paired(metric)
}

type runs struct{ earlier, later *table }

func newRuns(earlier, later *Report) runs { return runs{newTable(earlier), newTable(later)} }

func (r runs) paired(metric string) (b, t [][]float64) {
	b, t = make([][]float64, len(r.later.ids)), make([][]float64, len(r.later.ids))
	r.each(metric, func(row int, _ Variant, before, after []float64) {
		b[row], t[row] = append(b[row], mean(before)), append(t[row], mean(after))
	})
	return b, t
}

// each visits the cells that both runs measured, by their row in the later one.
func (r runs) each(metric string, visit func(row int, v Variant, before, after []float64)) {
	read := r.later.reader(metric) // for both, so that time means the same in each
	for _, v := range r.later.variants {
		before := r.earlier.compared(metric, read, v)
		for row, after := range r.later.compared(metric, read, v) {
			if old, ok := r.earlier.rows[r.later.ids[row]]; ok && len(before[old]) > 0 && len(after) > 0 {
				visit(row, v, before[old], after)
			}
		}
	}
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
