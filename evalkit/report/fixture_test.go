package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

var (
	base = Variant{"claude", "baseline"}
	mcp  = Variant{"claude", "mcp"}
)

// column makes a variant's trials from one word per case and one letter per
// repeat: pass, fail, invalid or error.
func column(v Variant, outcomes string) []Trial {
	var trials []Trial
	for i, word := range strings.Fields(outcomes) {
		for j, letter := range word {
			outcome := map[rune]Outcome{'p': Pass, 'f': Fail, 'i': Invalid, 'e': Error}[letter]
			trials = append(trials, Trial{ID: fmt.Sprint("case-", i), Variant: v, Repeat: j + 1, Result: Result{Outcome: outcome}})
		}
	}
	return trials
}

// spending gives trials the usage, time and tool calls of an agent.
func spending(trials []Trial, n int) []Trial {
	for i := range trials {
		k := float64(n + i)
		trials[i].Usage = &Usage{Input: n + i, Output: 10, Cost: Measured(k / 100)}
		trials[i].Detail = &Detail{AgentSeconds: Measured(k), ToolCalls: Measured(k), MCPCalls: Measured(0), FailedMCPCalls: Measured(0)}
		trials[i].Seconds = 1000
	}
	return trials
}

func summarized(mode string, columns ...[]Trial) *Report {
	r := &Report{SchemaVersion: SchemaVersion, SuiteID: "fixes", Status: Complete, ModelMode: mode}
	for _, c := range columns {
		r.Cases = append(r.Cases, c...)
	}
	r.Summarize("")
	return r
}

// offline is a large suite of plain rows, of which every hundredth fails.
func offline(n int) *Report {
	r := &Report{SuiteID: "router", Status: Complete, Cases: make([]Trial, n)}
	for i := range r.Cases {
		t := &r.Cases[i]
		t.ID, t.Repeat, t.Seconds, t.Outcome = fmt.Sprint("case-", i), 1, 1.234e-5, Pass
		t.Expected = json.RawMessage(fmt.Sprintf(`{"queue":"refund desk","priority":%d}`, i))
		t.Actual = t.Expected
		if i%100 == 0 {
			t.Outcome, t.Reason, t.Actual = Fail, "wrong queue", json.RawMessage(`{"queue":9007199254740993}`)
		}
	}
	r.Summarize("")
	return r
}

const markup = "</script><script>document.title='ran'</script><img src=x onerror=alert(1)><!-- {{trials}} {{script}} " +
	"**bold** [link](x.html) `code` a|b @someone \x1b[31mred\u009b\u202e\r\n# heading"

// marked has markup in every text that a user or an agent supplies.
func marked() *Report {
	r := summarized("scripted", spending(column(Variant{markup, "a"}, "f"), 1), spending(column(Variant{markup, markup}, "f"), 1))
	quoted, _ := json.Marshal(markup)
	for i := range r.Cases {
		t := &r.Cases[i]
		t.ID, t.Reason, t.Task, t.Source, t.Boundary, t.ReusedFrom = markup, markup, markup, markup, markup, markup
		t.Expected, t.Actual = quoted, json.RawMessage(`{"html": "</script><b>"}`)
		t.Scores, t.Evidence = map[string]float64{markup: 1, "__proto__": 2}, []string{"javascript:alert(1)", markup}
		t.Detail = &Detail{
			Request: markup, Failure: markup, Limit: markup, Answer: markup, Claim: markup, Diff: "+" + markup,
			Calls: []Call{{markup, markup, markup, markup, markup}}, Tests: []Test{{markup, markup, markup, false}},
			Reset: []string{markup}, Repairs: []string{markup}, Notes: []string{markup}, Rationale: map[string]string{markup: markup},
		}
	}
	r.Summarize("")
	r.SuiteID, r.Status, r.StatusReason, r.RevisionLabel = markup, Partial, markup, markup
	r.Warnings, r.Environment = []string{markup}, map[string]string{markup: markup}
	r.Problems, r.Legend = []string{markup}, Legend{Conclusions: []string{markup}, Standings: map[string]string{markup: markup}}
	r.Gates = []Gate{{markup, "failed", markup}}
	r.Baseline = &Change{Metrics: r.Comparisons[0].Metrics, Fixed: []string{markup}, Warnings: []string{markup}}
	return r
}

func written(t testing.TB, r *Report) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "suite")
	assert.NilError(t, r.Write(dir))
	return dir
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	assert.NilError(t, err)
	return string(data)
}

func put(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	assert.NilError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	assert.NilError(t, os.WriteFile(path, []byte(content), 0o666))
}
