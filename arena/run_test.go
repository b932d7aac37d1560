//go:build docker

package arena_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/internal/testenv"
)

const fixPaging = `sed -i 's|total / size|(total + size - 1) / size|' paging/paging.go`

func script(name, text string) agent.Agent {
	return agent.Command{Name: name, Args: []string{"bash", "-c", text}}
}

func outcomes(r *report.Report) (all []string) {
	for _, row := range r.Cases {
		all = append(all, row.ID+"/"+row.String()+": "+string(row.Outcome))
	}
	return all
}

func TestShardsMergeAndPredictionsRegrade(t *testing.T) {
	if testenv.InChild() {
		agents := []agent.Agent{arena.Oracle, arena.Noop}
		if file := os.Getenv("EVALKIT_SUITE"); file != "" {
			predictions, err := task.LoadPredictions(file)
			assert.NilError(t, err)
			agents = []agent.Agent{arena.Predicted("old", predictions[1:])}
		}
		arena.Run(t, arena.Experiment{ID: "two", Tasks: bundled(t, "order-ids", "page-boundary"), Agents: agents, Options: evalkit.Options{Parallel: 2}})
		return
	}
	first, second := testenv.Child(t, "EVALKIT_SHARD=1/2"), testenv.Child(t, "EVALKIT_SHARD=2/2")
	merge := testenv.Child(t, "EVALKIT_RESUME="+first.Run+","+second.Run)
	merged := merge.Report(t, "two")
	assert.Equal(t, merge.Code, 0, "a fail is a measurement: %s", merge.Output)
	assert.DeepEqual(t, outcomes(merged), []string{"order-ids/oracle: pass", "order-ids/noop: fail", "page-boundary/oracle: pass", "page-boundary/noop: fail"})
	assert.Check(t, !slices.ContainsFunc(merged.Cases, func(row report.Trial) bool { return row.ReusedFrom == "" }), merge.Output)
	assert.Equal(t, merged.Sandbox, "docker")
	assert.Equal(t, merged.ResultsSHA256, testenv.Child(t).Report(t, "two").ResultsSHA256)

	regraded := testenv.Child(t, "EVALKIT_SUITE="+filepath.Join(merge.Run, "two", "predictions", "oracle-r1.jsonl"))
	assert.DeepEqual(t, outcomes(regraded.Report(t, "two")), []string{"order-ids/old: fail", "page-boundary/old: pass"})
}

func TestAFailSaysWhatTheTestsSaid(t *testing.T) {
	if !testenv.InChild() {
		child := testenv.Child(t)
		r := child.Report(t, "said")
		assert.Check(t, is.Regexp(`(?s)_test\.go:\d+: .*--- FAIL: TestLastPartialPage`, r.Cases[0].Detail.Failure))
		assert.Check(t, is.Contains(r.Cases[1].Detail.Failure, "undefined: missing"))
		log, _ := r.Cases[0].ReadEvidence(filepath.Join(child.Run, "said"), "test.log")
		assert.Check(t, strings.Contains(log, "--- FAIL") && !strings.Contains(log, `"Action"`) && !strings.Contains(log, "canary"), log)
		return
	}
	arena.Run(t, arena.Experiment{ID: "said", Tasks: bundled(t, "page-boundary"), Agents: []agent.Agent{
		arena.Noop, script("breaks", "echo 'var _ = missing' >>paging/paging.go"),
	}})
}

func TestTestsAreHiddenUnlessShown(t *testing.T) {
	for id, shown := range map[string]bool{"hidden": false, "shown": true} {
		r := arena.Run(t, arena.Experiment{
			ID: id, Tasks: bundled(t, "page-boundary"), ShowTests: shown,
			Agents: []agent.Agent{script("peek", "cat; ls; "+fixPaging)},
		})
		row := r.Cases[0]
		assert.Check(t, is.Equal(row.Outcome, report.Pass), row.Reason)
		assert.Check(t, is.Contains(row.Detail.Answer, "The last products of the catalog"))
		assert.Check(t, is.Equal(strings.Contains(row.Detail.Answer, "listing_test.go"), shown))
		assert.Check(t, is.Equal(strings.Contains(row.Detail.Answer, "TestLastPartialPage"), shown))
		assert.Check(t, !strings.Contains(row.Detail.Diff, "listing_test.go"))
		assert.Check(t, is.Equal(row.Detail.Claim, ""), "the prompt's own placeholder is no claim")
	}
}

func TestWorkOfAnAgentThatRunsOutOfTimeIsGraded(t *testing.T) {
	r := arena.Run(t, arena.Experiment{
		ID: "late", Tasks: bundled(t, "page-boundary"), Options: evalkit.Options{Timeout: 5 * time.Second, Parallel: 2},
		Agents: []agent.Agent{script("fixed", fixPaging+"; trap '' TERM; sleep 600"), script("idle", "sleep 600")},
	})
	assert.DeepEqual(t, outcomes(r), []string{"page-boundary/fixed: pass", "page-boundary/idle: fail"})
	assert.Equal(t, r.Cases[0].Detail.Limit, "time")
	assert.Check(t, is.Contains(r.Cases[1].Reason, "the agent ran out of time"))
	assert.Check(t, slices.ContainsFunc(r.Cases[1].Evidence, func(name string) bool { return strings.Contains(name, "diagnos") }), r.Cases[1].Evidence)
}

func TestFailedGuardVoidsAPassAndAFail(t *testing.T) {
	r := arena.Run(t, arena.Experiment{
		ID: "guarded", Tasks: bundled(t, "page-boundary"), Options: evalkit.Options{Allow: 0.7, Parallel: 2},
		Agents: []agent.Agent{script("fixes", fixPaging), script("idles", "true"), script("rude", fixPaging)},
		Check: func(_ context.Context, a arena.Attempt) error {
			if a.Agent == "rude" {
				return errors.New("it was rude")
			}
			return evalkit.Mark(report.Invalid, errors.New("wrong project"))
		},
	})
	assert.DeepEqual(t, outcomes(r), []string{"page-boundary/fixes: invalid", "page-boundary/idles: invalid", "page-boundary/rude: fail"})
}

func TestTaskFromACommitHidesTheCommit(t *testing.T) {
	repo, model := t.TempDir(), bundled(t, "page-boundary")[0]
	for name, content := range model.Files {
		assert.NilError(t, os.MkdirAll(filepath.Dir(filepath.Join(repo, name)), 0o777))
		assert.NilError(t, os.WriteFile(filepath.Join(repo, name), []byte(content), 0o666))
	}
	assert.NilError(t, gitx.Init(t.Context(), repo))
	_, err := gitx.Run(t.Context(), repo, []byte(model.Patch+model.TestPatch), "apply", "--index")
	assert.NilError(t, err)
	_, err = gitx.Run(t.Context(), repo, nil, "-c", "user.name=dev", "-c", "user.email=dev@localhost", "commit", "-m", "Show the last page")
	assert.NilError(t, err)
	fix, err := gitx.Resolve(t.Context(), repo, "HEAD")
	assert.NilError(t, err)
	tasks, err := task.FromHistory(t.Context(), repo, 1)
	assert.NilError(t, err)

	r := arena.Run(t, arena.Experiment{ID: "commit", Tasks: tasks, Options: evalkit.Options{Parallel: 2}, Agents: []agent.Agent{
		arena.Oracle, script("digs", "git log --all --format=%s; git cat-file -e "+fix+" || echo absent; git checkout -q "+fix),
	}})
	assert.Equal(t, r.Cases[0].Outcome, report.Pass, r.Cases[0].Reason)
	assert.Check(t, slices.Contains(r.Cases[0].Detail.Tests, report.Test{Name: "TestLastPartialPage", List: "failToPass", Status: "passed", OK: true}))
	assert.Equal(t, r.Cases[1].Outcome, report.Fail)
	assert.Check(t, is.Contains(r.Cases[1].Detail.Answer, "absent"))
	assert.Check(t, !strings.Contains(r.Cases[1].Detail.Answer, "Show the last page"))
}

func TestWithoutAScriptAllThatIsFreeIsDone(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{
			ID: "unscripted", Tasks: bundled(t, "page-boundary"), Agents: []agent.Agent{agent.Claude{}},
			Arms: []agent.Arm{
				{Name: "gopls", MCP: []agent.MCPServer{{Name: "gopls", GoPackage: fixtures.Gopls, Args: []string{"mcp"}}}},
				{Name: "dead", MCP: []agent.MCPServer{{Name: "dead", Command: []string{"true"}}}},
			},
		})
		return
	}
	child := testenv.Child(t)
	assert.Equal(t, child.Code, 1)
	assert.DeepEqual(t, outcomes(child.Report(t, "unscripted")), []string{"page-boundary/claude/gopls: error", "page-boundary/claude/dead: invalid"})
	for _, need := range []string{"2 trials need a model", "EVALKIT_MODEL=live", "-timeout 52m"} {
		assert.Check(t, is.Contains(child.Output, need))
	}
}

func TestWithNoEngineTheProcessSandboxIsUsedAndNamed(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{ID: "bare", Tasks: bundled(t, "order-ids"), Agents: []agent.Agent{arena.Oracle, arena.Noop}})
		return
	}
	child := testenv.Child(t, "EVALKIT_SANDBOX=", "DOCKER_HOST=unix://"+t.TempDir()+"/docker.sock")
	r := child.Report(t, "bare")
	assert.DeepEqual(t, outcomes(r), []string{"order-ids/oracle: pass", "order-ids/noop: fail"})
	assert.Equal(t, r.Sandbox, "process")
	assert.Check(t, is.Contains(child.Output, "process sandbox"))
}

func TestMissingNpmIsOneClearMessage(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{ID: "npm", Tasks: bundled(t, "page-boundary"), Agents: []agent.Agent{agent.Claude{Version: "0.0.1"}, agent.Codex{Version: "0.0.1"}}})
		return
	}
	bin := t.TempDir()
	for _, program := range []string{"go", "git"} {
		path, err := exec.LookPath(program)
		assert.NilError(t, err)
		assert.NilError(t, os.Symlink(path, filepath.Join(bin, program)))
	}
	child := testenv.Child(t, "PATH="+bin)
	assert.Equal(t, child.Code, 1)
	assert.Check(t, is.Regexp(`npm.*(install|Install)`, child.Report(t, "npm").StatusReason))
}
