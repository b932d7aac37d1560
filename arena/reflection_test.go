//go:build experiments

package arena_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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
)

// TestReflection has three agents use one IDE in turn, and collects what each
// would change in the prompt and in the tools' descriptions.
func TestReflection(t *testing.T) {
	withIDE.enter(t)
	e := reflectionExperiment(t)
	e.Script = func(arena.Setting) gateway.Script {
		return gateway.Script{askWorkspace, searchTotal, askReferences(foundFile), countReferences(suggestion)}
	}
	r := arena.Run(t, e)
	assertIDEStarts(t, r, false)
	for _, row := range r.Cases {
		if row.Outcome != report.Pass {
			continue // the gate has failed the test
		}
		dir := suiteFolder(t, r)
		text, ok := row.ReadEvidence(dir, "reflection.txt")
		assert.Assert(t, ok && text != "", "%s left no reflection", row.Agent)
		page, err := os.ReadFile(filepath.Join(dir, "improvements", "IMPROVEMENTS-TestReflection-"+row.Agent+".md"))
		assert.NilError(t, err)
		firstLine, _, _ := strings.Cut(text, "\n")
		assert.Check(t, cmp.Contains(string(page), strings.TrimSpace(firstLine)))
		assert.Check(t, cmp.Equal(strings.Contains(string(page), "The model was scripted"), r.ModelMode == "scripted"))
	}
}

func TestTwinOfReflection(t *testing.T) {
	withIDE.enter(t)
	oldFile := func(turn gateway.Turn) string { return seen(turn, "The `(.+)` directory") + "/old/main.go" }
	echo := func(gateway.Turn) string {
		return "Suggest changes to that wording only: no new tools, options or APIs."
	}
	runFakes(t, reflectionExperiment(t), map[string]fake{
		"only-says-so": {gateway.Script{
			gateway.Say("I called go_workspace and go_symbol_references."),
			gateway.Answer("REFERENCES: 3\n<<<IMPROVEMENTS>>>\nName the package.\n<<<END_IMPROVEMENTS>>>"),
		}, "first-call guard"},
		"out-of-order":      {gateway.Script{searchTotal, askReferences(foundFile), askWorkspace, countReferences(suggestion)}, "is met by no call after call 3"},
		"other-project":     {gateway.Script{askWorkspace, askReferences(oldFile), countReferences(suggestion)}, "its output lacks"},
		"echoes-the-prompt": {gateway.Script{askWorkspace, searchTotal, askReferences(foundFile), countReferences(echo)}, "an echo of the prompt"},
	})
}

func reflectionExperiment(t *testing.T) arena.Experiment {
	t.Helper()
	return arena.Experiment{
		ID:        "reflection",
		Tasks:     []task.Task{shopTask(t, "count-references", referencesPrompt)},
		Agents:    []agent.Agent{agent.Claude{}, agent.Codex{}, agent.Gemini{}},
		Arms:      []agent.Arm{{MCP: []agent.MCPServer{arena.IDEServer("gopls")}}},
		IDE:       new(fixtures.GoplsIDE()),
		Reflect:   true,
		Check:     checkReflection,
		CheckOnly: true,
		Options:   asserted(),
	}
}

const referencesPrompt = `Count the references to the function TotalCents of the package cart, with the tools of the gopls MCP server. Call its go_workspace tool first, to see which project it has open. Change no file.

Put this line in your final answer:

REFERENCES: <the number that the server gives>
`

var searchTotal = gateway.MCP("gopls", "go_search", `{"query":"cart.TotalCents"}`)

func foundFile(turn gateway.Turn) string { return seen(turn, "TotalCents \\(Function in `(.+?)`") }

func askReferences(file func(gateway.Turn) string) gateway.Step {
	return gateway.Then(func(turn gateway.Turn) gateway.Step {
		return gateway.MCP("gopls", "go_symbol_references", fmt.Sprintf(`{"file":%q,"symbol":"TotalCents"}`, file(turn)))
	})
}

func suggestion(turn gateway.Turn) string {
	return fmt.Sprintf("The description of go_symbol_references should say that its count includes the declaration: one of the references was %q.",
		seen(turn, "content `(func .+?)`"))
}

func countReferences(reflection func(gateway.Turn) string) gateway.Step {
	return gateway.Then(func(turn gateway.Turn) gateway.Step {
		return gateway.Answer(fmt.Sprintf("REFERENCES: %s\n\n<<<IMPROVEMENTS>>>\n%s\n<<<END_IMPROVEMENTS>>>", seen(turn, `has (\d+) references`), reflection(turn)))
	})
}

func checkReflection(_ context.Context, a arena.Attempt) error {
	if err := evidence.GoplsGuard(a.Workdir).Check(a.Trace); err != nil {
		return evalkit.Mark(report.Invalid, err)
	}
	proof, err := inOrder(a.Trace,
		evidence.Step{Call: trace.Match{Kind: trace.MCP, Name: "go_workspace"}},
		evidence.Step{
			Call:    trace.Match{Kind: trace.MCP, Name: "go_symbol_references"},
			Output:  []string{a.Workdir + "/cart/cart.go", "func TotalCents("},
			Pattern: regexp.MustCompile(`has (?P<count>\d+) references`),
		})
	if err != nil {
		return err
	}
	_, unreflected := evidence.Reflection(a.Answer, a.Prompt) // the harness only scores it
	return errors.Join(evidence.Marker{Name: "REFERENCES", Equals: proof.Values["count"]}.Check(a.Answer), unreflected)
}
