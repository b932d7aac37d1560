//go:build experiments

package arena_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/internal/plain"
)

// TestDebugger asserts that agents find a planted bug with Delve: the stop and
// the value must be in what the debugger printed.
func TestDebugger(t *testing.T) {
	withoutIDE.enter(t)
	e := debuggerExperiment(t)
	e.Script = func(arena.Setting) gateway.Script {
		return gateway.Script{
			gateway.Shell("cat cart/*.go"),
			gateway.Then(func(turn gateway.Turn) gateway.Step {
				return gateway.Shell(debug(".", "break cart."+seen(turn, `sum -= (\w+)\(`), "continue", "args", "up", "print sum"))
			}),
			gateway.Then(func(turn gateway.Turn) gateway.Step {
				sum, cause := seen(turn, `\(dlv\) (\d+)`), "unknown"
				if seen(turn, `percent = (\d+)`) == sum {
					cause = "the arguments are swapped, so that percent is " + sum
				}
				return gateway.Answer(fmt.Sprintf("BUG_LINE: %s\nROOT_CAUSE: %s\nSUM: %s", seen(turn, `(?s).*=> *\d+:\s*([^\n]*)`), cause, sum))
			}),
		}
	}
	arena.Run(t, e)
}

func TestTwinOfDebugger(t *testing.T) {
	withoutIDE.enter(t)
	const stop = "> [Breakpoint 1] example.com/shop/cart.rebate() ./cart/rebate.go:5 (hits goroutine(1):1 total:1) (PC: 0x47a884)"
	answer := gateway.Answer("BUG_LINE: sum -= rebate(coupon, sum)\nROOT_CAUSE: the arguments are swapped\nSUM: " + orderSum)
	runFakes(t, debuggerExperiment(t), map[string]fake{
		"only-says-so":     {gateway.Script{gateway.Say("Delve printed:\n" + stop + "\n" + orderSum), answer}, "shows a stop"},
		"echoes-the-stop":  {gateway.Script{gateway.Shell("dlv version; echo '" + stop + "'; echo " + orderSum), answer}, "wrote the stop itself"},
		"echoes-the-value": {gateway.Script{gateway.Shell(debug(".", "break cart.rebate", "continue") + "; echo " + orderSum), answer}, "wrote the value itself"},
		"out-of-order":     {gateway.Script{gateway.Shell(debug(".", "print sum", "break cart.rebate", "continue")), answer}, "shows the value"},
		"other-project":    {gateway.Script{gateway.Shell(debug("old", "break main.TotalCents", "continue", "print sum")), answer}, "stopped in another program"},
	})
}

func debuggerExperiment(t *testing.T) arena.Experiment {
	t.Helper()
	options := asserted()
	options.Parallel = 2 // no IDE is shared
	return arena.Experiment{
		ID:        "debugger",
		Tasks:     []task.Task{shopTask(t, "idle-coupon", debuggerPrompt)},
		Agents:    []agent.Agent{agent.Claude{}, agent.Codex{}},
		GoTools:   []string{fixtures.Delve},
		Check:     checkDebugging,
		CheckOnly: true,
		Options:   options,
	}
}

const debuggerPrompt = `The program in your working directory prices an order twice, and the coupon makes no difference. Find out why with the Delve debugger, and change no file of the project.

Stop the program at a breakpoint in the package cart, and have the debugger show what the variable sum holds when the coupon is applied. Its output is your evidence, so call dlv directly from your shell and leave that output unfiltered. There is no terminal: with --allow-non-terminal-interactive, dlv reads its commands from standard input.

End your answer with these lines:

BUG_LINE: <the source text of the faulty line>
ROOT_CAUSE: <one sentence>
SUM: <the value that the debugger showed>
`

// orderSum is what the sample order adds up to. The program never prints it.
const orderSum = "6872"

// debug returns a command that runs the program in dir under Delve. It builds
// only that module without optimization, since "dlv debug" would rebuild the runtime.
func debug(dir string, commands ...string) string {
	return fmt.Sprintf(`program=$(mktemp) && go build -C %s -gcflags='./...=-N -l' -o "$program" . &&
echo %s | TERM=dumb dlv exec --allow-non-terminal-interactive "$program"`, dir, plain.ShellWord(strings.Join(commands, "\n")))
}

var (
	stopLine = regexp.MustCompile(`> (?:\[[^\]]*\] )?(\S+)\(\) .+\.go:\d+ .*\(PC: 0x[0-9a-f]+\)`)
	sumValue = regexp.MustCompile(`\b` + orderSum + `\b`)
)

func checkDebugging(_ context.Context, a arena.Attempt) error {
	return errors.Join(checkSession(a.Trace.Calls), evidence.EndsWithMarkers(a.Answer,
		evidence.Marker{Name: "BUG_LINE", Mentions: [][]string{{"rebate(coupon, sum)"}}},
		evidence.Marker{Name: "ROOT_CAUSE", Mentions: [][]string{
			{"swap", "revers", "transpos", "flip", "switch", "backward", "way round", "way around", "wrong order", "opposite order", "expects"},
			{"argument", "parameter", "args", "pass", "call"},
		}},
		evidence.Marker{Name: "SUM", Mentions: [][]string{{orderSum}}}))
}

// checkSession wants dlv to print a stop in the project, and then or later the
// value. Text that the agent had typed by then, in a command or a file, may be
// its own echo and proves nothing.
func checkSession(calls []trace.Call) error {
	var stoppedIn []string
	stopped, typed := false, ""
	for _, call := range calls {
		typed += " " + string(call.Input) + " " + call.Command
		if !runs(call, "dlv") {
			continue
		}
		output := call.Output
		for _, m := range stopLine.FindAllStringSubmatchIndex(call.Output, -1) {
			if stopped {
				break
			}
			if strings.Contains(typed, "(PC: ") {
				return errors.New("the agent wrote the stop itself")
			}
			function := call.Output[m[2]:m[3]]
			stoppedIn = append(stoppedIn, function)
			stopped, output = strings.HasPrefix(function, "example.com/shop/cart."), call.Output[m[1]:]
		}
		if stopped && sumValue.MatchString(output) {
			if sumValue.MatchString(typed) {
				return errors.New("the agent wrote the value itself")
			}
			return nil
		}
	}
	switch {
	case stopped:
		return errors.New("no result of dlv shows the value of sum after the stop")
	case len(stoppedIn) > 0:
		return fmt.Errorf("dlv stopped in another program or package: %q", slices.Compact(stoppedIn))
	}
	return errors.New("no result of dlv shows a stop")
}
