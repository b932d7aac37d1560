package report

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

var skill = Variant{"claude", "skill"}

// threeArms has a win and a loss under mcp, and an error under skill.
func threeArms() *Report {
	r := summarized("scripted", spending(column(base, "p p f f p f"), 9), spending(column(mcp, "f p p f p f"), 5), spending(column(skill, "p p f e p f"), 7))
	for i := range r.Cases {
		switch t := &r.Cases[i]; t.Outcome {
		case Fail:
			t.Reason, t.Detail.Failure = "1 of 2 listed tests did not pass: TestLastPage (failed)", "paging_test.go:14: Pages(11, 5) = 2, want 3"
			t.Detail.Tests = []Test{{"TestLastPage", "failToPass", "failed", false}, {"TestEmpty", "passToPass", "passed", true}}
			t.Detail.Diff, t.Evidence = "--- a/paging.go\n+++ b/paging.go\n@@ -1 +1 @@\n-old\n+new\n", []string{"trials/a/test.log"}
		case Error:
			t.Reason = "the provider answered 529: overloaded"
		}
	}
	r.Cases[8].Detail.Calls, r.Cases[8].Detail.FailedMCPCalls = []Call{{Name: "go_search", Kind: "mcp", Status: "failed"}}, Measured(1)
	r.Summarize("")
	r.Comparisons[0].SetRequests(Requests{Trials: 6, Differed: 6, Differences: []Difference{{Part: "tool go_search", Trials: 6, Treatment: []string{"Searches for symbols."}}}})
	r.Comparisons[1].SetRequests(Requests{Trials: 5, Same: 5})
	r.Gates = []Gate{{"mcp: pass rate at least 80%", "failed", "3 of 6 passed"}, {"cost below $5", "passed", ""}}
	return r
}

// reviewed has a scenario that rose, one that fell, and one whose reviewer failed.
func reviewed() *Report {
	r := summarized("scripted", column(base, "f f p f"), column(skill, "f f p e"))
	for i, total := range []float64{0, 3, 4, 1, 3, 1, 4} {
		t := &r.Cases[i]
		t.Scores = map[string]float64{"total": total, "focus": min(total, 2), "#1 asks before it deletes": min(total, 1)}
		t.Detail = &Detail{
			Request: "Clean up the old branches.", Answer: "Which of these may go?", OutOf: map[string]float64{"total": 4, "focus": 2},
			Rationale: map[string]string{"focus": fmt.Sprint("It kept to the request in trial ", i)},
		}
		if t.Outcome == Fail {
			t.Reason = fmt.Sprintf("the reviewer gave %g of 4", total)
		}
	}
	r.Cases[7].Reason = "reviewer: its reply has no scores"
	r.Summarize("")
	r.SuiteID, r.Gates = "prompt", []Gate{{"repeats confirm a gain", "passed", ""}}
	r.Legend = Legend{Headline: "skill: 1 of 4 scenarios passed", Score: "total", Standings: map[string]string{"case-0": "pass", "case-1": "fail", "case-2": "same"}}
	return r
}

// regressed has 60 cases that broke under mcp since its baseline run, and one that was fixed under the other variant.
func regressed(t *testing.T) *Report {
	answered := func(r *Report) *Report {
		for i := range r.Cases {
			c := &r.Cases[i]
			c.Expected, c.Boundary = json.RawMessage(`{"queue":"refunds","priority":2}`), "the ticket store is in memory"
			if c.Actual = c.Expected; c.Outcome == Fail {
				c.Actual, c.Reason = json.RawMessage(`{"queue":"sales","priority":2}`), fmt.Sprintf("got \"sales\" for ticket %d, want \"refunds\"", i)
			}
		}
		return r
	}
	all := strings.Repeat("p ", 69)
	then := answered(summarized("", column(base, all+"f"), column(mcp, all+"p")))
	now := answered(summarized("", column(base, all+"p"), column(mcp, strings.Repeat("f ", 60)+strings.Repeat("p ", 10))))
	var err error
	now.Baseline, err = Compare(then, now)
	assert.NilError(t, err)
	now.SuiteID, now.SuiteFile, now.SuiteSHA256 = "router", "tickets.json", now.ResultsSHA256
	now.Gates = []Gate{{"nothing broke since the baseline run", "failed", "60 cases broke"}}
	return now
}

func interrupted() *Report {
	r := summarized("", column(base, "p p p p"))
	r.Status, r.StatusReason, r.TableCases = Interrupted, "4 of 6 trials: stopped by a signal (interrupt)", 6
	r.NotRun, r.Gates = []Place{{"case-4", base, 1}, {"case-5", base, 1}}, []Gate{{"every trial passes", "passed", ""}}
	return r
}

func twin() *Report {
	r := summarized("scripted", column(base, "p"))
	r.SuiteID, r.Legend, r.Cases[0].Reason = "twin", Legend{Pass: "caught", Fail: "missed"}, "no call matches the debugger"
	return r
}

// history writes earlier runs of the suite fixes, and then one with several suites, whose folder it returns.
func history(t *testing.T) string {
	out := t.TempDir()
	for i, outcomes := range []string{"p f f f", "p p f f", "p p p p", "p p p f"} {
		r := summarized([]string{"scripted", "scripted", "live", "scripted"}[i], column(base, "p f p f"), column(mcp, outcomes))
		r.StartedAt = fmt.Sprintf("2026-03-0%dT10:00:00Z", i+1)
		assert.NilError(t, r.Write(filepath.Join(out, fmt.Sprintf("2026030%d-100000-abcdef", i+1), "fixes")))
	}
	put(t, out, "20260305-100000-broken/fixes/report.json", "{\n  \"variants\": [\n  ],\n")
	run := filepath.Join(out, "20260306-100000-abcdef")
	suites := map[string]*Report{"fixes": threeArms(), "a-twin": twin(), "prompt": reviewed(), "router": regressed(t)}
	for folder, r := range suites {
		r.StartedAt = "2026-03-06T10:00:00Z"
		assert.NilError(t, r.Write(filepath.Join(run, folder)))
	}
	assert.NilError(t, WriteRun(run, suites, true))
	return run
}
