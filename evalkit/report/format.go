package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agenteval/agenteval/evalkit/stats"
)

// This file puts a report into words, so that every rendering says the same.
// Nothing here is escaped yet.

const (
	unknown  = "not measured"
	maxNames = 20 // in a list within a sentence
)

// notices returns what a reader must know before looking at any number.
func (r *Report) notices() []string {
	var out []string
	switch r.ModelMode {
	case "scripted":
		out = append(out, "The model was scripted. This run tests the wiring and says nothing about any model's ability.")
	case "recorded":
		out = append(out, "The model's replies were recorded earlier. No live model ran.")
	}
	if r.Status == Partial || r.Status == Interrupted {
		out = append(out, fmt.Sprintf("This run is %s: %s.", r.Status, strings.TrimSuffix(cmp.Or(r.StatusReason, "not every trial ran"), ".")))
	}
	if r.Sandbox == "process" {
		out = append(out, "Trials ran in the process sandbox, not in containers.")
	}
	return slices.Concat(out, r.savings(), r.rechecksNotice(), r.Warnings)
}

func (r *Report) headline() string {
	s := r.Counts.describe()
	if r.OnlineModelCalls > 0 {
		s += fmt.Sprintf("; %s, cost %s", plural(r.OnlineModelCalls, "live model call"), formatValue(metricCost, r.OnlineCost))
	}
	return s
}

func (c Counts) describe() string {
	s := fmt.Sprintf("%d of %d passed", c.Pass, c.valid())
	if c.valid() == 0 {
		s = "pass rate " + unknown
	}
	if c.Invalid > 0 {
		s += fmt.Sprintf(", %d invalid", c.Invalid)
	}
	if c.Error > 0 {
		s += ", " + plural(c.Error, "error")
	}
	return s
}

func (v Variant) label() string { return cmp.Or(v.String(), "all") }

// A grid is a table of text whose first row is its heading.
type grid [][]string

// variantGrid leaves out the columns that no variant measured, except cost
// where tokens were spent.
func (r *Report) variantGrid() grid {
	g := make(grid, len(r.Variants)+1)
	column := func(title string, always bool, cell func(*Summary) string) {
		cells := []string{title}
		for i := range r.Variants {
			text := cell(&r.Variants[i])
			always = always || text != unknown && text != "0"
			cells = append(cells, text)
		}
		for i := 0; always && i < len(g); i++ {
			g[i] = append(g[i], cells[i])
		}
	}
	total := func(metric string, always bool, get func(*Summary) Measure) {
		always = always || slices.ContainsFunc(r.Variants, func(s Summary) bool { return get(&s).Known })
		column(metricTitle(metric), always, func(s *Summary) string {
			if slices.Contains(s.Incomplete, metric) {
				return "≥ " + formatValue(metric, get(s))
			}
			return formatValue(metric, get(s))
		})
	}
	column("variant", true, func(s *Summary) string { return s.label() })
	column("passed", true, func(s *Summary) string { return fmt.Sprintf("%d/%d", s.Counts.Pass, s.Counts.valid()) })
	column("rate (95% interval)", true, (*Summary).rateText)
	column("invalid", false, func(s *Summary) string { return strconv.Itoa(s.Counts.Invalid) })
	column("errors", false, func(s *Summary) string { return strconv.Itoa(s.Counts.Error) })
	column("limits reached", false, (*Summary).limitsText)
	column("trials that loaded a skill", false, (*Summary).skillsText)
	column("pass@k, pass^k", false, func(s *Summary) string {
		if s.K == 0 {
			return unknown
		}
		return fmt.Sprintf("%s, %s (k=%d)", percent(s.PassAtK), percent(s.PassAllK), s.K)
	})
	var scores []string
	for _, s := range r.Variants {
		for name := range s.Scores {
			scores = append(scores, name)
		}
	}
	slices.Sort(scores)
	for _, name := range slices.Compact(scores) {
		column(name, true, func(s *Summary) string {
			v, ok := s.Scores[name]
			return formatValue("", Measure{v, ok})
		})
	}
	spent := slices.ContainsFunc(r.Variants, func(s Summary) bool { return s.Tokens.Known })
	total(metricTokens, false, func(s *Summary) Measure { return s.Tokens })
	total(metricCost, spent, func(s *Summary) Measure { return s.Cost })
	total(metricSeconds, false, func(s *Summary) Measure { return s.Seconds })
	total(metricToolCalls, false, func(s *Summary) Measure { return s.ToolCalls })
	total(metricMCPCalls, false, func(s *Summary) Measure { return s.MCPCalls })
	if slices.ContainsFunc(r.Variants, func(s Summary) bool { return s.FailedMCPCalls.Value > 0 }) {
		total(metricMCPFailed, true, func(s *Summary) Measure { return s.FailedMCPCalls })
	}
	return g
}

func (s *Summary) limitsText() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s.Limits)) {
		parts = append(parts, fmt.Sprintf("%s: %d", name, s.Limits[name]))
	}
	return cmp.Or(strings.Join(parts, ", "), "0")
}

func (s *Summary) rateText() string {
	if !s.Rate.Known {
		return unknown
	}
	return fmt.Sprintf("%s (%s to %s)", percent(s.Rate), percent(s.Low), percent(s.High))
}

// A finding is a Comparison or a Change, in words.
type finding struct {
	Treatment  string   `json:"treatment"`
	Baseline   string   `json:"baseline"`
	AcrossRuns bool     `json:"acrossRuns"`
	Verdict    string   `json:"verdict"` // on the pass rate
	Grid       grid     `json:"grid"`
	Notes      []string `json:"notes"`
	Metrics    []Metric `json:"metrics"` // one for each row of Grid
}

func (r *Report) findings() []finding {
	var out []finding
	for _, c := range r.Comparisons {
		f := newFinding(c.Treatment.label(), c.Baseline.label(), c.Metrics, c.LeftOut)
		if c.Requests != nil {
			f.Notes = append(c.Requests.Describe(), f.Notes...)
		}
		if c.Treatments > 1 {
			f.Notes = append(f.Notes, fmt.Sprintf("Corrected for %d treatments that share this baseline.", c.Treatments))
		}
		out = append(out, f)
	}
	if c := r.Baseline; c != nil {
		for i := 0; len(c.Variants) > 1 && i < len(c.Variants); i++ {
			v := c.Variants[i]
			out = append(out, newFinding(v.Treatment.label()+" in this run", "the baseline run", v.Metrics, v.LeftOut))
			out[len(out)-1].AcrossRuns = true
		}
		if len(c.Variants) <= 1 {
			out = append(out, newFinding("this run", "the baseline run", c.Metrics, c.LeftOut))
		}
		f := &out[len(out)-1]
		f.AcrossRuns = true
		f.Notes = append(f.Notes, listNames("Fixed", c.Fixed), listNames("Broke", c.Broke))
		if c.StartedAt != "" {
			f.Notes = append(f.Notes, fmt.Sprintf("The baseline ran at %s, on revision %s.", c.StartedAt, c.Revision))
		}
		for _, w := range c.Warnings {
			f.Notes = append(f.Notes, "Warning: "+w)
		}
	}
	return out
}

func (f finding) title() string {
	return f.Treatment + " against " + f.Baseline + ": " + words(f.Verdict)
}

func newFinding(treatment, baseline string, metrics []Metric, leftOut []string) finding {
	f := finding{Treatment: treatment, Baseline: baseline, Metrics: metrics}
	f.Grid = grid{{"per trial", "baseline", "treatment", "difference", "95% interval", "p", "verdict"}}
	for _, m := range metrics {
		p := unknown
		if m.P.Known {
			p = strconv.FormatFloat(m.P.Value, 'f', 3, 64)
			if m.P.Value < 0.001 {
				p = "< 0.001"
			}
		}
		f.Grid = append(f.Grid, []string{
			metricTitle(m.Name), formatValue(m.Name, m.Baseline), formatValue(m.Name, m.Treatment),
			formatDelta(m.Name, m.Delta), m.interval(), p, words(m.Verdict),
		})
		if m.Name == metricPass {
			f.Verdict = m.Verdict
			f.Notes = append(f.Notes, m.advice())
		}
	}
	if len(leftOut) > 0 {
		f.Notes = append(f.Notes, listNames("Left out, with no valid trial on one side", leftOut))
	}
	return f
}

func (m Metric) interval() string {
	if !m.Low.Known || !m.High.Known {
		return unknown
	}
	return formatDelta(m.Name, m.Low) + " to " + formatDelta(m.Name, m.High)
}

func (m Metric) advice() string {
	s := plural(m.Cases, "case") + " compared."
	switch {
	case m.Verdict != stats.Inconclusive:
	case m.CasesNeeded > 0:
		s += fmt.Sprintf(" About %s would settle a difference in pass rate of this size.", number(float64(m.CasesNeeded)))
	case m.Cases < stats.MinCases:
		s += fmt.Sprintf(" A verdict needs at least %d.", stats.MinCases)
	default:
		s += " They show no difference in pass rate, which does not prove that there is none."
	}
	return s
}

func listNames(title string, names []string) string {
	if len(names) == 0 {
		return title + ": none"
	}
	s := fmt.Sprintf("%s (%d): %s", title, len(names), strings.Join(names[:min(len(names), maxNames)], ", "))
	if len(names) > maxNames {
		s += fmt.Sprintf(" and %d more", len(names)-maxNames)
	}
	return s
}

func (g Gate) describe() string {
	s := fmt.Sprintf("Gate %s: %s", g.Name, words(g.Verdict))
	if g.Reason != "" {
		s += " (" + g.Reason + ")"
	}
	return s
}

// provenance returns pairs of a name and its value.
func (r *Report) provenance() grid {
	g := grid{{"field", "value"}}
	add := func(name, value string) {
		if value != "" {
			g = append(g, []string{name, value})
		}
	}
	addAll := func(prefix string, values map[string]string) {
		start := len(g)
		for name, value := range values {
			add(prefix+name, value)
		}
		slices.SortFunc(g[start:], slices.Compare)
	}
	revision := r.RevisionLabel
	if r.Dirty != nil && *r.Dirty {
		revision += " (with uncommitted changes)"
	}
	add("status", string(r.Status))
	add("started", r.StartedAt)
	add("took", formatValue(metricSeconds, Measured(r.Seconds)))
	add("revision", revision)
	add("execution mode", r.ExecutionMode)
	add("sandbox", r.Sandbox)
	add("model mode", r.ModelMode)
	add("mocked", strings.Join(r.MockedBoundaries, ", "))
	add("live model calls", strconv.Itoa(r.OnlineModelCalls))
	add("live cost", formatValue(metricCost, r.OnlineCost))
	addAll("", r.Environment)
	add("suite SHA-256", r.SuiteSHA256)
	add("results SHA-256", r.ResultsSHA256)
	add("binary SHA-256", r.BinarySHA256)
	addAll("code SHA-256 of ", r.ExecutedCodeSHA256)
	return g
}

func metricTitle(metric string) string {
	switch metric {
	case metricPass:
		return "pass rate"
	case metricSeconds:
		return "time"
	case metricToolCalls:
		return "tool calls"
	case metricMCPCalls:
		return "MCP calls"
	case metricMCPFailed:
		return "failed MCP calls"
	}
	return metric
}

func words(verdict string) string { return strings.ReplaceAll(verdict, "_", " ") }
