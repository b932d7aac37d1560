package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit/stats"
)

const (
	metricPass      = "pass"
	metricTokens    = "tokens"
	metricCost      = "cost"
	metricSeconds   = "seconds"
	metricToolCalls = "toolCalls"
	metricMCPCalls  = "mcpCalls" // totalled, but neither more nor fewer is better
	metricMCPFailed = "failedMcpCalls"

	// scorePrefix sets apart a score that is named like one of the above.
	scorePrefix = "scores."
)

// expenses are the metrics for which lower is better.
var expenses = []string{metricTokens, metricCost, metricSeconds, metricToolCalls}

// A table indexes a report's trials by case and variant, in order of appearance.
type table struct {
	ids      []string
	rows     map[string]int // by case ID
	variants []Variant
	trials   map[Variant][]placed
	scores   []string           // sorted
	lowest   map[string]float64 // by score

	agentTime bool // time means the agent's own, not the whole trial's
	judgeTime bool // time says something about the subject, not about the harness

	test     test
	interval func(rate, n float64) (low, high float64)
}

type placed struct {
	*Trial
	row int
}

func newTable(r *Report) *table {
	tab := &table{rows: make(map[string]int, len(r.Cases)), trials: map[Variant][]placed{}, test: ordinaryTest, interval: stats.Wilson}
	tab.ids = make([]string, 0, len(r.Cases))
	tab.lowest = map[string]float64{}
	for i := range r.Cases {
		t := &r.Cases[i]
		row, ok := tab.rows[t.ID]
		if !ok {
			row = len(tab.ids)
			tab.rows[t.ID] = row
			tab.ids = append(tab.ids, t.ID)
		}
		column := tab.trials[t.Variant]
		if column == nil {
			tab.variants = append(tab.variants, t.Variant)
		}
		if len(column) == cap(column) {
			column = slices.Grow(column, len(column)) // append alone grows large slices slowly
		}
		tab.trials[t.Variant] = append(column, placed{t, row})
		for name, score := range t.Scores {
			if strings.HasPrefix(name, "#") { // of this case alone
				continue
			}
			if lowest, ok := tab.lowest[name]; !ok || score < lowest {
				tab.lowest[name] = score
			}
		}
		tab.agentTime = tab.agentTime || t.Detail != nil && t.Detail.AgentSeconds.Known
	}
	tab.scores = slices.Sorted(maps.Keys(tab.lowest))
	tab.judgeTime = r.online() || r.ModelMode == "" && tab.agentTime
	return tab
}

func (t *Trial) valid() bool { return t.Outcome == Pass || t.Outcome == Fail }

// limit names the limit that a valid trial ran into, if any.
func (t *Trial) limit() string {
	if t.Detail == nil || !t.valid() {
		return ""
	}
	return t.Detail.Limit
}

// unscored reports whether a limit ended the trial before it was scored.
func (t *Trial) unscored() bool { return t.Outcome == Fail && t.limit() != "" && len(t.Scores) == 0 }

// metrics lists what can be compared.
func (tab *table) metrics() []string {
	names := []string{metricPass}
	for _, name := range tab.scores {
		if name == metricPass || name == metricMCPCalls || name == metricMCPFailed || slices.Contains(expenses, name) || strings.HasPrefix(name, scorePrefix) {
			name = scorePrefix + name
		}
		names = append(names, name)
	}
	return append(names, expenses...)
}

// A reader takes one metric from a trial.
type reader func(*Trial) Measure

func (tab *table) reader(metric string) reader {
	switch metric {
	case metricPass:
		return func(t *Trial) Measure {
			if t.Outcome == Pass {
				return Measured(1)
			}
			return Measured(0)
		}
	case metricTokens:
		return usageReader(func(u *Usage) Measure { return Measured(float64(u.Tokens())) })
	case metricCost:
		return usageReader(func(u *Usage) Measure { return u.Cost })
	case metricSeconds:
		if tab.agentTime {
			return detailReader(func(d *Detail) Measure { return d.AgentSeconds })
		}
		return func(t *Trial) Measure { return Measured(t.Seconds) }
	case metricToolCalls:
		return detailReader(func(d *Detail) Measure { return d.ToolCalls })
	case metricMCPCalls:
		return detailReader(func(d *Detail) Measure { return d.MCPCalls })
	case metricMCPFailed:
		return detailReader(func(d *Detail) Measure { return d.FailedMCPCalls })
	}
	return tab.scoreReader(strings.TrimPrefix(metric, scorePrefix))
}

// scoreReader gives the lowest score of any trial to one that a limit ended
// before it was scored, or a variant would gain by losing its hard cases.
func (tab *table) scoreReader(name string) reader {
	return func(t *Trial) Measure {
		if t.unscored() {
			lowest, ok := tab.lowest[name]
			return Measure{lowest, ok}
		}
		v, ok := t.Scores[name]
		return Measure{v, ok}
	}
}

func usageReader(read func(*Usage) Measure) reader {
	return func(t *Trial) Measure {
		if t.Usage == nil {
			return Measure{}
		}
		return read(t.Usage)
	}
}

func detailReader(read func(*Detail) Measure) reader {
	return func(t *Trial) Measure {
		if t.Detail == nil {
			return Measure{}
		}
		return read(t.Detail)
	}
}

// compared is values for a comparison. A variant of which some cost is unknown
// has no costs to compare: its dearest trials may be those that are missing.
func (tab *table) compared(metric string, read reader, v Variant) [][]float64 {
	for _, t := range tab.trials[v] {
		if metric == metricCost && t.valid() && (t.Usage != nil || t.limit() != "") && !read(t.Trial).Known {
			return make([][]float64, len(tab.ids))
		}
	}
	return tab.values(read, v)
}

// values returns what a variant's valid trials measured, as [case][repeat].
func (tab *table) values(read reader, v Variant) [][]float64 {
	out := make([][]float64, len(tab.ids))
	for _, t := range tab.trials[v] {
		if m := read(t.Trial); m.Known && t.valid() {
			out[t.row] = append(out[t.row], m.Value)
		}
	}
	return out
}
