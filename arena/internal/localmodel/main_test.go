//go:build localmodel

package localmodel_test

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

func server(t *testing.T) string {
	t.Helper()
	url := os.Getenv("EVALKIT_TEST_LLAMA")
	if url == "" {
		t.Fatal("run .ci/localmodel, which starts a llama-server and puts its URL in EVALKIT_TEST_LLAMA")
	}
	return url
}

// ask goes to the server itself, past the gateway. Without a body it is a GET.
func ask(t *testing.T, path, body string) string {
	t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(t.Context(), method, server(t)+path, strings.NewReader(body))
	assert.NilError(t, err)
	resp, err := http.DefaultClient.Do(req)
	assert.NilError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	assert.NilError(t, err)
	assert.Equal(t, resp.StatusCode, http.StatusOK, string(text))
	return string(text)
}

// work is the tokens that the server has computed: those of prompts that it had
// not cached, and those that it wrote.
type work struct{ Input, Output int }

func serverWork(t *testing.T) work {
	t.Helper()
	metrics := ask(t, "/metrics", "")
	counter := func(name string) int {
		found := regexp.MustCompile(`(?m)^llamacpp:` + name + ` (\d+)$`).FindStringSubmatch(metrics)
		assert.Assert(t, found != nil, "no %s in\n%s", name, metrics)
		n, _ := strconv.Atoi(found[1])
		return n
	}
	return work{counter("prompt_tokens_total"), counter("tokens_predicted_total")}
}

func reportedWork(r *report.Report) (sum work) {
	for _, row := range r.Cases {
		if row.Usage != nil {
			sum.Input += row.Usage.Input
			sum.Output += row.Usage.Output
		}
	}
	return sum
}

// A run is a child's suite, with the work that it took from the server.
type run struct {
	testenv.Result
	*report.Report
	served work
}

// live runs the test's child with no key, and a budget that any price would exceed.
func live(t *testing.T, settings ...string) run {
	t.Helper()
	test, _, _ := strings.Cut(t.Name(), "/")
	before := serverWork(t)
	child := testenv.Child(t, append([]string{
		"EVALKIT_MODEL=live", "EVALKIT_BUDGET_USD=0.000001", "-test.timeout=0", "-test.run=^" + test + "$",
		"ANTHROPIC_BASE_URL=" + server(t), "OPENAI_BASE_URL=" + server(t),
	}, settings...)...)
	after := serverWork(t)
	t.Log(child.Output)
	r := run{child, child.Report(t, "local"), work{after.Input - before.Input, after.Output - before.Output}}
	t.Logf("the server computed %+v", r.served)
	for _, row := range r.Cases {
		t.Logf("%s/%s: %s (%s), %+v", row.ID, row.Variant, row.Outcome, row.Reason, row.Usage)
	}
	measured := r.OnlineModelCalls > 0 && reportedWork(r.Report) != work{}
	assert.Check(t, r.OnlineCost.Value == 0 && (r.OnlineCost.Known || !measured), "the cost is %+v", r.OnlineCost)
	return r
}

// servedModel is how a report should name the model.
func servedModel(t *testing.T) string {
	return gjson.Get(ask(t, "/props", ""), "model_alias").Str + " on llama.cpp"
}
