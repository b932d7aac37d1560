//go:build localmodel

package localmodel_test

import (
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/internal/testenv"
)

// The CLIs' own prompts and tools would fill the model's 8,192 tokens.
var (
	slimClaude = agent.Arm{Name: "slim", Env: map[string]string{"CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "128"}}
	slimCodex  = agent.Arm{Name: "slim", Files: map[string]string{"~/.codex/config.toml": `
instructions = "You fix bugs. Call exec_command to run a shell command."
include_environment_context = false
features = { multi_agent = false, goals = false, view_image = false }
skills.include_instructions = false
tools.experimental_request_user_input.enabled = false
`}}
	shellAgent = agent.Command{GoPackage: "./testdata/shellagent", Vendor: gateway.OpenAI, Model: "smollm2"}
)

// trial runs the agent on a bundled task. In the child it returns false.
func trial(t *testing.T, a agent.Agent, arm agent.Arm, timeout time.Duration) (run, bool) {
	t.Helper()
	if !testenv.InChild() {
		r := live(t, "EVALKIT_SANDBOX=docker")
		assert.Assert(t, is.Len(r.Cases, 1))
		t.Logf("%+v", r.Cases[0].Detail)
		return r, true
	}
	tasks, err := task.Load("../../testdata/tasks/page-boundary.txtar")
	assert.NilError(t, err)
	arena.Run(t, arena.Experiment{
		ID: "local", Tasks: tasks, Agents: []agent.Agent{a}, Arms: []agent.Arm{arm}, Limits: gateway.Limits{Requests: 3},
		// So small a model calls a tool only when it is told which.
		Prompt:  func(s arena.Setting) string { return s.Task.Problem + "\n\nFirst run `cat paging/paging.go`." },
		Options: evalkit.Options{Timeout: timeout},
	})
	return run{}, false
}

func assertGraded(t *testing.T, r run) {
	t.Helper()
	row := r.Cases[0]
	assert.Assert(t, row.Outcome == report.Pass || row.Outcome == report.Fail, "%s: %s", row.Outcome, row.Reason)
	assert.Check(t, is.Len(row.Detail.Tests, 4))
	assert.Check(t, r.served.Output > 0)
	assert.Check(t, is.Equal(reportedWork(r.Report), r.served))
	assert.Check(t, is.Equal(r.Environment[row.Agent+".model"], servedModel(t)))
}

func TestArenaWithClaude(t *testing.T) {
	if r, ok := trial(t, agent.Claude{Model: "smollm2"}, slimClaude, 0); ok {
		assertGraded(t, r)
	}
}

func TestArenaWithCodex(t *testing.T) {
	if r, ok := trial(t, agent.Codex{Model: "smollm2"}, slimCodex, 0); ok {
		assertGraded(t, r)
	}
}

func TestArenaWithCommand(t *testing.T) {
	if r, ok := trial(t, shellAgent, agent.Arm{Name: "plain"}, 0); ok {
		assertGraded(t, r)
	}
}

// asking returns an arm that adds these members to the shell agent's requests.
func asking(members string) agent.Arm {
	return agent.Arm{Name: "steered", Env: map[string]string{"REQUEST": members + ","}}
}

// The server then refuses the history that holds half a call, with status 500.
func TestArenaGradesAnAgentWhoseCallWasCut(t *testing.T) {
	if r, ok := trial(t, shellAgent, asking(`"max_tokens":14`), 0); ok {
		assertGraded(t, r)
		assert.Check(t, is.Equal(r.Cases[0].Detail.Limit, "malformed call"))
	}
}

func TestArenaGradesAnAgentThatRanOutOfTime(t *testing.T) {
	if r, ok := trial(t, shellAgent, asking(`"ignore_eos":true,"max_tokens":7000`), 2*time.Second); ok {
		assert.Equal(t, r.Counts, report.Counts{Fail: 1})
		assert.Check(t, is.Equal(r.Cases[0].Detail.Limit, "time"))
		assert.Check(t, is.Nil(r.Cases[0].Usage), "the server gave no count")
	}
}

func TestArenaSaysThatAnAgentsPromptCannotFit(t *testing.T) {
	if r, ok := trial(t, agent.Claude{Model: "smollm2"}, agent.Arm{Name: "whole"}, 0); ok {
		assert.Equal(t, r.Counts, report.Counts{Fail: 1})
		assert.Check(t, is.Equal(r.Cases[0].Detail.Limit, "context"))
		assert.Check(t, is.Contains(strings.Join(r.Warnings, "\n"), "larger context"))
	}
}

func TestArenaGradesNoAgentWhoseToolsAreDropped(t *testing.T) {
	if r, ok := trial(t, agent.Codex{}, slimCodex, 0); ok {
		assert.Equal(t, r.Counts, report.Counts{Error: 1})
		assert.Check(t, is.Contains(r.Cases[0].Reason, "set Model to the local model's own name"))
		assert.Check(t, is.Equal(r.served, work{}))
	}
}
