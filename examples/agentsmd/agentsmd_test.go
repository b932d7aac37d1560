//go:build experiments

// Does my AGENTS.md help on my own commits?
package agentsmd_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
)

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

func TestAgentsFileHelps(t *testing.T) {
	repo := sampleRepository(t)                          // in your repository: "."
	tasks, err := task.FromHistory(t.Context(), repo, 1) // a verdict needs dozens
	guide, readErr := os.ReadFile(filepath.Join(repo, "AGENTS.md"))
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	arena.Run(t, arena.Experiment{
		ID: "agents-md", Tasks: tasks, Agents: []agent.Agent{agent.Codex{}}, Script: script,
		Arms: []agent.Arm{
			{Name: "without", Without: []string{"AGENTS.md"}},
			// Today's file, since an older commit has an older one, or none.
			{Name: "with", Files: map[string]string{"AGENTS.md": string(guide)}},
		},
	})
}

// The script tests the wiring for free. EVALKIT_MODEL=live answers the question.
func script(arena.Setting) gateway.Script {
	return gateway.Script{gateway.Shell("git status --short"), gateway.Answer("I only looked.")}
}
