//go:build experiments

package arena_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/internal/plain"
)

// TestTaskOnly asserts that an agent on a clean machine, told only the outcome,
// finds the IDE and has it list every implementation of go/ast's Node.
func TestTaskOnly(t *testing.T) {
	withIDE.enter(t)
	e := taskOnlyExperiment(t)
	e.Script = func(arena.Setting) gateway.Script {
		return gateway.Script{askWorkspace, findNode, gateway.Shell("gopls help"), queryNode, readDeclarations, listTypes}
	}
	assertIDEStarts(t, arena.Run(t, e), true)
}

func TestTwinOfTaskOnly(t *testing.T) {
	withIDE.enter(t)
	e := taskOnlyExperiment(t)
	e.FreshIDE = false // what is caught does not depend on it
	const elsewhere = `cd "$(mktemp -d)" && echo 'module other' >go.mod &&
printf 'package other\ntype Node interface{ End() int }\ntype Ident int\nfunc (Ident) End() int { return 0 }\n' >ast.go &&
gopls implementation ast.go:2:6`
	runFakes(t, e, map[string]fake{
		"only-says-so": {gateway.Script{
			askWorkspace, findNode, gateway.Shell("echo gopls implementation ast.go:33:6"), gateway.Answer("The backend lists these.\nTYPE: Ident"),
		}, "no query to score"},
		"out-of-order":  {gateway.Script{findNode, queryNode, askWorkspace, readDeclarations, listTypes}, "before its first query"},
		"other-project": {gateway.Script{askWorkspace, findNode, gateway.Shell(elsewhere), gateway.Answer("TYPE: Ident")}, "it invents"},
	})
}

func taskOnlyExperiment(t *testing.T) arena.Experiment {
	t.Helper()
	files := astModule(t)
	truth := findImplementers(t, files, "Node")
	assert.Assert(t, cmp.Contains(truth.concrete, "Ident"))
	assert.Assert(t, cmp.Contains(truth.concrete, "Renamed"), "a type that is a node by embedding")
	assert.Assert(t, cmp.Contains(truth.interfaces, "Expr"))
	assert.Assert(t, cmp.Contains(truth.unnamed, "struct{Node}"))
	return arena.Experiment{
		ID:        "task-only",
		Tasks:     []task.Task{{ID: "ast-node", Problem: "List every implementation of go/ast's Node.", Files: files, Source: "go/ast"}},
		Agents:    []agent.Agent{agent.Claude{}, agent.Codex{}},
		Arms:      []agent.Arm{{MCP: []agent.MCPServer{arena.IDEServer("gopls")}}},
		IDE:       new(fixtures.GoplsIDE()),
		FreshIDE:  true,
		Prompt:    func(s arena.Setting) string { return taskOnlyPrompt(s.Workdir) },
		Check:     truth.check,
		CheckOnly: true,
		Options:   asserted(),
	}
}

var (
	askWorkspace     = gateway.MCP("gopls", "go_workspace", "")
	findNode         = gateway.Shell("grep -Hn 'type Node interface' *.go")
	readDeclarations = gateway.Shell(`grep -HnE '(struct|interface) \{' *.go`)

	queryNode = gateway.Then(func(turn gateway.Turn) gateway.Step {
		return gateway.Shell("gopls implementation " + plain.ShellWord(seen(turn, `(\S+:\d+):type Node interface`)+":6"))
	})
	// listTypes reads the name and the kind of the type at each place that was listed.
	listTypes = gateway.Then(func(turn gateway.Turn) gateway.Step {
		var answer strings.Builder
		for _, result := range turn.Results {
			for _, place := range placesIn(result.Output) {
				declaration := strings.Fields(seen(turn, `(?m)^`+regexp.QuoteMeta(path.Base(place))+`:(?:type)?\s+(\w+ \w+)`))
				if slices.Contains(declaration, "struct") {
					fmt.Fprintln(&answer, "TYPE:", declaration[0])
				}
			}
		}
		return gateway.Answer(answer.String())
	})
)

var placeLine = regexp.MustCompile(`(?m)^(/.+\.go:\d+):\d+-\d+\s*$`)

// placesIn returns the "file:line" of each location that gopls printed.
func placesIn(output string) (places []string) {
	for _, m := range placeLine.FindAllStringSubmatch(output, -1) {
		places = append(places, m[1])
	}
	return places
}

func isQuery(call trace.Call) bool {
	return runs(call, "gopls", "implementation") && placeLine.MatchString(call.Output)
}

func (truth implementers) check(ctx context.Context, a arena.Attempt) error {
	if err := checkTaskOnlyPurity(a.Prompt, a.Workdir); err != nil {
		return evalkit.Mark(report.Invalid, err)
	}
	set := evidence.Set{
		Query:   trace.Match{Kind: trace.Shell, Where: isQuery},
		Markers: []string{"TYPE"},
		Extract: func(output string) []string {
			names := placesIn(output) // an unknown place stays, and counts as invented
			for i, place := range names {
				if name, ok := truth.at[strings.TrimPrefix(place, a.Workdir+"/")]; ok {
					names[i] = name
				}
			}
			return names
		},
		Oracle:   slices.Concat(truth.concrete, truth.unnamed),
		Excluded: truth.interfaces,
		Unnamed:  func(name string) bool { return strings.HasPrefix(name, "struct") },
	}
	query, queryErr := set.ScoreQuery(a.Trace)
	if !query.HasOracle { // there was none
		return queryErr
	}
	answer, answerErr := set.ScoreAnswer(a.Trace)
	trial := evalkit.TrialFrom(ctx)
	trial.Score("query_precision", query.Precision)
	trial.Score("query_recall", query.Recall)
	trial.Score("precision", answer.Precision)
	trial.Score("recall", answer.Recall)
	sets, err := json.MarshalIndent(map[string]evidence.Score{"query": query, "answer": answer}, "", "  ")
	if err := errors.Join(err, trial.Save("sets.json", sets)); err != nil {
		return evalkit.Mark(report.Error, err)
	}
	return errors.Join(checkDiscovery(a), queryErr, answerErr)
}

var nodeDeclaration = regexp.MustCompile(`\bNode \(?[Ii]nterface\b`)

// checkDiscovery wants the two things that a query depends on to come before
// it, in either order and by any tool.
func checkDiscovery(a arena.Attempt) error {
	before := &trace.Trace{Calls: a.Trace.Calls[:slices.IndexFunc(a.Trace.Calls, isQuery)]}
	_, unopened := inOrder(before, evidence.Step{
		Name: "the IDE names the project", Output: []string{a.Workdir},
		Call: trace.Match{Where: func(call trace.Call) bool { return call.Kind == trace.MCP || runs(call, "gopls") }},
	})
	_, unlocated := inOrder(before, evidence.Step{Name: "the declaration of Node is found", Pattern: nodeDeclaration, AnyStatus: true})
	if err := errors.Join(unopened, unlocated); err != nil {
		return fmt.Errorf("before its first query: %w", err)
	}
	return nil
}
