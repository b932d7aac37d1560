package report

import (
	"slices"

	"github.com/agenteval/agenteval/evalkit/stats"
)

// A Summary totals the trials of one variant.
type Summary struct {
	Variant
	Counts Counts `json:"counts"`
	Cases  int    `json:"cases"` // with a trial that passed or failed
	// Limits counts the passes and fails that ran into each limit.
	Limits map[string]int `json:"limits,omitempty"`
	// Skills counts the passes and fails in which the agent loaded each of the arm's skills.
	Skills map[string]int `json:"skills,omitempty"`

	// Rate is passes over passes and fails. Low and High are its 95% Wilson
	// interval, in which the repeats of a case count as one observation.
	Rate Measure `json:"rate"`
	Low  Measure `json:"low"`
	High Measure `json:"high"`

	// PassAtK and PassAllK are the chances that any, and that all, of K attempts
	// pass. They are set for repeated cases only. K is the fewest valid repeats
	// that a case has, leaving out cases that have just one.
	K        int     `json:"k,omitempty"`
	PassAtK  Measure `json:"passAtK,omitzero"`
	PassAllK Measure `json:"passAllK,omitzero"`

	Scores map[string]float64 `json:"scores,omitempty"` // means of case means

	// The totals cover trials of every outcome, since all were paid for.
	Tokens    Measure `json:"tokens"`
	Cost      Measure `json:"cost"`    // US dollars
	Seconds   Measure `json:"seconds"` // the agent's own, where trials record that
	ToolCalls Measure `json:"toolCalls"`
	MCPCalls  Measure `json:"mcpCalls"`
	// FailedMCPCalls are those of the MCPCalls that ended in an error.
	FailedMCPCalls Measure `json:"failedMcpCalls,omitzero"`
	// Incomplete names the totals that are lower bounds, because a trial that
	// passed or failed did not measure them.
	Incomplete []string `json:"incomplete,omitempty"`
}

// Summarize derives Counts, Variants, Comparisons, Reused, AgentTaskSuccessRate
// and ResultsSHA256 from Cases, ModelMode, Stopping and OnlineModelCalls.
//
// Each agent's arms are compared with the arm named baseline, which defaults
// to the first. Where there is one arm only, agents are compared with the first.
func (r *Report) Summarize(baseline string) {
	tab := newTable(r)
	tab.allowForStopping(r)
	r.summarizeSavings()
	r.Counts, r.Variants = Counts{}, make([]Summary, len(tab.variants))
	for i := range r.Cases {
		r.Counts.add(r.Cases[i].Outcome)
	}
	for i, v := range tab.variants {
		r.Variants[i] = tab.summarize(v)
	}
	r.Comparisons = tab.comparisons(baseline)
	r.AgentTaskSuccessRate = Measure{}
	if r.online() && r.OnlineModelCalls > 0 {
		r.AgentTaskSuccessRate = r.Counts.rate()
	}
	r.ResultsSHA256 = hashResults(r.Cases)
}

func (r *Report) online() bool { return r.ModelMode == "live" || r.ModelMode == "record" }

func (c *Counts) add(o Outcome) {
	switch o {
	case Pass:
		c.Pass++
	case Fail:
		c.Fail++
	case Invalid:
		c.Invalid++
	default:
		c.Error++
	}
}

func (c Counts) valid() int { return c.Pass + c.Fail }

func (c Counts) rate() Measure {
	if c.valid() == 0 {
		return Measure{}
	}
	return Measured(float64(c.Pass) / float64(c.valid()))
}

func (tab *table) summarize(v Variant) Summary {
	s := Summary{Variant: v}
	trials := tab.trials[v]
	byCase := make([]Counts, len(tab.ids))
	for _, t := range trials {
		s.Counts.add(t.Outcome)
		byCase[t.row].add(t.Outcome)
		if name := t.limit(); name != "" {
			if s.Limits == nil {
				s.Limits = map[string]int{}
			}
			s.Limits[name]++
		}
		if t.valid() && t.Detail != nil {
			s.countSkills(t.Detail.Skills)
		}
	}
	s.setRates(byCase, tab.interval)
	for _, name := range tab.scores {
		sum, n := 0.0, 0
		for _, values := range tab.values(tab.scoreReader(name), v) {
			if len(values) > 0 {
				sum += mean(values)
				n++
			}
		}
		if n > 0 {
			if s.Scores == nil {
				s.Scores = map[string]float64{}
			}
			s.Scores[name] = sum / float64(n)
		}
	}
	total := func(metric string) (sum Measure) {
		read, gaps := tab.reader(metric), false
		for _, t := range trials {
			if m := read(t.Trial); m.Known {
				sum = Measured(sum.Value + m.Value)
			} else if t.valid() || metric == metricCost && t.Usage != nil {
				gaps = true
			}
		}
		if sum.Known && gaps {
			s.Incomplete = append(s.Incomplete, metric)
		}
		return sum
	}
	s.Tokens, s.Cost, s.Seconds = total(metricTokens), total(metricCost), total(metricSeconds)
	s.ToolCalls, s.MCPCalls, s.FailedMCPCalls = total(metricToolCalls), total(metricMCPCalls), total(metricMCPFailed)
	return s
}

func (s *Summary) countSkills(loaded map[string]bool) {
	for name, used := range loaded {
		if s.Skills == nil {
			s.Skills = map[string]int{}
		}
		s.Skills[name] += map[bool]int{true: 1}[used]
	}
}

func (s *Summary) setRates(byCase []Counts, interval func(rate, n float64) (low, high float64)) {
	if s.Rate = s.Counts.rate(); !s.Rate.Known {
		return
	}
	squares := 0.0
	for _, c := range byCase {
		n := c.valid()
		squares += float64(n) * float64(n)
		if n > 0 {
			s.Cases++
		}
		if n > 1 && (s.K == 0 || n < s.K) {
			s.K = n
		}
	}
	// Kish's effective sample size: the number of cases, when all weigh the same.
	n := float64(s.Counts.valid())
	low, high := interval(s.Rate.Value, n*n/squares)
	s.Low, s.High = Measured(low), Measured(high)
	if s.K == 0 {
		return
	}
	var anyPass, allPass []float64
	for _, c := range slices.DeleteFunc(byCase, func(c Counts) bool { return c.valid() < s.K }) {
		anyPass = append(anyPass, stats.PassAtK(c.valid(), c.Pass, s.K))
		allPass = append(allPass, stats.PassAllK(c.valid(), c.Pass, s.K))
	}
	s.PassAtK, s.PassAllK = Measured(mean(anyPass)), Measured(mean(allPass))
}

func mean(xs []float64) float64 {
	sum := 0.0
	for _, x := range xs {
		sum += x
	}
	return sum / float64(len(xs))
}
