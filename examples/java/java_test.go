//go:build experiments

// Does an IDE help an agent on a Java project? Can the agent find the IDE by
// itself, and can it use a debugger?
package java_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
)

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

const shop = "testdata/shop.txtar"

func load(t *testing.T, path string) []task.Task {
	t.Helper()
	tasks, err := task.Load(path)
	assert.NilError(t, err)
	return tasks
}

// eclipse comes from conda-forge, unless JDTLS_HOME names a folder.
func eclipse() *fixtures.IDE { return new(fixtures.EclipseIDE(os.Getenv("JDTLS_HOME"))) }

// TestIDEHelps runs the small shop, or the Maven tasks that EVALKIT_SUITE names.
func TestIDEHelps(t *testing.T) {
	e := arena.Experiment{
		ID:     "java-ide",
		Tasks:  load(t, cmp.Or(evalkit.Env().Suite, shop)),
		Agents: []agent.Agent{agent.Claude{}},
		IDE:    eclipse(),
		Arms: []agent.Arm{
			{Name: "without"},
			{Name: "with", MCP: []agent.MCPServer{arena.IDEServer("java")}, Instructions: "An IDE has this project open. Call java_projects first."},
		},
		Check:  checkWiring,
		Script: script,
	}
	if !evalkit.Env().Live() {
		e.Gates = []evalkit.Gate{evalkit.AllPass()} // both scripts apply the reference fix
	}
	arena.Run(t, e)
}

// checkWiring voids a trial whose IDE had another project open. One in which the
// agent left the IDE alone is graded like any other.
func checkWiring(_ context.Context, a arena.Attempt) error {
	guard := evidence.EclipseGuard(a.Workdir)
	if a.Trace.NeverCalled(guard.Calls) == nil {
		return nil
	}
	return evalkit.Mark(report.Invalid, guard.Check(a.Trace))
}

// script tests the wiring for free. EVALKIT_MODEL=live answers the question.
// With the IDE it makes the fix only if the IDE has shown it the right file.
func script(s arena.Setting) gateway.Script {
	fix, done := gateway.Shell("printf %s "+quoted(s.Task.Patch)+" | git apply"), gateway.Answer("ARENA_FIX_APPLIED: yes")
	changed := regexp.MustCompile(`(?m)^--- a/(.*/(\w+)\.java)$`).FindStringSubmatch(s.Task.Patch)
	if s.Arm == "without" || changed == nil {
		return gateway.Script{fix, done}
	}
	return gateway.Script{
		gateway.MCP("java", "java_projects", ""),
		gateway.MCP("java", "java_symbols", fmt.Sprintf(`{"query": %q}`, changed[2])),
		gateway.Then(func(turn gateway.Turn) gateway.Step {
			return gateway.MCP("java", "java_references", fmt.Sprintf(`{"symbol": %q}`, seen(turn, `([\w.]+) `+regexp.QuoteMeta(changed[1]))))
		}),
		gateway.Then(func(turn gateway.Turn) gateway.Step {
			if seen(turn, `declared: (\S+):\d+`) != changed[1] {
				return gateway.Answer("ARENA_FIX_APPLIED: no")
			}
			return fix
		}),
		gateway.MCP("java", "java_diagnostics", ""),
		gateway.Then(func(turn gateway.Turn) gateway.Step {
			return gateway.Answer("ARENA_FIX_APPLIED: yes\nARENA_SUMMARY: The compiler now finds " + seen(turn, `errors: (\d+)`) + " errors.")
		}),
	}
}

// seen returns the pattern's group in the newest tool result that matches it.
func seen(turn gateway.Turn, pattern string) string {
	for _, result := range slices.Backward(turn.Results) {
		if m := regexp.MustCompile(pattern).FindStringSubmatch(result.Output); m != nil {
			return m[1]
		}
	}
	return "not-found"
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
