package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agenteval/agenteval/evalkit/stats"
)

// A finding is a Comparison or a Change, in words.
type finding struct {
	Treatment  string   `json:"treatment"`
	Baseline   string   `json:"baseline"`
	AcrossRuns bool     `json:"acrossRuns"`
	Verdict    string   `json:"verdict"` // on the leading metric
	Lead       int      `json:"lead"`    // which of Metrics that is
	Grid       grid     `json:"grid"`
	Notes      []string `json:"notes"`
	Metrics    []Metric `json:"metrics"` // one for each row of Grid
	// Worse and Better list the cases that moved, by ID.
	Worse  moved `json:"worse"`
	Better moved `json:"better"`
	// Columns are the page's for the baseline, unless that is a run, and the treatment.
	Columns  []int     `json:"columns"`
	Requests *Requests `json:"requests"`
	Proof    string    `json:"proof"` // Requests in brief

	variants []Variant
}

type moved struct {
	Title string   `json:"title"`
	IDs   []string `json:"ids"`
}

func (r *Report) findings() []finding {
	var out []finding
	var tab *table
	if len(r.Comparisons) > 0 {
		tab = newTable(r)
	}
	for _, c := range r.Comparisons {
		worse, better := tab.moves(c, r.Legend.Score)
		f := r.newFinding(c, moved{"Worse", worse}, moved{"Better", better})
		f.Treatment, f.Baseline, f.variants = c.Treatment.label(), c.Baseline.label(), []Variant{c.Baseline, c.Treatment}
		if f.Requests = c.Requests; c.Requests != nil {
			f.Proof = c.Requests.Describe()[0]
		}
		if c.Treatments > 1 {
			f.Notes = append(f.Notes, fmt.Sprintf("Corrected for %d treatments that share this baseline.", c.Treatments))
		}
		out = append(out, f)
	}
	if r.Baseline != nil {
		out = append(out, r.changes()...)
	}
	return out
}

// moves lists the cases in which the treatment did worse, and better: by the
// score where both sides have it, and else by the pass rate.
func (tab *table) moves(c Comparison, score string) (worse, better []string) {
	before, after := tab.paired(metricPass, c.Baseline, c.Treatment)
	scoredBefore, scoredAfter := tab.paired(scorePrefix+score, c.Baseline, c.Treatment)
	for row, id := range tab.ids {
		b, t := before[row], after[row]
		if len(scoredBefore[row]) > 0 && len(scoredAfter[row]) > 0 && mean(scoredBefore[row]) != mean(scoredAfter[row]) {
			b, t = scoredBefore[row], scoredAfter[row]
		}
		if delta := mean(t) - mean(b); delta < 0 { // NaN, where a side has no valid trial, is neither
			worse = append(worse, id)
		} else if delta > 0 {
			better = append(better, id)
		}
	}
	return worse, better
}

// changes has a finding for each variant that the baseline run has too.
func (r *Report) changes() (out []finding) {
	c := r.Baseline
	compared := c.Variants
	if len(compared) == 0 { // as in the reports of earlier releases
		compared = []Comparison{{Metrics: c.Metrics}}
	}
	for _, v := range compared {
		own := func(names []string) (ids []string) {
			for _, name := range names {
				if len(r.Variants) < 2 || len(c.Variants) == 0 {
					ids = append(ids, name)
				} else if id, ok := strings.CutSuffix(name, "/"+v.Treatment.String()); ok {
					ids = append(ids, id)
				}
			}
			return ids
		}
		if len(compared) == 1 {
			v.LeftOut = c.LeftOut
		}
		f := r.newFinding(v, moved{"Broke", own(c.Broke)}, moved{"Fixed", own(c.Fixed)})
		f.Treatment, f.Baseline, f.AcrossRuns = "this run", "the baseline run", true
		if len(c.Variants) > 0 {
			if f.variants = []Variant{v.Treatment}; len(r.Variants) > 1 {
				f.Treatment = v.Treatment.label()
			}
		}
		out = append(out, f)
	}
	f := &out[len(out)-1]
	if c.StartedAt != "" {
		f.Notes = append(f.Notes, fmt.Sprintf("The baseline ran at %s, on revision %s.", c.StartedAt, c.Revision))
	}
	for _, w := range c.Warnings {
		f.Notes = append(f.Notes, "Warning: "+w)
	}
	return out
}

func (f finding) title() string {
	s := f.Treatment + " against " + f.Baseline + ": " + words(f.Verdict)
	if f.Lead > 0 {
		s += " in " + f.Metrics[f.Lead].Name
	}
	return s
}

// sentences is what a rendering in text puts below the grid.
func (f finding) sentences() (out []string) {
	if f.AcrossRuns || len(f.Worse.IDs)+len(f.Better.IDs) > 0 {
		out = append(out, listNames(f.Worse.Title, f.Worse.IDs), listNames(f.Better.Title, f.Better.IDs))
	}
	if f.Requests != nil {
		out = append(out, f.Requests.Describe()...)
	}
	return append(out, f.Notes...)
}

func (r *Report) newFinding(c Comparison, worse, better moved) finding {
	f := finding{Metrics: c.Metrics, Worse: worse, Better: better}
	f.Grid = grid{{"mean per trial", "cases", "baseline", "treatment", "difference", "95% interval", "p", "verdict"}}
	for _, m := range c.Metrics {
		p := unknown
		if m.P.Known {
			p = strconv.FormatFloat(m.P.Value, 'f', 3, 64)
			if m.P.Value < 0.001 {
				p = "< 0.001"
			}
		}
		f.Grid = append(f.Grid, []string{
			metricTitle(m.Name), strconv.Itoa(m.Cases), formatValue(m.Name, m.Baseline), formatValue(m.Name, m.Treatment),
			formatDelta(m.Name, m.Delta), m.interval(), p, words(m.Verdict),
		})
	}
	if len(c.Metrics) > 0 {
		f.Lead = max(0, slices.IndexFunc(c.Metrics, func(m Metric) bool { return m.Name == r.Legend.Score }))
		lead := c.Metrics[f.Lead]
		f.Verdict, f.Notes = lead.Verdict, []string{lead.advice(len(worse.IDs) > 0 && len(better.IDs) > 0)}
	}
	if len(c.LeftOut) > 0 {
		f.Notes = append(f.Notes, listNames("Left out, with no valid trial on one side", c.LeftOut))
	}
	return f
}

func (m Metric) interval() string {
	if !m.Low.Known || !m.High.Known {
		return unknown
	}
	return formatDelta(m.Name, m.Low) + " to " + formatDelta(m.Name, m.High)
}

func (m Metric) advice(movedBothWays bool) string {
	s, metric := plural(m.Cases, "case")+" compared.", metricTitle(m.Name)
	switch {
	case m.Verdict != stats.Inconclusive:
	case m.CasesNeeded > 0:
		s += fmt.Sprintf(" About %s would settle a difference in %s of this size.", number(float64(m.CasesNeeded)), metric)
	case m.Cases < stats.MinCases:
		s += fmt.Sprintf(" A verdict needs at least %d.", stats.MinCases)
	case movedBothWays:
		s += fmt.Sprintf(" Their gains and losses in %s cancel out.", metric)
	default:
		s += fmt.Sprintf(" They show no difference in %s, which does not prove that there is none.", metric)
	}
	return s
}
