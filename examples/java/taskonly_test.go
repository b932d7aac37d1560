//go:build experiments

package java_test

import (
	"context"
	"encoding/json"
	"errors"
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
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
)

// TestTaskOnly asserts that an agent, told only the outcome, finds the IDE and
// has it list every implementor of an interface: in the small shop, or with
// KEYCLOAK_VERSION in that release of Keycloak.
func TestTaskOnly(t *testing.T) {
	var q question
	if version := os.Getenv("KEYCLOAK_VERSION"); version != "" {
		q = keycloakQuestion(t, version)
	} else {
		q = shopQuestion(t)
	}
	t.Logf("%d classes implement %s, %d of them indirectly", len(q.classes), q.name, len(q.indirect))
	assert.Assert(t, len(q.classes) >= q.minimum && len(q.indirect) >= 3, "the oracle is too small to test anything")
	arena.Run(t, arena.Experiment{
		ID:     "java-task-only",
		Tasks:  []task.Task{q.task},
		Agents: []agent.Agent{agent.Claude{}, agent.Codex{}},
		IDE:    eclipse(),
		Arms:   []agent.Arm{{MCP: []agent.MCPServer{arena.IDEServer("java")}}},
		Prompt: func(s arena.Setting) string { return fmt.Sprintf(taskOnlyPrompt, s.Workdir, q.name) },
		Script: func(arena.Setting) gateway.Script {
			return gateway.Script{
				gateway.MCP("java", "java_projects", ""),
				gateway.MCP("java", "java_type_hierarchy", fmt.Sprintf(`{"type": %q}`, q.name)),
				gateway.Then(listClasses),
			}
		},
		Check:     q.judge,
		CheckOnly: true,
		Options:   evalkit.Options{Gates: []evalkit.Gate{evalkit.AllPass()}},
	})
}

const taskOnlyPrompt = `The Java project in %s declares the interface %s. List every class of that project that implements it, directly or not. Abstract classes, enums and records count.

This machine has a backend that understands Java, and the list must come from it: a text search misses classes. Before you ask it for the list, see that it has this very project open. Its first list is your evidence.

Answer with one line for each class, with its package, and a nested one as a.b.Outer.Inner. Leave out interfaces, lambdas, and anonymous and local classes.

CLASS: <name>
`

// A question asks for the implementors of an interface, and knows them.
type question struct {
	task    task.Task
	name    string
	minimum int
	implementors
}

var subtypeLine = regexp.MustCompile(`subtype: (class|enum|interface|unnamed) ([\w.$/:-]+)`)

// listClasses is the script's answer. It knows only what the IDE printed.
func listClasses(turn gateway.Turn) gateway.Step {
	var answer strings.Builder
	for _, m := range subtypeLine.FindAllStringSubmatch(turn.Results[len(turn.Results)-1].Output, -1) {
		if m[1] == "class" || m[1] == "enum" {
			fmt.Fprintln(&answer, "CLASS:", m[2])
		}
	}
	return gateway.Answer(answer.String())
}

func (q question) judge(ctx context.Context, a arena.Attempt) error {
	scores, verdict := q.check(ctx, a)
	trial := evalkit.TrialFrom(ctx)
	for name, score := range scores {
		trial.Score(name+"_precision", score.Precision)
		trial.Score(name+"_recall", score.Recall)
	}
	sets, err := json.MarshalIndent(scores, "", "  ")
	trial.Fault(errors.Join(err, trial.Save("sets.json", sets)))
	return verdict
}

func (q question) check(ctx context.Context, a arena.Attempt) (map[string]evidence.Score, error) {
	purity := evidence.Purity{Require: []string{"<dir>", q.name}, Forbid: []string{"eclipse", "jdt", "mcp", "java_", "hierarchy", "subtype"}}
	if err := errors.Join(purity.Check(strings.ReplaceAll(a.Prompt, a.Workdir, "<dir>")), checkWiring(ctx, a)); err != nil {
		return nil, evalkit.Mark(report.Invalid, err)
	}
	set := evidence.Set{
		Query:   trace.Match{Kind: trace.MCP, Name: "java_type_hierarchy"},
		Markers: []string{"CLASS"},
		Extract: func(output string) (names []string) {
			for _, m := range subtypeLine.FindAllStringSubmatch(output, -1) {
				names = append(names, m[2])
			}
			return names
		},
		Oracle:   q.classes,
		Minimum:  q.minimum,
		Excluded: q.interfaces,
		Unnamed:  func(name string) bool { return strings.Contains(name, ".java:") },
	}
	query, queryErr := set.ScoreQuery(a.Trace)
	if !query.HasOracle { // there was none
		return nil, queryErr
	}
	answer, answerErr := set.ScoreAnswer(a.Trace)
	first := slices.IndexFunc(a.Trace.Calls, func(c trace.Call) bool { return c.Name == set.Query.Name && c.Status != trace.Failed })
	var unopened error
	if !slices.ContainsFunc(a.Trace.Calls[:first], func(c trace.Call) bool { return c.Name == "java_projects" }) {
		unopened = errors.New("it did not see which project was open before its first query")
	}
	return map[string]evidence.Score{"query": query, "answer": answer}, errors.Join(unopened, queryErr, answerErr)
}

func TestTaskOnlyCatchesFakes(t *testing.T) {
	q := question{name: "a.I", implementors: implementors{classes: []string{"a.Direct", "a.Indirect"}, interfaces: []string{"a.J"}}}
	ide := func(name, output string) trace.Call {
		return trace.Call{Kind: trace.MCP, Server: "java", Name: name, Output: output, Status: trace.OK, Finished: true}
	}
	open, part := ide("java_projects", "base: /w\n"), ide("java_type_hierarchy", "subtype: class a.Direct\n")
	whole := ide(part.Name, part.Output+"subtype: class a.Indirect\nsubtype: interface a.J\nsubtype: unnamed a/K.java:3\n")
	const right = "CLASS: a.Direct\nCLASS: a.Indirect\n"
	check := func(answer string, calls ...trace.Call) error {
		did := &agent.Result{Trace: &trace.Trace{Agent: trace.Claude, Complete: true, Calls: calls, Answer: answer}}
		_, err := q.check(t.Context(), arena.Attempt{Setting: arena.Setting{Workdir: "/w"}, Result: did, Prompt: fmt.Sprintf(taskOnlyPrompt, "/w", q.name)})
		return err
	}
	assert.NilError(t, check(right, open, whole))
	assert.ErrorContains(t, check(right, open), "no query to score")
	assert.ErrorContains(t, check(right, whole, open), "before its first query")
	assert.ErrorContains(t, check(right, open, part, whole), `misses ["a.Indirect"]`)
	assert.ErrorContains(t, check(right+"CLASS: a.Other", open, whole), `invents ["a.Other"]`)
	assert.ErrorContains(t, check(right+"CLASS: a.J", open, whole), "lists the excluded")
	assert.Equal(t, evalkit.OutcomeOf(check(right, ide(open.Name, "base: /other\n"), whole)), report.Invalid)
}
