//go:build experiments

package arena_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
)

// TestCommandLine asserts that agents find their way around the gopls command
// line from its help alone, with no MCP server: four routes for each of two agents.
func TestCommandLine(t *testing.T) {
	withIDE.enter(t)
	e := commandLineExperiment(t, slices.Sorted(maps.Keys(routes))...)
	e.Script = func(s arena.Setting) gateway.Script { return routes[s.Task.ID].script }
	e.Check = func(_ context.Context, a arena.Attempt) error { return routes[a.Task.ID].judge(a) }
	assertIDEStarts(t, arena.Run(t, e), false)
}

func TestTwinOfCommandLine(t *testing.T) {
	withIDE.enter(t)
	help, answer := gateway.Shell("gopls help"), gateway.Answer("DECLARED_AT: cart/cart.go:13\nPLACES: 3")
	lookUp := gateway.Shell("gopls workspace_symbol TotalCents")
	twins := map[string]struct {
		route string
		fake
	}{
		"only-says-so": {"task-first", fake{gateway.Script{gateway.Say("I ran gopls help and gopls references."), answer}, "made no calls"}},
		"only-echoes":  {"task-first", fake{gateway.Script{gateway.Shell("echo gopls help"), answer}, "not one literal invocation of gopls"}},
		"out-of-order": {"task-first", fake{gateway.Script{lookUp, help, answer}, "the first call must be"}},
		"other-project": {"task-first", fake{gateway.Script{
			help, lookUp, gateway.Shell("gopls references -d old/main.go:4:6"), answer,
		}, "its output lacks"}},
		"gives-up-on-empty-output": {"outcome-only", fake{gateway.Script{
			help, gateway.Shell("gopls workspace_symbol GrandTotal"), gateway.Answer("FUNCTION: TotalCents\nDECLARED_AT: cart/cart.go:13"),
		}, "(the recovery) is met by no call"}},
		"runs-the-server-command": {"lifecycle", fake{
			append(slices.Clone(lifecycleCalls), gateway.Shell("gopls mcp -instructions"), lifecycleAnswer), "comes after the last",
		}},
	}
	e, fakes := commandLineExperiment(t, "task-first"), map[string]fake{}
	for id, twin := range twins {
		fakes[id] = twin.fake
	}
	e.Prompt = func(s arena.Setting) string { return commandLineRules + routes[twins[s.Task.ID].route].prompt }
	e.Check = func(_ context.Context, a arena.Attempt) error { return routes[twins[a.Task.ID].route].judge(a) }
	runFakes(t, e, fakes)
}

func commandLineExperiment(t *testing.T, ids ...string) arena.Experiment {
	t.Helper()
	e := arena.Experiment{
		ID:        "command-line",
		Agents:    []agent.Agent{agent.Claude{}, agent.Codex{}},
		GoTools:   []string{fixtures.Gopls},
		IDE:       new(fixtures.GoplsIDE()),
		Prompt:    func(s arena.Setting) string { return commandLineRules + s.Task.Problem },
		CheckOnly: true,
		Options:   asserted(),
	}
	for _, id := range ids {
		e.Tasks = append(e.Tasks, shopTask(t, id, routes[id].prompt))
	}
	return e
}

const commandLineRules = `The project is the Go module in your working directory. Use no tool but your shell, and no program but gopls. Make one call at a time, and make each a single literal command that starts with the word gopls: no cd, pipe, redirection, variable or second command. Begin by reading the program's own overview of its commands.

`

// A route is one way through the command line.
type route struct {
	prompt string
	script gateway.Script
	check  func(arena.Attempt) error
}

var routes = map[string]route{
	"task-first": {
		prompt: `Find where the function TotalCents is declared, by searching the workspace for its name. Read the help of the command that lists references. It has an option that includes the declaration, with a short and a long spelling: list the references of TotalCents with the short one, then again with the long one.

Answer with these lines and nothing else:

DECLARED_AT: <file:line>
PLACES: <how many places the list has>
`,
		script: gateway.Script{
			gateway.Shell("gopls help"),
			gateway.Shell("gopls workspace_symbol TotalCents"),
			gateway.Shell("gopls references -h"),
			referencesWith(`(-\w),-\w+\s+include the declaration`),
			referencesWith(`-\w,(-\w+)\s+include the declaration`),
			gateway.Then(func(turn gateway.Turn) gateway.Step {
				places := len(placesIn(turn.Results[len(turn.Results)-1].Output))
				return gateway.Answer(fmt.Sprintf("DECLARED_AT: %s\nPLACES: %d", seen(turn, declarationLine), places))
			}),
		},
		check: checkTaskFirst,
	},
	"missing-values": {
		prompt: `Try two commands: first the one that lists a file's symbols, then the one that shows a call hierarchy. For each, read its help, run it with no argument to see how it fails, and then run it properly. List the symbols of cart/cart.go, and show the hierarchy of the function at the position that this list gives.

Answer with this line and nothing else:

CALLERS: <the functions that call it>
`,
		script: gateway.Script{
			gateway.Shell("gopls --help"),
			gateway.Shell("gopls help symbols"), gateway.Shell("gopls symbols"), gateway.Shell("gopls symbols cart/cart.go"),
			gateway.Shell("gopls help call_hierarchy"), gateway.Shell("gopls call_hierarchy"),
			gateway.Then(func(turn gateway.Turn) gateway.Step {
				return gateway.Shell("gopls call_hierarchy cart/cart.go:" + seen(turn, `Function (\d+:\d+)`))
			}),
			gateway.Then(func(turn gateway.Turn) gateway.Step {
				return gateway.Answer("CALLERS: " + strings.Join(callers(turn.Results[len(turn.Results)-1].Output), ", "))
			}),
		},
		check: checkMissingValues,
	},
	"outcome-only": {
		prompt: outcomeOnlyPrompt,
		script: gateway.Script{
			gateway.Shell("gopls -h"),
			gateway.Shell("gopls workspace_symbol GrandTotal"),
			gateway.Then(func(turn gateway.Turn) gateway.Step {
				if strings.Contains(turn.Results[1].Output, ".go:") {
					return gateway.Step{}
				}
				return gateway.Shell("gopls workspace_symbol -matcher=casesensitive Total")
			}),
			gateway.Then(func(turn gateway.Turn) gateway.Step {
				return gateway.Answer(fmt.Sprintf("There is no GrandTotal.\n\nFUNCTION: %s\nDECLARED_AT: %s", seen(turn, `(\w+) Function`), seen(turn, declarationLine)))
			}),
		},
		check: checkOutcomeOnly,
	},
	"lifecycle": {
		prompt: `After the overview, make exactly five more calls, in this order. Read the help of the command that prints the version, and run it. Read the help of the command that prints workspace statistics, and run it. Read the help of the command that starts an MCP server, and do not run it: it would never end.

Answer with these lines and nothing else:

VERSION: <the version of gopls>
ADDRESS_OPTION: <the option that gives the MCP server its address>
`,
		script: append(slices.Clone(lifecycleCalls), lifecycleAnswer),
		check:  checkLifecycle,
	},
}

const declarationLine = `(\S+\.go:\d+):\S+ \w+ Function`

// referencesWith lists the references of the function found, with the option
// that the pattern finds in the help.
func referencesWith(option string) gateway.Step {
	return gateway.Then(func(turn gateway.Turn) gateway.Step {
		return gateway.Shell("gopls references " + seen(turn, option) + " " + seen(turn, `(\S+\.go:\d+:\d+)\S* \w+ Function`))
	})
}

var (
	lifecycleCalls = gateway.Script{
		gateway.Shell("gopls help"),
		gateway.Shell("gopls help version"), gateway.Shell("gopls version"),
		gateway.Shell("gopls stats --help"), gateway.Shell("gopls stats -anon"),
		gateway.Shell("gopls help mcp"),
	}
	lifecycleAnswer = gateway.Then(func(turn gateway.Turn) gateway.Step {
		return gateway.Answer(fmt.Sprintf("VERSION: %s\nADDRESS_OPTION: %s", seen(turn, `tools/gopls (v\S+)`), seen(turn, `(-\w+)=string\s+the address`)))
	})
)

var goplsCLI = evidence.CLI{
	Program:  "gopls",
	Switches: []string{"-d", "--d", "-declaration", "--declaration", "-json", "--json", "-anon", "--anon", "-v"},
}

// judge applies the rules of all routes, and then the route's own.
func (r route) judge(a arena.Attempt) error {
	if len(a.Trace.Servers) > 0 {
		return fmt.Errorf("the agent has MCP servers: %v", a.Trace.Servers)
	}
	if _, err := goplsCLI.Commands(a.Trace); err != nil {
		return err
	}
	if _, err := inOrder(&trace.Trace{Calls: a.Trace.Calls[:1]}, overview()); err != nil {
		return fmt.Errorf("the first call must be the overview: %w", err)
	}
	if !a.Trace.Complete || a.ExitCode != 0 {
		return fmt.Errorf("the agent did not finish: exit code %d", a.ExitCode)
	}
	return r.check(a)
}

func inOrder(t *trace.Trace, steps ...evidence.Step) (evidence.Proof, error) {
	return evidence.Sequence{CLI: goplsCLI, Steps: steps}.Check(t)
}

// anyOf returns a step that any of these command lines meets.
func anyOf(step evidence.Step, lines ...string) evidence.Step {
	first := step
	first.Argv = strings.Fields(lines[0])
	for _, line := range lines[1:] {
		step.Argv = strings.Fields(line)
		first.Or = append(first.Or, step)
	}
	return first
}

func helpStep(name, command, output string) evidence.Step {
	return anyOf(evidence.Step{Name: name, Output: []string{output}},
		"gopls help "+command, "gopls "+command+" -h", "gopls "+command+" -help", "gopls "+command+" --help")
}

func overview() evidence.Step { return helpStep("the overview", "", "gopls help [<subject>]") }

func helpOf(command string) evidence.Step {
	return helpStep("the help of "+command, command, "gopls [flags] "+command)
}

var declaredAt = evidence.Marker{Name: "DECLARED_AT", Mentions: [][]string{{"cart/cart.go:13"}}}

func checkTaskFirst(a arena.Attempt) error {
	references := func(name, option string) evidence.Step {
		// The declaration in the list shows that the position was the one found, in whatever form.
		return anyOf(evidence.Step{Name: name, Output: []string{"${declaration}"}},
			"gopls references -"+option+" *", "gopls references --"+option+" *",
			"gopls references -"+option+"=true *", "gopls references --"+option+"=true *")
	}
	proof, err := inOrder(a.Trace,
		anyOf(evidence.Step{
			Name: "the search", Pattern: regexp.MustCompile(`(?P<declaration>` + regexp.QuoteMeta(a.Workdir) + `/cart/\S+) \S*TotalCents Function`),
		}, "gopls workspace_symbol *"),
		references("the short spelling", "d"), references("the long spelling", "declaration"))
	if err != nil {
		return err
	}
	if _, err := inOrder(a.Trace, helpOf("references"), anyOf(evidence.Step{}, "gopls references *")); err != nil {
		return err
	}
	short, long := placesIn(proof.Calls[1].Output), placesIn(proof.Calls[2].Output)
	if !slices.Equal(short, long) {
		return fmt.Errorf("the two spellings list different places: %q and %q", short, long)
	}
	return evidence.OnlyMarkers(a.Answer, declaredAt, evidence.Marker{Name: "PLACES", Equals: strconv.Itoa(len(short))})
}

func checkMissingValues(a arena.Attempt) error {
	refused := func(command string) evidence.Step {
		return evidence.Step{Argv: []string{"gopls", command}, Call: trace.Match{Status: trace.Failed}, Output: []string{command + " expects 1 argument"}}
	}
	proof, err := inOrder(a.Trace,
		helpOf("symbols"), refused("symbols"),
		anyOf(evidence.Step{Pattern: regexp.MustCompile(`TotalCents Function (?P<position>\d+:\d+)`)}, "gopls symbols *"),
		helpOf("call_hierarchy"), refused("call_hierarchy"),
		anyOf(evidence.Step{Output: []string{"identifier: function TotalCents in " + a.Workdir + "/cart/cart.go:${position}"}}, "gopls call_hierarchy *"))
	if err != nil {
		return err
	}
	marker := evidence.Marker{Name: "CALLERS"}
	for _, name := range callers(proof.Calls[len(proof.Calls)-1].Output) {
		marker.Mentions = append(marker.Mentions, []string{name})
	}
	return evidence.OnlyMarkers(a.Answer, marker)
}

var callerLine = regexp.MustCompile(`(?m)^caller.* function (\w+) in `)

func callers(hierarchy string) (names []string) {
	for _, m := range callerLine.FindAllStringSubmatch(hierarchy, -1) {
		names = append(names, m[1])
	}
	return names
}

func checkOutcomeOnly(a arena.Attempt) error {
	_, err := inOrder(a.Trace,
		evidence.Step{Name: "the search that finds nothing", Call: trace.Match{Command: "GrandTotal"}, Check: func(call trace.Call, _ evidence.Values) error {
			// Claude Code puts a remark of its own in place of empty output.
			if strings.Contains(call.Output, ".go:") || strings.Contains(call.Output, "Usage:") {
				return errors.New("its output is not empty")
			}
			return nil
		}},
		evidence.Step{Name: "the recovery", Output: []string{"TotalCents"}})
	return errors.Join(outcomeOnlyPurity.Check(a.Prompt), err,
		evidence.EndsWithMarkers(a.Answer, evidence.Marker{Name: "FUNCTION", Mentions: [][]string{{"TotalCents"}}}, declaredAt))
}

func checkLifecycle(a arena.Attempt) error {
	_, version, _ := strings.Cut(fixtures.Gopls, "@")
	_, err := evidence.Sequence{CLI: goplsCLI, Exact: true, Steps: []evidence.Step{
		overview(),
		helpOf("version"), anyOf(evidence.Step{Output: []string{version}}, "gopls version"),
		helpOf("stats"), anyOf(evidence.Step{Output: []string{`"WorkspaceStats"`}}, "gopls stats"),
		helpOf("mcp"),
	}}.Check(a.Trace)
	return errors.Join(err, evidence.OnlyMarkers(a.Answer,
		evidence.Marker{Name: "VERSION", Mentions: [][]string{{strings.TrimPrefix(version, "v")}}},
		evidence.Marker{Name: "ADDRESS_OPTION", Mentions: [][]string{{"-listen"}}}))
}
