package evalkit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

// harmlessTexts hold no secret, and much that looks like one or like its mark.
func harmlessTexts() []string {
	pieces := []string{
		"Bearer", "Bearer token", "Authorization: Bearer test-token", "authorization: bearer abc", "Bearer YOUR_ACCESS_TOKEN_HERE",
		"/a?_ijt=1&b", `"x-ijt": "t"`, "#jt=x", "password=password", "[REDACTED]", "<redacted>", "[REDACTED]{KEY#123456}", "<redacted>{=a#}",
		`{"a": "Bearer b\/\u00e9"}`, "\n", "\r\n", "\t", `\`, `"`, "<é>", "😀", "\x00",
	}
	rng := rand.New(rand.NewPCG(5, 6))
	texts := make([]string, 200)
	for i := range texts {
		for range 1 + rng.IntN(8) {
			texts[i] += pieces[rng.IntN(len(pieces))] + []string{" , ", "\n"}[rng.IntN(2)]
		}
	}
	return texts
}

func TestTextWithoutASecretIsSavedExactly(t *testing.T) {
	texts := harmlessTexts()
	if testenv.InChild() {
		plan := evalkit.Plan{ID: "s", Run: func(_ context.Context, trial *evalkit.Trial) (report.Result, error) {
			text := texts[trial.Case]
			actual, _ := json.Marshal([]string{text})
			detail := &report.Detail{Answer: text, Diff: text, Tests: []report.Test{{Name: text, Status: "passed"}}}
			return report.Result{Actual: actual, Detail: detail}, trial.SaveExact("out", []byte(text+"\xff"))
		}}
		plan.Judge = func(_ context.Context, trial *evalkit.Trial, _ *report.Result) error {
			return reads(trial, "out", texts[trial.Case]+"\xff")
		}
		for i, text := range texts {
			expected, _ := json.Marshal(text)
			plan.Cases = append(plan.Cases, evalkit.Row{ID: fmt.Sprint(i), Expected: expected})
		}
		evalkit.Execute(t, plan)
		return
	}
	child := testenv.Child(t, "ANTHROPIC_API_KEY=made-up-key-4711", "OPENAI_API_KEY=password")
	rows := child.Report(t, "s").Cases
	assert.Equal(t, len(rows), len(texts))
	for i, row := range rows {
		var expected string
		var actual []string
		assert.NilError(t, json.Unmarshal(row.Expected, &expected))
		assert.NilError(t, json.Unmarshal(row.Actual, &actual))
		assert.Equal(t, row.Outcome, report.Pass, row.Reason)
		for _, got := range []string{expected, actual[0], row.Detail.Answer, row.Detail.Diff, row.Detail.Tests[0].Name} {
			assert.Equal(t, got, texts[i])
		}
	}
}

func TestPatternsBelongToTheirSuite(t *testing.T) {
	if testenv.InChild() {
		saves := func(ctx context.Context, in string) (string, error) {
			return in, evalkit.TrialFrom(ctx).Save("log", []byte(in))
		}
		cases := []row{{ID: "a", Input: "ticket-7", Want: "ticket-7"}}
		evalkit.Run(t, suite{
			ID: "own", Cases: cases, Options: evalkit.Options{Redact: []*regexp.Regexp{regexp.MustCompile(`ticket-\d`)}},
			Subject: func(ctx context.Context, in string) (string, error) {
				evalkit.Run(t, suite{ID: "meanwhile", Cases: []row{{ID: "b", Input: in, Want: in}}, Subject: saves})
				return saves(ctx, in)
			},
		})
		evalkit.Run(t, suite{ID: "later", Cases: cases, Subject: saves})
		return
	}
	child := testenv.Child(t)
	for id, want := range map[string]string{"own": "<redacted>", "meanwhile": "ticket-7", "later": "ticket-7"} {
		row := child.Report(t, id).Cases[0]
		var actual string
		assert.NilError(t, json.Unmarshal(row.Actual, &actual))
		assert.Equal(t, actual, want, id)
		assert.Equal(t, read(t, child.Run, id, row.Evidence[0]), want, id)
	}
}

func TestResumeSeesAChangeInWhatIsRedacted(t *testing.T) {
	if testenv.InChild() {
		evalkit.Execute(t, evalkit.Plan{
			ID: "s", Cases: []evalkit.Row{{ID: "a"}},
			Provenance: evalkit.Provenance{Environment: map[string]string{"prompt": "Bearer " + param("PROMPT")}},
			Inputs: func(context.Context, *evalkit.Trial) (map[string]string, error) {
				return map[string]string{"header": "Bearer " + param("HEADER")}, nil
			},
			Run: func(ctx context.Context, _ *evalkit.Trial) (report.Result, error) {
				called(ctx)
				return report.Result{}, nil
			},
		})
		return
	}
	first := testenv.Child(t, set("PROMPT", "a"), set("HEADER", "a"))
	for values, want := range map[[2]string]int{{"a", "a"}: 0, {"b", "a"}: 1, {"a", "b"}: 1} {
		again := testenv.Child(t, set("PROMPT", values[0]), set("HEADER", values[1]), "EVALKIT_RESUME="+first.Run)
		expect(t, again, 0)
		assert.Equal(t, calls(again), want, "%v", values)
	}
}
