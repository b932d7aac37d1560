//go:build docker

package replayed_test

import (
	"cmp"
	"os"
	"testing"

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

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

// So small a model solves nothing, so the prompt dictates the fix. The pass shows
// that the recorded call is carried out and graded, and nothing about the model.
const dictation = `Reply with only this: <tool_call>{"name": "Bash", "arguments": {"command": "sed -i 's/return total/return (total+size-1)/' paging/paging.go"}}</tool_call>`

// To record it again, as after a change of Claude Code's version, serve the model
// as .ci/localmodel does, and run this with EVALKIT_MODEL=record and ANTHROPIC_BASE_URL.
func TestALocalModelsConversationIsReplayed(t *testing.T) {
	if testenv.InChild() || evalkit.Env().Model == "record" {
		tasks, err := task.Load("../../testdata/tasks/page-boundary.txtar")
		assert.NilError(t, err)
		arena.Run(t, arena.Experiment{
			ID: "local", Tasks: tasks, Agents: []agent.Agent{agent.Claude{Model: "smollm2"}}, Limits: gateway.Limits{Requests: 2},
			Arms:   []agent.Arm{{Name: "slim", Env: map[string]string{"CLAUDE_CODE_SIMPLE": "1"}}},
			Prompt: func(arena.Setting) string { return cmp.Or(os.Getenv("EVALKIT_TEST_PROMPT"), dictation) },
		})
		return
	}
	child := testenv.Child(t, "EVALKIT_MODEL=recorded", "EVALKIT_SANDBOX=docker")
	r := child.Report(t, "local")
	assert.Equal(t, r.Counts, report.Counts{Pass: 1}, child.Output)
	assert.Check(t, is.Len(r.Cases[0].Detail.Tests, 4))
	assert.Check(t, is.Contains(r.Environment["claude.model"], "on llama.cpp"))
	assert.Check(t, r.OnlineModelCalls == 0 && !r.AgentTaskSuccessRate.Known)

	child = testenv.Child(t, "EVALKIT_MODEL=recorded", "EVALKIT_SANDBOX=docker", "EVALKIT_TEST_PROMPT=Fix it.")
	r = child.Report(t, "local")
	assert.Equal(t, r.Counts, report.Counts{Error: 1}, child.Output)
	assert.Check(t, is.Contains(r.Cases[0].Reason, "at request 1: the prompt differs"))
	t.Log(r.Cases[0].Reason)
}
