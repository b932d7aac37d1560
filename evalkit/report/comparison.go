package report

import (
	"slices"

	"github.com/agenteval/agenteval/evalkit/stats"
)

// A Comparison sets one variant against its baseline, case by case.
type Comparison struct {
	Baseline  Variant `json:"baseline"`
	Treatment Variant `json:"treatment"`
	// Treatments is how many share this baseline. Verdicts, intervals and
	// p-values are corrected for that.
	Treatments int      `json:"treatments"`
	Metrics    []Metric `json:"metrics"`
	// LeftOut lists the cases that have no valid trial on one side.
	LeftOut []string `json:"leftOut,omitempty"`
	// Requests is set where two arms of one agent are compared.
	Requests *Requests `json:"requests,omitempty"`
}

// NotJudged is the verdict on a metric that was not tested: no case was valid
// on both sides, or the time was the harness's rather than the subject's.
const NotJudged = "not_judged"

// A Metric is the paired difference in one quantity, per trial.
type Metric struct {
	// Name is "pass", a score's name, "tokens", "cost", "seconds" or "toolCalls".
	// A score that has one of those names is prefixed with "scores.".
	Name          string `json:"name"`
	LowerIsBetter bool   `json:"lowerIsBetter,omitempty"`
	// Verdict is "better", "worse", "inconclusive", Same or NotJudged.
	Verdict string `json:"verdict"`

	Baseline  Measure `json:"baseline"` // means over the cases compared
	Treatment Measure `json:"treatment"`
	Delta     Measure `json:"delta"` // treatment minus baseline
	Low       Measure `json:"low"`   // 95% interval of Delta
	High      Measure `json:"high"`
	P         Measure `json:"p"`

	Cases int `json:"cases"`
	// CasesNeeded is roughly how many would settle an inconclusive verdict.
	CasesNeeded int `json:"casesNeeded,omitempty"`
}

// Metric returns the named metric. "pass" is always there, and the others are
// if both sides measured them.
func (c Comparison) Metric(name string) (Metric, bool) { return findMetric(c.Metrics, name) }

func findMetric(metrics []Metric, name string) (Metric, bool) {
	i := slices.IndexFunc(metrics, func(m Metric) bool { return m.Name == name })
	if i < 0 {
		return Metric{}, false
	}
	return metrics[i], true
}

// Paired returns the values of a [Metric] under two variants, as [case][repeat]
// for package stats. They are as measured, also where lower is better.
func (r *Report) Paired(metric string, baseline, treatment Variant) (b, t [][]float64) {
	return newTable(r).paired(metric, baseline, treatment)
}

func (tab *table) paired(metric string, baseline, treatment Variant) (b, t [][]float64) {
	read := tab.reader(metric)
	return tab.compared(metric, read, baseline), tab.compared(metric, read, treatment)
}

func (tab *table) comparisons(baseline string) []Comparison {
	if len(tab.variants) < 2 {
		return nil
	}
	first := tab.variants[0]
	if baseline == "" {
		baseline = first.Arm
	}
	oneArm := !slices.ContainsFunc(tab.variants, func(v Variant) bool { return v.Arm != first.Arm })

	var all []Comparison
	sharing := map[Variant]int{}
	for _, v := range tab.variants {
		base := Variant{Agent: v.Agent, Arm: baseline}
		if oneArm {
			base = first
		}
		if base != v && tab.trials[base] != nil {
			all = append(all, Comparison{Baseline: base, Treatment: v})
			sharing[base]++
		}
	}
	for i := range all {
		c := &all[i]
		c.Treatments = sharing[c.Baseline]
		c.Metrics, c.LeftOut = tab.measure(c.Treatments, tab.judgeTime, func(metric string) (b, t [][]float64) {
			return tab.paired(metric, c.Baseline, c.Treatment)
		})
	}
	return all
}

// measure compares every metric, given values that have a row for each of tab's cases.
func (tab *table) measure(treatments int, judgeTime bool, paired func(metric string) (b, t [][]float64)) (metrics []Metric, leftOut []string) {
	for _, name := range tab.metrics() {
		b, t := paired(name)
		m := tab.newMetric(name, b, t, treatments, judgeTime || name != metricSeconds)
		if m.Cases > 0 || name == metricPass {
			metrics = append(metrics, m)
		}
		if name != metricPass {
			continue
		}
		for row, id := range tab.ids {
			if len(b[row]) == 0 || len(t[row]) == 0 {
				leftOut = append(leftOut, id)
			}
		}
	}
	return metrics, leftOut
}

func (tab *table) newMetric(name string, b, t [][]float64, treatments int, judge bool) Metric {
	m := Metric{Name: name, LowerIsBetter: slices.Contains(expenses, name), Verdict: NotJudged}
	c, err := tab.test(name, b, t, treatments)
	if err != nil {
		return m
	}
	m.Cases = c.Cases
	m.Baseline, m.Treatment, m.Delta = Measured(c.Baseline), Measured(c.Treatment), Measured(c.Delta)
	if !judge {
		return m
	}
	m.Verdict, m.P, m.CasesNeeded = c.Verdict, Measured(c.P), c.CasesNeeded
	if c.HasInterval {
		m.Low, m.High = Measured(c.Low), Measured(c.High)
	}
	switch {
	case m.LowerIsBetter && c.Verdict == stats.Better:
		m.Verdict = stats.Worse
	case m.LowerIsBetter && c.Verdict == stats.Worse:
		m.Verdict = stats.Better
	}
	return m
}
