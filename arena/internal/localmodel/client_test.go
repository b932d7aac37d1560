//go:build localmodel

package localmodel_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/testenv"
)

type questions = []evalkit.Case[string, string]

// quiz asks the client's default model, whose name has a list price.
func quiz(t *testing.T, maxOutput int, cases questions) {
	client := model.Client{Vendor: gateway.Vendor(os.Getenv("EVALKIT_TEST_VENDOR"))}
	evalkit.Run(t, evalkit.Suite[string, string]{
		ID: "local", Cases: cases,
		Subject: func(ctx context.Context, question string) (string, error) {
			return client.Complete(ctx, model.Request{User: question, Temperature: new(0.0), MaxOutputTokens: maxOutput})
		},
		Checks: []evalkit.Check[string]{func(_ context.Context, got, want string) error {
			if !strings.Contains(got, want) {
				return fmt.Errorf("%q does not hold %q", got, want)
			}
			return nil
		}},
	})
}

func forEachVendor(t *testing.T, test func(t *testing.T, setting string)) {
	for _, vendor := range []gateway.Vendor{gateway.Anthropic, gateway.OpenAI} {
		t.Run(string(vendor), func(t *testing.T) { test(t, "EVALKIT_TEST_VENDOR="+string(vendor)) })
	}
}

func TestClientIsRecordedAndReplayed(t *testing.T) {
	cases := questions{
		{ID: "known", Input: "What is the capital of France? Answer in one word.", Want: "Paris"},
		{ID: "unknowable", Input: "What is my cat called? Answer in one word.", Want: "Zxqv"},
	}
	if testenv.InChild() {
		t.Chdir(os.Getenv("EVALKIT_TEST_RECORDINGS"))
		quiz(t, 32, cases)
		return
	}
	forEachVendor(t, func(t *testing.T, vendor string) {
		recordings := "EVALKIT_TEST_RECORDINGS=" + t.TempDir()
		first, saved := live(t, vendor, recordings), live(t, vendor, recordings, "EVALKIT_MODEL=record")
		for _, r := range []run{first, saved} {
			assert.Equal(t, r.Counts, report.Counts{Pass: 1, Fail: 1})
			assert.Check(t, is.Equal(reportedWork(r.Report), r.served))
			assert.Check(t, is.Equal(r.OnlineModelCalls, 2))
			assert.Check(t, is.Equal(r.Environment["model"], servedModel(t)))
			for i, row := range r.Cases {
				counted := ask(t, "/v1/messages/count_tokens", fmt.Sprintf(`{"model":"","messages":[{"role":"user","content":%q}]}`, cases[i].Input))
				assert.Check(t, is.Equal(row.Usage.Input+row.Usage.CacheRead, int(gjson.Get(counted, "input_tokens").Int())))
			}
		}
		assert.Check(t, saved.Cases[0].Usage.CacheRead > 0, "the server had seen this prompt")

		replayed := live(t, vendor, recordings, "EVALKIT_MODEL=recorded")
		assert.Check(t, is.Equal(replayed.served, work{}))
		for i, row := range replayed.Cases {
			assert.Check(t, is.DeepEqual(row.Result, saved.Cases[i].Result))
			assert.Check(t, is.Equal(row.Usage.Tokens(), saved.Cases[i].Usage.Tokens()))
		}
	})
}

func TestClientThatRunsOutOfRoom(t *testing.T) {
	if testenv.InChild() {
		quiz(t, 3, questions{
			{ID: "cut", Input: "Tell a long story.", Want: "The end"},
			{ID: "overflow", Input: strings.Repeat("word ", 9000), Want: "word"},
		})
		return
	}
	forEachVendor(t, func(t *testing.T, vendor string) {
		r := live(t, vendor)
		assert.Equal(t, r.Counts, report.Counts{Fail: 2})
		assert.Check(t, is.Equal(r.Cases[0].Detail.Limit, "output tokens"))
		assert.Check(t, is.Equal(r.Cases[1].Detail.Limit, "context"))
		assert.Check(t, is.Equal(reportedWork(r.Report), r.served))
	})
}
