package report

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

var approximately = cmpopts.EquateApprox(0, 1e-3)

func TestFaultsStayOutOfTheRate(t *testing.T) {
	r := summarized("", column(base, "p p p p p p f f e e"), column(mcp, "e e e e e e e e e i"))
	assert.Equal(t, r.Counts, Counts{Pass: 6, Fail: 2, Invalid: 1, Error: 11})
	assert.DeepEqual(t, r.Variants, []Summary{
		{Variant: base, Counts: Counts{Pass: 6, Fail: 2, Error: 2}, Cases: 8, Rate: Measured(0.75), Low: Measured(0.409), High: Measured(0.929), Seconds: Measured(0)},
		{Variant: mcp, Counts: Counts{Invalid: 1, Error: 9}, Seconds: Measured(0)},
	}, approximately)
	assert.DeepEqual(t, r.Comparisons[0].Metrics, []Metric{{Name: "pass", Verdict: NotJudged}})
	assert.Equal(t, len(r.Comparisons[0].LeftOut), 10)
}

func TestRepeats(t *testing.T) {
	once, often := summarized("", column(base, "p f")).Variants[0], summarized("", column(base, "pppppppp ffffffff")).Variants[0]
	assert.Equal(t, often.Low, once.Low)
	assert.Equal(t, once.K, 0)

	s := summarized("", column(base, "ppf pfe pee eee")).Variants[0]
	assert.Equal(t, s.K, 2)
	assert.DeepEqual(t, []Measure{s.PassAtK, s.PassAllK}, []Measure{Measured(1), Measured(1.0 / 6)}, approximately)
}

func TestTotals(t *testing.T) {
	trials := spending(column(base, "p e f"), 1)
	trials[2].Usage.Cost = Measure{}
	s := summarized("live", trials).Variants[0]
	assert.DeepEqual(t, []Measure{s.Tokens, s.Cost, s.Seconds, s.ToolCalls, s.MCPCalls},
		[]Measure{Measured(36), Measured(0.03), Measured(6), Measured(6), Measured(0)}, approximately)
	assert.DeepEqual(t, s.Incomplete, []string{"cost"})
}

func TestFailedMCPCallsAreATotalOfTheirOwn(t *testing.T) {
	trials := spending(column(mcp, "p f f"), 1)
	text := func() string {
		var out strings.Builder
		assert.NilError(t, summarized("live", trials).WriteText(&out))
		return out.String()
	}
	assert.Check(t, !strings.Contains(text(), "failed MCP calls"))
	for _, trial := range trials[1:] {
		trial.Detail.MCPCalls, trial.Detail.FailedMCPCalls = Measured(3), Measured(2)
	}
	assert.Equal(t, summarized("live", trials).Variants[0].FailedMCPCalls, Measured(4))
	assert.Check(t, is.Regexp(`MCP calls +failed MCP calls\n.* 6 +4\n`, text()))
}

func TestSuccessRateNeedsALiveModel(t *testing.T) {
	for mode, known := range map[string]bool{"": false, "scripted": false, "recorded": false, "record": true, "live": true} {
		r := summarized(mode, column(base, "p f"))
		assert.Equal(t, r.AgentTaskSuccessRate, Measure{}, "no call was made")
		r.OnlineModelCalls = 1
		r.Summarize("")
		assert.Equal(t, r.AgentTaskSuccessRate.Known, known, mode)
	}
}

func TestWhatIsComparedWithWhat(t *testing.T) {
	for _, tt := range []struct {
		baseline string
		variants []Variant
		want     []string
	}{
		{"", []Variant{{"x", "a"}}, nil},
		{"", []Variant{{"x", "a"}, {"x", "b"}, {"y", "b"}, {"y", "a"}}, []string{"x/a x/b", "y/a y/b"}},
		{"b", []Variant{{"", "a"}, {"", "b"}, {"", "c"}}, []string{"b a", "b c"}},
		{"", []Variant{{"x", ""}, {"y", ""}, {"z", ""}}, []string{"x y", "x z"}},
		{"a", []Variant{{"x", "b"}, {"x", "c"}}, nil},
	} {
		var r Report
		for _, v := range tt.variants {
			r.Cases = append(r.Cases, column(v, "p")...)
		}
		r.Summarize(tt.baseline)
		var got []string
		for _, c := range r.Comparisons {
			got = append(got, c.Baseline.String()+" "+c.Treatment.String())
		}
		assert.DeepEqual(t, got, tt.want)
	}
}

func TestPartlyUnknownCostIsNotCompared(t *testing.T) {
	b, tr := spending(column(base, "p p p p p p p p"), 100), spending(column(mcp, "p p p p p p p f"), 50)
	tr[7].Usage.Cost = Measure{} // the reply that ran out of time
	got := verdicts(summarized("live", b, tr).Comparisons[0].Metrics)
	assert.Equal(t, got["tokens"], "better")
	assert.Equal(t, got["cost"], "")
}

func verdicts(metrics []Metric) map[string]string {
	out := map[string]string{}
	for _, m := range metrics {
		out[m.Name] = m.Verdict
	}
	return out
}

func TestComparison(t *testing.T) {
	b, tr := spending(column(base, "f f f f f f p p"), 100), spending(column(mcp, "p p p p p p p e"), 50)
	for i := range b {
		b[i].Scores, tr[i].Scores = map[string]float64{"care": 2, "cost": 0}, map[string]float64{"care": 1, "cost": 1}
	}
	r := summarized("live", b, tr)
	c := r.Comparisons[0]
	assert.DeepEqual(t, verdicts(c.Metrics), map[string]string{
		"pass": "better", "care": "worse", "scores.cost": "better",
		"tokens": "better", "cost": "better", "seconds": "better", "toolCalls": "better",
	})
	assert.DeepEqual(t, c.LeftOut, []string{"case-7"})
	tokens, _ := c.Metric("tokens")
	assert.Equal(t, tokens.Delta, Measured(-50))
	assert.Equal(t, tokens.Low, Measure{}, "an interval with no width")

	before, after := r.Paired("care", base, mcp)
	assert.DeepEqual(t, [][][]float64{before[6:], after[6:]}, [][][]float64{{{2}, {2}}, {{1}, nil}})

	shared := summarized("live", b, tr, column(Variant{"claude", "skill"}, "p")).Comparisons[0]
	pass, _ := shared.Metric("pass")
	assert.Equal(t, pass.Verdict, "inconclusive")
	assert.Equal(t, pass.P, Measured(0.0625))
	assert.Assert(t, !pass.Low.Known || pass.Low.Value <= 0)
}

func TestTimeIsJudgedOnlyWhenItIsTheSubjects(t *testing.T) {
	const six = "p p p p p p"
	for mode, want := range map[string]string{"": "worse", "live": "worse", "scripted": NotJudged, "recorded": NotJudged} {
		r := summarized(mode, spending(column(base, six), 1), spending(column(mcp, six), 9))
		assert.Equal(t, verdicts(r.Comparisons[0].Metrics)["seconds"], want, mode)
	}
	r := summarized("", column(base, six), column(mcp, six))
	assert.DeepEqual(t, verdicts(r.Comparisons[0].Metrics), map[string]string{"pass": "inconclusive", "seconds": NotJudged})
}

func TestResultsHash(t *testing.T) {
	hash := func(change func(*Trial)) string {
		trials := spending(column(base, "p"), 1)
		trials[0].Actual, trials[0].Detail.Tests = json.RawMessage(`{"a":"<"}`), []Test{{Name: "A", Status: "passed"}, {Name: "B"}}
		change(&trials[0])
		return summarized("", trials).ResultsSHA256
	}
	want := hash(func(*Trial) {})
	assert.Equal(t, want, hash(func(t *Trial) {
		t.Reason, t.Seconds, t.Usage, t.Evidence, t.ReusedFrom = "why", math.Pi, nil, []string{"log"}, "earlier"
		t.Actual, t.Expected, t.Scores = json.RawMessage(`{ "a": "\u003c" }`), json.RawMessage("null"), map[string]float64{}
		t.Detail = &Detail{Answer: "done", Tests: []Test{t.Detail.Tests[1], t.Detail.Tests[0]}}
	}))
	for name, change := range map[string]func(*Trial){
		"id":       func(t *Trial) { t.ID = "other" },
		"variant":  func(t *Trial) { t.Variant = Variant{"claudebase", "line"} },
		"repeat":   func(t *Trial) { t.Repeat++ },
		"outcome":  func(t *Trial) { t.Outcome = Fail },
		"expected": func(t *Trial) { t.Expected = t.Actual },
		"actual":   func(t *Trial) { t.Actual = nil },
		"scores":   func(t *Trial) { t.Scores = map[string]float64{"care": 0} },
		"tests":    func(t *Trial) { t.Detail.Tests[0].Status = "skipped" },
	} {
		assert.Assert(t, hash(change) != want, name)
	}
}
