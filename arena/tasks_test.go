//go:build experiments

package arena_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
)

// TestTasks asks whether gopls's MCP server helps. With a live model it
// measures. Scripted, it asserts that each script gets the verdict it deserves.
func TestTasks(t *testing.T) {
	withoutIDE.enter(t)
	suite := evalkit.Env().Suite
	e := tasksExperiment(t, "tasks", cmp.Or(suite, bundledTasks))
	if suite == "" {
		e.Script = func(s arena.Setting) gateway.Script {
			return append(firstCall(s), playFor(s.Task.ID, s.Agent, s.Arm).script(s.Task)...)
		}
		if !evalkit.Env().Live() {
			e.Gates = []evalkit.Gate{{Name: "each script gets the verdict it deserves", Check: deservedVerdicts}}
		}
	} else {
		e.Agents = append(e.Agents, arena.Oracle, arena.Noop) // these need no script
		e.Timeout = 0                                         // a dataset's own limits
	}
	arena.Run(t, e)
}

// TestTwinOfTasks shows that an agent that only talks about the tool is graded,
// and does not count as having used it.
func TestTwinOfTasks(t *testing.T) {
	withoutIDE.enter(t)
	e := tasksExperiment(t, "tasks-twin", bundledTasks+"/page-boundary.txtar")
	e.Agents, e.Arms = e.Agents[:1], e.Arms[1:]
	e.Check = func(ctx context.Context, a arena.Attempt) error {
		return errors.Join(checkUse(ctx, a), a.Trace.Called(trace.Match{Kind: trace.MCP, Server: "gopls"}))
	}
	e.Script = func(s arena.Setting) gateway.Script {
		return append(gateway.Script{gateway.Say("I called go_workspace: the module is in `" + s.Workdir + "`.")}, rightFix.script(s.Task)...)
	}
	for _, row := range runTwin(t, e, map[string]string{"page-boundary": "gopls"}).Cases {
		assert.DeepEqual(t, row.Scores, map[string]float64{usedScore: 0})
	}
}

// usedScore is 1 if the agent called the server, so its mean is the arm's rate of use.
const usedScore = "used_gopls"

func checkUse(ctx context.Context, a arena.Attempt) error {
	if a.Arm != "mcp" {
		return nil
	}
	server := trace.Match{Kind: trace.MCP, Server: "gopls"}
	if a.Trace.Called(server) == nil {
		evalkit.TrialFrom(ctx).Score(usedScore, 1)
	} else if a.Trace.NeverCalled(server) == nil {
		evalkit.TrialFrom(ctx).Score(usedScore, 0)
	}
	return checkWiring(a)
}

// checkWiring voids a trial whose tool was miswired, but not one that left it unused.
func checkWiring(a arena.Attempt) error {
	guard := evidence.GoplsGuard(a.Workdir)
	if a.Trace.NeverCalled(guard.Calls) == nil {
		return nil
	}
	return evalkit.Mark(report.Invalid, guard.Check(a.Trace))
}

func TestOnlyAMiswiredToolVoidsATrial(t *testing.T) {
	call := func(name, status, output string) []trace.Call {
		return []trace.Call{{Kind: trace.MCP, Server: "gopls", Name: name, Status: status, Output: output, Finished: true}}
	}
	calls := map[string][]trace.Call{
		"unused": nil, "other": call("go_search", trace.OK, ""), "right": call("go_workspace", trace.OK, "The `/w` directory"),
		"wrong": call("go_workspace", trace.OK, "The `/other` directory"), "failed": call("go_workspace", trace.Failed, "no views"),
	}
	for name, want := range map[string]report.Outcome{"unused": report.Pass, "other": report.Pass, "right": report.Pass, "wrong": report.Invalid, "failed": report.Invalid} {
		did := &agent.Result{Trace: &trace.Trace{Agent: trace.Claude, Complete: true, Calls: calls[name]}}
		err := checkWiring(arena.Attempt{Setting: arena.Setting{Arm: "mcp", Workdir: "/w"}, Result: did})
		assert.Equal(t, evalkit.OutcomeOf(err), want, "%s: %v", name, err)
	}
}

func tasksExperiment(t *testing.T, id, path string) arena.Experiment {
	t.Helper()
	tasks, err := task.Load(path)
	if err != nil {
		t.Error(err) // the records that did load still run
	}
	return arena.Experiment{
		ID:     id,
		Tasks:  tasks,
		Agents: []agent.Agent{agent.Claude{}, agent.Codex{}},
		Arms: []agent.Arm{{Name: "none"}, {
			Name:         "mcp",
			Instructions: "The gopls MCP server knows this Go workspace. Call its go_workspace tool first. Use its other tools to find references and to check your edits.",
			MCP:          []agent.MCPServer{{Name: "gopls", GoPackage: fixtures.Gopls, Args: []string{"mcp"}}},
		}},
		Check:   checkUse,
		Options: evalkit.Options{Timeout: 10 * time.Minute, Parallel: 2},
	}
}

func firstCall(s arena.Setting) gateway.Script {
	if s.Arm != "mcp" {
		return nil
	}
	return gateway.Script{gateway.MCP("gopls", "go_workspace", "")}
}

func deservedVerdicts(r *report.Report) error {
	var problems []error
	for _, row := range r.Cases {
		if err := playFor(row.ID, row.Agent, row.Arm).deserves(row); err != nil {
			problems = append(problems, fmt.Errorf("%s/%s: %w", row.ID, row.Variant, err))
		} else if row.Arm == "mcp" && row.Scores[usedScore] != 1 {
			problems = append(problems, fmt.Errorf("%s/%s: its call to the server was not counted", row.ID, row.Variant))
		}
	}
	return errors.Join(problems...)
}
