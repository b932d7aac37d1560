//go:build conformance

package task

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agenteval/agenteval/internal/testenv"
)

func loadReference(t *testing.T, path string, want int) []Task {
	t.Helper()
	tasks, err := Load(filepath.Join(testenv.Shared(t), "reference", path))
	assert.NilError(t, err)
	assert.Equal(t, len(tasks), want)
	for _, task := range tasks {
		_, err := syntax.NewParser().Parse(strings.NewReader(task.Grader.Command), task.ID)
		assert.NilError(t, err)
		for _, patch := range []string{task.Patch, task.TestPatch} {
			if patch != "" { // git refuses to count the lines of a corrupt patch
				git(t, t.TempDir(), patch+"\n", "apply", "--numstat")
			}
		}
	}
	return tasks
}

func TestPublishedSWEBench(t *testing.T) {
	for file, n := range map[string]int{"swe-bench-verified-50a.jsonl": 50, "swe-bench-lite-five.json": 5, "swe-bench-dev-one.json": 1} {
		for _, task := range loadReference(t, "datasets/"+file, n) {
			assert.Assert(t, strings.HasPrefix(task.Environment.Image, "swebench/sweb.eval.x86_64."), task.ID)
			assert.Assert(t, task.Grader.Format != "" && len(task.Repairs) == 0, task.ID)
			last := task.Grader.Command[strings.LastIndex(task.Grader.Command, " "):]
			assert.Assert(t, strings.Contains(last, "."), "%s runs no test file: %s", task.ID, task.Grader.Command)
			if task.Grader.Format == Pytest {
				file, _, _ := strings.Cut(task.FailToPass[0], "::")
				assert.Assert(t, strings.Contains(task.Grader.Command, " "+file), task.ID)
			}
		}
	}
}

func TestPublishedDPAIA(t *testing.T) {
	tasks := loadReference(t, "datasets/dpaia-sample.json", 3)
	for i, task := range tasks {
		assert.Equal(t, task.BuildSystem, []string{"gradle", "maven", "maven"}[i])
		for _, class := range task.FailToPass {
			assert.Assert(t, strings.Contains(task.Grader.Command, class), task.Grader.Command)
		}
	}
	assert.Assert(t, strings.Contains(tasks[1].TestPatch, "@@ -255,6 +265,6 @@"))
	assert.Assert(t, strings.Contains(strings.Join(tasks[1].Repairs, "\n"), "@@ -255,7 +265,7 @@"))
}

func TestHarborCookbook(t *testing.T) {
	tasks := loadReference(t, "harbor-cookbook", 2)
	assert.Equal(t, ids(tasks), "mcp-tools simple-task")
	assert.Assert(t, strings.Contains(tasks[0].Unusable, "environment.mcp_servers is not supported"), tasks[0].Unusable)
	simple := loadReference(t, "harbor-cookbook/simple-task/task.toml", 1)[0]
	assert.Equal(t, simple.TimeLimit, 2*time.Minute)
	assert.Equal(t, simple.Environment.MemoryMB, 2048)
}
