//go:build docker

package arena_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/internal/testenv"
)

// sayYes is a task that costs no compiler. If BROKEN is set, its grader fails on an exclamation mark.
func sayYes() task.Task {
	return task.Task{
		ID: "yes", Problem: "Say yes.", Files: map[string]string{"answer": "no\n"}, FailToPass: []string{"answer"},
		Patch: "--- a/answer\n+++ b/answer\n@@ -1 +1 @@\n-no\n+yes\n",
		Grader: task.Grader{Command: "cat answer", Parse: func(log string) map[string]task.Status {
			if strings.Contains(log, "!") && os.Getenv("BROKEN") != "" {
				panic("the grader is broken")
			}
			return map[string]task.Status{"answer": map[bool]task.Status{true: task.Passed, false: task.Failed}[strings.Contains(log, "yes")]}
		}},
	}
}

func TestResumeAfterAJudgesErrorRunsNoAgent(t *testing.T) {
	if testenv.InChild() {
		const rest = "; touch new ~/in-home; echo $RANDOM$RANDOM"
		e := arena.Experiment{
			ID: "tests", Tasks: []task.Task{sayYes()},
			Agents: []agent.Agent{script("loud", "echo 'yes!' >answer"+rest), script("calm", "echo yes >answer"+rest)},
			Check: func(ctx context.Context, a arena.Attempt) error {
				var seen strings.Builder
				_, err := a.Sandbox.Run(ctx, fixtures.Cmd{Args: []string{"bash", "-c", "echo $(head -c3 answer) $(ls new; cd; ls in-home 2>/dev/null)"}, Stdout: &seen})
				if err != nil || os.Getenv("BROKEN") != "" {
					return evalkit.Mark(report.Error, fmt.Errorf("the check saw %q, and broke", seen.String()))
				}
				if seen.String() != "yes new\n" || a.Answer == "" || !strings.Contains(a.Prompt, "Say yes.") {
					return fmt.Errorf("the check saw %q, the answer %q and the prompt %q", seen.String(), a.Answer, a.Prompt)
				}
				return nil
			},
		}
		arena.Run(t, e)
		e.ID, e.CheckOnly, e.Agents = "check", true, e.Agents[1:]
		arena.Run(t, e)
		return
	}
	first := testenv.Child(t, "BROKEN=1")
	second := testenv.Child(t, "EVALKIT_RESUME="+first.Run)
	const live = `saw "yes new in-home\n"`
	for suite, reasons := range map[string][]string{"tests": {"the grader is broken", live}, "check": {live}} {
		before, after := first.Report(t, suite), second.Report(t, suite)
		assert.Equal(t, before.Counts, report.Counts{Error: len(reasons)}, first.Output)
		assert.Equal(t, after.Counts, report.Counts{Pass: len(reasons)}, second.Output)
		for i, row := range after.Cases {
			assert.Check(t, is.Contains(before.Cases[i].Reason, reasons[i]))
			assert.Check(t, is.Equal(row.AttemptFrom, filepath.Base(first.Run)))
			assert.Check(t, is.Contains(strings.Join(row.Detail.Notes, "\n"), "Check had a fresh sandbox"))
			assert.Check(t, is.Contains(row.Detail.Diff, "+yes"))
			assert.Check(t, is.Equal(row.Detail.Answer, before.Cases[i].Detail.Answer))
		}
	}
}

func TestCheckOfUnknownCallsIsInvalid(t *testing.T) {
	r := arena.Run(t, arena.Experiment{
		ID: "unknown", Tasks: []task.Task{sayYes()}, Options: evalkit.Options{Allow: 0.7},
		Agents: []agent.Agent{script("right", `echo yes >answer; touch a; sh -c "rm a"`), script("wrong", `touch a; sh -c "rm a"`), arena.Oracle},
		Check: func(_ context.Context, a arena.Attempt) error {
			return a.Trace.NeverCalled(trace.Match{Kind: trace.Shell})
		},
	})
	assert.DeepEqual(t, outcomes(r), []string{"yes/right: invalid", "yes/wrong: invalid", "yes/oracle: pass"})
}

func TestPassingSetUpFaultCostsOneTrial(t *testing.T) {
	git, err := exec.LookPath("git")
	assert.NilError(t, err)
	repo := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(repo, "answer"), []byte("no\n"), 0o666))
	assert.NilError(t, gitx.Init(t.Context(), repo))
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(repo), "GIT_HTTP_EXPORT_ALL=1"}}
	var asked atomic.Int32
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) <= 2 { // the suite's set-up, and the first trial
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer host.Close()
	remote := sayYes()
	remote.Files, remote.Repo = nil, host.URL+"/"+filepath.Base(repo)
	r := arena.Run(t, arena.Experiment{
		ID: "outage", Tasks: []task.Task{remote}, Agents: []agent.Agent{arena.Oracle}, Options: evalkit.Options{Repeat: 3, Allow: 0.5},
	})
	assert.DeepEqual(t, outcomes(r), []string{"yes/oracle: error", "yes/oracle: pass", "yes/oracle: pass"})
}
