//go:build docker

package arena_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/internal/testenv"
)

// These tests run in live mode, with loopback stand-ins for the vendors.

const liveKey = "made-up-key-5be0c2a917"

// runLive runs the test's child against the two handlers, which get only the
// requests that carry the key, and checks that the key is then nowhere to be found.
func runLive(t *testing.T, openAI, anthropic http.Handler, settings ...string) (testenv.Result, *report.Report) {
	t.Helper()
	serve := func(header, want string, next http.Handler) *httptest.Server {
		return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get(header); got != want {
				http.Error(w, fmt.Sprintf(`{"error":{"message":"%s is no key"}}`, strings.TrimPrefix(got, "Bearer ")), http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		}))
	}
	first, second := serve("Authorization", "Bearer "+liveKey, openAI), serve("X-Api-Key", liveKey, anthropic)
	defer first.Close()
	defer second.Close()
	child := testenv.Child(t, append([]string{
		"EVALKIT_MODEL=live", "-test.timeout=1h",
		"OPENAI_API_KEY=" + liveKey, "OPENAI_BASE_URL=" + first.URL + "/v1",
		"ANTHROPIC_API_KEY=" + liveKey, "ANTHROPIC_BASE_URL=" + second.URL,
	}, settings...)...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(child.Output)
		}
	})
	r := child.Report(t, "live")
	assert.Check(t, !strings.Contains(child.Output, liveKey))
	assert.NilError(t, filepath.WalkDir(child.Run, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(name)
		assert.Check(t, !bytes.Contains(data, []byte(liveKey)), name)
		return err
	}))
	return child, r
}

// A till plays scripts as a vendor would, and adds up what it would bill.
type till struct {
	t     *testing.T
	bills []func() (calls int, usd float64)
}

// plays answers one trial, after a rate limit. The prices are per million tokens.
func (b *till) plays(vendor gateway.Vendor, input, output float64, script ...gateway.Step) http.Handler {
	model, err := gateway.Open(b.t.Context(), gateway.Config{Vendor: vendor, Script: script, ForceScripted: true, Workdir: "/workspace"})
	assert.NilError(b.t, err)
	b.t.Cleanup(model.Close)
	b.bills = append(b.bills, func() (int, float64) {
		u := model.Usage()
		assert.Assert(b.t, u != nil, "%s was never asked", vendor)
		return u.Requests, (float64(u.Input)*input + float64(u.Output)*output) / 1e6
	})
	var asked atomic.Bool
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !asked.Swap(true) {
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		r.Header.Set("Authorization", "Bearer "+model.Key())
		model.ServeHTTP(w, r)
	})
}

func (b *till) agreesWith(r *report.Report) {
	b.t.Helper()
	calls, usd := 0, 0.0
	for _, bill := range b.bills {
		n, cost := bill()
		calls, usd = calls+n, usd+cost
	}
	assert.Check(b.t, is.Equal(r.OnlineModelCalls, calls))
	assert.Check(b.t, math.Abs(r.OnlineCost.Value-usd) < 1e-6, "the report says %v, and the bill is %v", r.OnlineCost, usd)
}

func TestLiveRunIsStoppedAndResumedUntilItIsDone(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{
			ID: "live", Tasks: bundled(t, "page-boundary"), Options: evalkit.Options{Timeout: 5 * time.Minute},
			Agents: []agent.Agent{agent.Codex{}, agent.Claude{Model: os.Getenv("EVALKIT_TEST_MODEL")}},
		})
		return
	}
	t.Parallel()
	bank := &till{t: t}
	unused := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a finished trial asked for %s", r.URL)
		w.WriteHeader(http.StatusBadRequest)
	})
	from := func(earlier testenv.Result) string { return "EVALKIT_RESUME=" + earlier.Run }

	// Claude's key is wrong, and the vendor says it back.
	run, r := runLive(t, bank.plays(gateway.OpenAI, 2, 10, gateway.Shell("env; "+fixPaging)), unused, "ANTHROPIC_API_KEY="+liveKey+"-old")
	assert.DeepEqual(t, outcomes(r), []string{"page-boundary/codex: pass", "page-boundary/claude: error"})
	assert.Check(t, run.Code == 1 && r.Status == report.Interrupted)
	assert.Check(t, is.Contains(r.StatusReason, "ANTHROPIC_API_KEY was rejected"))
	bank.agreesWith(r)

	run, r = runLive(t, unused, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`, http.StatusBadRequest)
	}), from(run))
	assert.Check(t, run.Code == 1 && r.Status == report.Interrupted)
	assert.Check(t, is.Contains(r.StatusReason, "the quota of ANTHROPIC_API_KEY is exhausted"))

	// What is left of the budget pays for less than one request.
	calls := r.OnlineModelCalls
	run, r = runLive(t, unused, unused, from(run), fmt.Sprint("EVALKIT_BUDGET_USD=", r.OnlineCost.Value+1e-5))
	assert.DeepEqual(t, outcomes(r), []string{"page-boundary/codex: pass", "page-boundary/claude: error"})
	assert.Check(t, run.Code == 1 && r.Status == report.Partial)
	assert.Check(t, is.Equal(r.OnlineModelCalls, calls))

	run, r = runLive(t, unused, bank.plays(gateway.Anthropic, 4, 20, gateway.Answer("Fixed.")), from(run))
	assert.DeepEqual(t, outcomes(r), []string{"page-boundary/codex: pass", "page-boundary/claude: fail"})
	assert.Check(t, run.Code == 0 && r.Status == report.Complete && r.ModelMode == "live")
	assert.Check(t, is.Equal(r.AgentTaskSuccessRate, report.Measured(0.5)))
	bank.agreesWith(r)

	run, r = runLive(t, unused, bank.plays(gateway.Anthropic, 2, 10, gateway.Shell(fixPaging)),
		from(run), "EVALKIT_BASELINE="+run.Run, "EVALKIT_TEST_MODEL=claude-sonnet-5-5")
	assert.Check(t, is.Contains(run.Output, "not reused: 1; changed: model\n"))
	assert.Assert(t, r.Baseline != nil)
	assert.Check(t, is.DeepEqual(r.Baseline.Fixed, []string{"page-boundary/claude"}))
	assert.Check(t, is.DeepEqual(r.Baseline.Warnings, []string{`the claude.model differs: it was "claude-opus-5-5" and is now "claude-sonnet-5-5"`}))
	bank.agreesWith(r)
}

func TestLiveFaultIsNeverTheAgentsFail(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{
			ID: "live", Tasks: bundled(t, "page-boundary"), Agents: []agent.Agent{agent.Codex{}, agent.Claude{}},
			Arms:    []agent.Arm{{Name: "down"}, {Name: "cut"}, {Name: "stalled"}},
			Prompt:  func(s arena.Setting) string { return "vendor:" + s.Arm },
			Limits:  gateway.Limits{Stall: 200 * time.Millisecond},
			Options: evalkit.Options{Timeout: 5 * time.Minute, Parallel: 6},
		})
		return
	}
	t.Parallel()
	breaks := func(firstEvent string) http.Handler {
		var turn atomic.Int32
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if bytes.Contains(body, []byte("vendor:down")) {
				status := []int{500, 529, 429}[min(turn.Add(1), 3)-1]
				if status == 429 {
					w.Header().Set("Retry-After", "3600") // too long to wait for
				}
				http.Error(w, `{"error":{"message":"not now"}}`, status)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, firstEvent+"\n\ndata: {\"ty")
			w.(http.Flusher).Flush()
			if bytes.Contains(body, []byte("vendor:stalled")) {
				<-r.Context().Done()
			}
		})
	}
	run, r := runLive(t,
		breaks("event: response.created\n"+`data: {"type":"response.created","response":{"id":"r"}}`),
		breaks("event: message_start\n"+`data: {"type":"message_start","message":{"id":"m","role":"assistant","content":[],"usage":{"input_tokens":9,"output_tokens":1}}}`))
	assert.Equal(t, r.Counts, report.Counts{Error: 6})
	assert.Check(t, !slices.ContainsFunc(r.Cases, func(row report.Trial) bool { return !strings.HasPrefix(row.Reason, "model provider: ") }))
	assert.Check(t, run.Code == 1 && !r.AgentTaskSuccessRate.Known)
}
