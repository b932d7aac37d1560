package trials

import (
	"os"
	"testing"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures/agent"
)

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

func run(t *testing.T, a agent.Agent, grader task.Grader) {
	tasks, err := task.Load("../../../../arena/testdata/tasks/page-boundary.txtar")
	if err != nil {
		t.Fatal(err)
	}
	tasks[0].Grader = grader
	if grader.Parse != nil {
		tasks[0].FailToPass, tasks[0].PassToPass = []string{"fixed"}, nil
		tasks[0].Environment.Image = "agenteval-bench"
		delete(tasks[0].Files, "go.mod") // the image has no Go
	}
	arena.Run(t, arena.Experiment{ID: "trials", Tasks: tasks, Agents: []agent.Agent{a}})
}

func TestTrivial(t *testing.T) {
	run(t, arena.Noop, task.Grader{
		Command: "grep -c 'size - 1' paging/paging.go",
		Parse: func(output string) map[string]task.Status {
			if output == "1\n" {
				return map[string]task.Status{"fixed": task.Passed}
			}
			return map[string]task.Status{"fixed": task.Failed}
		},
	})
}

func TestWarm(t *testing.T) { run(t, arena.Oracle, task.Grader{}) }

func TestCold(t *testing.T) {
	run(t, arena.Oracle, task.Grader{Vars: map[string]string{"GOCACHE": "/tmp/empty"}})
}

// TestHarborTask is the work that Harbor itself is timed on.
func TestHarborTask(t *testing.T) {
	tasks, err := task.Load("trivial")
	if err != nil {
		t.Fatal(err)
	}
	arena.Run(t, arena.Experiment{ID: "trials", Tasks: tasks, Agents: []agent.Agent{arena.Noop}})
}
