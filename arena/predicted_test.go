//go:build docker

package arena_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/internal/testenv"
)

func predictions(patch string, ids ...string) (all []task.Prediction) {
	for _, id := range ids {
		all = append(all, task.Prediction{InstanceID: id, Patch: patch})
	}
	return all
}

func TestPredictionsThatDoNotPairWithTasksAreRefused(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{ID: "p", Tasks: []task.Task{sayYes()}, Agents: []agent.Agent{
			arena.Predicted("twice", predictions("", "yes", "yes")), arena.Predicted("other", predictions("", "door-4")),
		}})
		return
	}
	child := testenv.Child(t)
	assert.Equal(t, child.Code, 1)
	assert.Check(t, is.Contains(child.Output, `"twice" has several predictions for ["yes"]`))
	assert.Check(t, is.Contains(child.Output, `"other" has predictions for ["door-4"], which the run lacks, and none for ["yes"]`))
}

func TestInexactPredictionsAreGradedWithANote(t *testing.T) {
	tk := sayYes()
	tk.Files, tk.Repo, tk.BaseCommit = nil, t.TempDir(), "HEAD"
	git := func(content string, args ...string) string {
		assert.NilError(t, os.WriteFile(tk.Repo+"/answer", []byte(content), 0o644))
		out, err := gitx.Run(t.Context(), tk.Repo, nil, args...)
		assert.NilError(t, err)
		return string(out)
	}
	git("", "init")
	git("a\nb\nc\nd\nno\n", "add", ".")
	git("", "commit", "-m", "First")
	earlier := git("A\nb\nc\nd\nyes\n", "diff")
	git("a\nb\nC\nd\nno\n", "commit", "-am", "Second")
	tk.Patch = git("a\nb\nC\nd\nyes\n", "diff")
	r := arena.Run(t, arena.Experiment{ID: "inexact", Tasks: []task.Task{tk}, Agents: []agent.Agent{
		arena.Predicted("earlier", predictions(earlier, "yes")),
		arena.Predicted("stale", predictions(strings.Replace(tk.Patch, " b\n", " x\n", 1), "yes", "spare")),
	}})
	assert.DeepEqual(t, outcomes(r), []string{"yes/earlier: pass", "yes/stale: pass"})
	assert.Check(t, is.Contains(fmt.Sprint(r.Cases[0].Detail.Notes), "three-way merge"))
	assert.Check(t, is.Contains(fmt.Sprint(r.Cases[1].Detail.Notes), "has fuzz 1"))
	assert.Check(t, is.Contains(fmt.Sprint(r.Warnings), `["spare"]`))
}

func TestGradersNetworkIsNotTheAgents(t *testing.T) {
	const online = "ls /sys/class/net | grep -qvx lo"
	tk := sayYes()
	tk.Grader.Network, tk.Grader.Command = true, online+" && cat answer"
	r := arena.Run(t, arena.Experiment{ID: "network", Tasks: []task.Task{tk}, Agents: []agent.Agent{script("offline", online+" || echo yes >answer")}})
	assert.DeepEqual(t, outcomes(r), []string{"yes/offline: pass"})
}
