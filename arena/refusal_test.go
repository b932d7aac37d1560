package arena_test

import (
	"os"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

const bundledTasks = "testdata/tasks"

func bundled(t testing.TB, ids ...string) []task.Task {
	t.Helper()
	tasks, err := task.Load(bundledTasks)
	assert.NilError(t, err)
	tasks, err = task.Select(tasks, task.Filter{IDs: ids})
	assert.NilError(t, err)
	return tasks
}

// Each of these must be refused before anything is fetched or started, which
// the empty cache shows.
func TestRunIsRefusedWithOneClearMessage(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{ID: "refused", Tasks: bundled(t), Agents: []agent.Agent{agent.Claude{}}})
		return
	}
	const nowhere = "ANTHROPIC_BASE_URL=http://127.0.0.1:1"
	deadEngine := "DOCKER_HOST=unix://" + t.TempDir() + "/docker.sock"
	for _, c := range []struct {
		want     string
		settings []string
	}{
		{"ANTHROPIC_API_KEY", []string{"EVALKIT_MODEL=live", "ANTHROPIC_BASE_URL=https://vendor.invalid", "-test.timeout=0"}},
		{"6 live trials may take 1h30m0s, and go test's timeout leaves", []string{"EVALKIT_MODEL=live", "ANTHROPIC_API_KEY=made-up-key-1", nowhere}},
		{"pass -timeout 52m", []string{"EVALKIT_MODEL=live", "ANTHROPIC_API_KEY=made-up-key-1", nowhere, "EVALKIT_PARALLEL=3"}},
		{"EVALKIT_SANDBOX=process", []string{"EVALKIT_SANDBOX=docker", deadEngine}},
	} {
		cache := t.TempDir()
		child := testenv.Child(t, append(c.settings, "EVALKIT_CACHE="+cache)...)
		assert.Check(t, is.Equal(child.Code, 1), child.Output)
		assert.Check(t, is.Contains(child.Output, c.want))
		assert.Check(t, is.Len(child.Report(t, "refused").Cases, 0))
		entries, err := os.ReadDir(cache)
		assert.NilError(t, err)
		assert.Check(t, is.Len(entries, 0), c.want)
	}
}

func TestNothingSelectedCostsNothing(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{ID: "idle", Tasks: bundled(t), Agents: []agent.Agent{agent.Claude{}}})
		return
	}
	child := testenv.Child(t, "-test.run="+t.Name()+"/no-such-task", "EVALKIT_SANDBOX=docker", "DOCKER_HOST=unix://"+t.TempDir()+"/docker.sock")
	assert.Equal(t, child.Code, 0, child.Output)
	assert.Equal(t, child.Run, "")
}

func TestBadExperimentListsEveryProblem(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{
			ID: "bad", Agents: []agent.Agent{arena.Oracle}, CheckOnly: true,
			Arms: []agent.Arm{{}, {Name: "ide", MCP: []agent.MCPServer{arena.IDEServer("ide")}}},
		})
		return
	}
	child := testenv.Child(t)
	assert.Equal(t, child.Run, "")
	for _, complaint := range []string{"no tasks", "CheckOnly needs a Check", "arm 1 has no name", "has no IDE", `"oracle" runs no program`} {
		assert.Check(t, is.Contains(child.Output, complaint))
	}
}
