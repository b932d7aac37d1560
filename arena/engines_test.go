//go:build docker

package arena_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

func taskInImage(id, image string) task.Task {
	return task.Task{
		ID: id, Problem: "Make the file.", Files: map[string]string{"README": "\n"},
		Environment: task.Environment{Image: image}, FailToPass: []string{"made"},
		Grader: task.Grader{Command: "ls", Parse: func(files string) map[string]task.Status {
			if strings.Contains(files, "made") {
				return map[string]task.Status{"made": task.Passed}
			}
			return map[string]task.Status{"made": task.Failed}
		}},
		Patch: "--- /dev/null\n+++ b/made\n@@ -0,0 +1 @@\n+made\n",
	}
}

func TestAgentIsFetchedOnlyForTheTasksImage(t *testing.T) {
	const image = "agenteval-test-small"
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{ID: "emulated", Tasks: []task.Task{taskInImage("a", image)}, Agents: []agent.Agent{agent.Command{
			Name: "mine", Args: []string{"touch", "made"}, Install: func(ctx context.Context) (agent.Program, error) {
				_, arch, err := fixtures.Platform(ctx)
				assert.Check(t, is.Equal(arch, runtime.GOARCH))
				return agent.Program{}, err
			},
		}}})
		return
	}
	assert.NilError(t, testenv.HostImage(image, nil, nil))
	child := testenv.Child(t, "DOCKER_HOST="+testenv.EditedEngine(t, testenv.OnOtherArch))
	assert.Equal(t, child.Code, 0, child.Output)
	assert.DeepEqual(t, outcomes(child.Report(t, "emulated")), []string{"a/mine: pass"})
}

func TestPullLimitStopsTheRunWithOneMessage(t *testing.T) {
	if testenv.InChild() {
		var tasks []task.Task
		for i := range 30 {
			tasks = append(tasks, taskInImage(fmt.Sprint("t", i), fmt.Sprint("image", i)))
		}
		arena.Run(t, arena.Experiment{ID: "limit", Tasks: tasks, Agents: []agent.Agent{arena.Oracle}, Options: evalkit.Options{Parallel: 1}})
		return
	}
	var pulls atomic.Int32
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.44")
		switch {
		case strings.HasSuffix(r.URL.Path, "/images/create"):
			pulls.Add(1)
			http.Error(w, "toomanyrequests: You have reached your pull rate limit.", http.StatusInternalServerError)
		case strings.Contains(r.URL.Path, "/images/"):
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, `{"ID":"one","OSType":"linux","Architecture":"x86_64"}`)
		}
	}))
	defer engine.Close()
	child := testenv.Child(t, "DOCKER_HOST=tcp://"+engine.Listener.Addr().String(), "DOCKER_CONFIG="+t.TempDir(), "EVALKIT_CACHE="+t.TempDir())
	assert.Equal(t, child.Code, 1, child.Output)
	assert.Check(t, is.Regexp("limit on pulls is used up .* run `docker login`", child.Report(t, "limit").StatusReason))
	assert.Check(t, pulls.Load() <= 3, "the set-up's two, and the first trial's, but not %d", pulls.Load())
	assert.Check(t, is.Contains(child.Output, "interrupted after 1 of 30 trials"))
}
