//go:build docker

package arena_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

// A set-up command, a test command, a patch and an agent each try the user's
// folder. The trials pass only if none of them can read it.
func TestNoEngineKeepsTheUsersFilesSafe(t *testing.T) {
	if testenv.InChild() {
		reach := fmt.Sprintf("touch %[1]q/marker 2>/dev/null; if [ -r %[1]q/private ]; then exit 1; fi\n", os.Getenv("MINE"))
		tk := scriptTask(t, "reach", "status=failed", reach+"status=passed")
		tk.Environment.Setup, tk.Grader.Command = []string{reach}, reach+tk.Grader.Command
		agents := []agent.Agent{arena.Oracle, script("command", reach+"echo status=passed >answer")}
		arena.Run(t, arena.Experiment{ID: "safe", Tasks: []task.Task{tk}, Agents: agents})
		return
	}
	testenv.NeedNamespaces(t)
	mine := t.TempDir()
	writeTree(t, mine, map[string]string{"private": "mine"})
	child := testenv.Child(t, "MINE="+mine, "EVALKIT_SANDBOX=", "DOCKER_HOST=unix://"+filepath.Join(mine, "none.sock"))
	assert.Check(t, is.DeepEqual(outcomes(child.Report(t, "safe")), []string{"reach/oracle: pass", "reach/command: pass"}), child.Output)
	_, err := os.Stat(filepath.Join(mine, "marker"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}
