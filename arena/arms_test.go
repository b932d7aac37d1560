//go:build docker

package arena_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/internal/testenv"
)

const guide = "Mind the damson before every change.\n"

// guidedTask is in a repository that has an AGENTS.md, which its test reads.
func guidedTask(t *testing.T) []task.Task {
	repo := t.TempDir()
	writeTree(t, repo, map[string]string{"AGENTS.md": guide, "mode": "off\n", "check.sh": "grep -q on mode && grep -q damson AGENTS.md && echo good\n"})
	assert.NilError(t, gitx.Init(t.Context(), repo))
	return []task.Task{{
		ID: "switch", Repo: repo, Problem: "Switch it on.", FailToPass: []string{"check"},
		Grader: task.Grader{Command: "sh check.sh", Parse: func(output string) map[string]task.Status {
			return map[string]task.Status{"check": map[bool]task.Status{true: task.Passed, false: task.Failed}[strings.Contains(output, "good")]}
		}},
		Patch: "--- a/mode\n+++ b/mode\n@@ -1 +1 @@\n-off\n+on\n",
	}}
}

func TestWithoutChangesNeitherGradingNorThePatch(t *testing.T) {
	const look = "git status --short; git log -p | grep -c Mind; echo on >mode"
	r := arena.Run(t, arena.Experiment{
		ID: "without", Tasks: guidedTask(t), Options: evalkit.Options{Parallel: 2},
		Agents: []agent.Agent{script("looks", look), script("writes", look+"; echo 'A damson.' >AGENTS.md")},
		Arms:   []agent.Arm{{Name: "without", Without: []string{"AGENTS.md"}}, {Name: "with", Files: map[string]string{"AGENTS.md": guide, "notes.md": ""}}},
	})
	assert.Equal(t, r.Counts, report.Counts{Pass: 4})
	for i, row := range r.Cases {
		assert.Check(t, is.Equal(row.Detail.Answer, map[string]string{"without": "0", "with": "1"}[row.Arm]))
		assert.Check(t, is.Equal(row.Detail.Diff, r.Cases[i^1].Detail.Diff))
	}
	assert.DeepEqual(t, r.Comparisons[0].Requests, &report.Requests{Trials: 1})
	assert.Equal(t, r.Comparisons[0].Metrics[0].Verdict, "inconclusive", "unseen requests prove nothing")
}

func TestAVerifierGetsBackWhatAnArmIsWithout(t *testing.T) {
	tk := ownHarborTask(t, "RUN echo damson >AGENTS.md\n", map[string]string{
		"tests/test.sh": "grep -q damson /app/AGENTS.md && [ -e /app/done ] && r=1 || r=0; echo $r >/logs/verifier/reward.txt",
	})
	r := arena.Run(t, arena.Experiment{
		ID: "verifier", Tasks: []task.Task{tk}, Agents: []agent.Agent{script("looks", "[ -e AGENTS.md ] || touch done")}, Arms: []agent.Arm{{Without: []string{"AGENTS.md"}}},
	})
	assert.Equal(t, r.Cases[0].Outcome, report.Pass, r.Cases[0].Reason)
}

func TestABaselineThatHasTheTreatmentsFileIsInvalid(t *testing.T) {
	for id, c := range map[string]struct {
		arm  agent.Arm
		want report.Outcome
	}{
		"guide":   {agent.Arm{Files: map[string]string{"./AGENTS.md": strings.TrimSpace(guide) + "\r\n", "more": ""}}, report.Invalid},
		"all":     {agent.Arm{Files: map[string]string{"mode": "off"}}, report.Invalid},
		"part":    {agent.Arm{Files: map[string]string{"mode": "off", "more": ""}}, report.Pass},
		"shorter": {agent.Arm{Files: map[string]string{"AGENTS.md": guide[:15]}}, report.Pass},
	} {
		c.arm.Name = "new"
		r := arena.Run(t, arena.Experiment{
			ID: id, Tasks: guidedTask(t), Agents: []agent.Agent{script("idle", "true")}, Arms: []agent.Arm{{Name: "old"}, c.arm},
			CheckOnly: true, Check: func(context.Context, arena.Attempt) error { return nil }, Options: evalkit.Options{Allow: 0.5, Parallel: 2},
		})
		assert.Check(t, is.Equal(r.Cases[0].Outcome, c.want), id)
		assert.Check(t, c.want == report.Pass || strings.Contains(r.Cases[0].Reason, "Arm.Without"), r.Cases[0].Reason)
	}
}

func describedServer(t *testing.T, description string) []agent.MCPServer {
	server := mcp.NewServer(&mcp.Implementation{Name: "clock"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "now", Description: description}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "noon"}}}, nil, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	return []agent.MCPServer{{Name: "clock", URL: web.URL}}
}

func TestTheReportShowsHowTheArmsRequestsDiffered(t *testing.T) {
	if testenv.InChild() {
		old, changed := describedServer(t, "Tells the time."), describedServer(t, "Tells the <b>harbour's</b> time.")
		arena.Run(t, arena.Experiment{
			ID: "proof", Tasks: guidedTask(t), Agents: []agent.Agent{agent.Claude{}}, Options: evalkit.Options{Parallel: 2},
			Arms: []agent.Arm{
				{Name: "old", MCP: old}, {Name: "reworded", MCP: changed},
				{Name: "unread", MCP: old, Env: map[string]string{"COLOUR": "teal"}}, {Name: "unguided", MCP: old, Without: []string{"AGENTS.md"}},
			},
			Script: func(arena.Setting) gateway.Script {
				return gateway.Script{gateway.MCP("clock", "now", ""), gateway.Shell("date; ls -l mode; git log --oneline")}
			},
			CheckOnly: true, Check: func(context.Context, arena.Attempt) error { return nil },
		})
		return
	}
	first := testenv.Child(t)
	r := first.Report(t, "proof")
	assert.Equal(t, r.Counts, report.Counts{Pass: 4}, first.Output)
	assert.DeepEqual(t, r.Comparisons[0].Requests, &report.Requests{Trials: 1, Differed: 1, Differences: []report.Difference{
		{Part: "tool mcp__clock__now", Trials: 1, Baseline: []string{"Tells the time."}, Treatment: []string{"Tells the <b>harbour's</b> time."}},
	}})
	assert.DeepEqual(t, r.Comparisons[1].Requests, &report.Requests{Trials: 1, Same: 1})
	assert.Equal(t, r.Comparisons[1].Metrics[0].Verdict, report.Same)
	assert.Equal(t, r.Comparisons[2].Requests.Differed, 1)
	assert.Assert(t, is.Len(r.Comparisons[2].Requests.Differences, 1))

	var summary strings.Builder
	assert.NilError(t, r.WriteText(&summary))
	for _, name := range []string{"report.md", "report.html", ""} {
		page, _ := os.ReadFile(filepath.Join(first.Run, "proof", name))
		if name == "" {
			page = []byte(summary.String())
		}
		for _, want := range []string{"differed in 1 of 1 trial", "The arms were the same", "Tells the time"} {
			assert.Check(t, is.Contains(string(page), want), name)
		}
	}
	regraded := testenv.Child(t, "EVALKIT_REGRADE="+first.Run).Report(t, "proof")
	for i, c := range regraded.Comparisons {
		assert.DeepEqual(t, c.Requests, r.Comparisons[i].Requests)
	}
}
