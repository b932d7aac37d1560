//go:build experiments

package java_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
)

// TestDebugger asserts that agents find a planted bug with jdb: the stop and the
// value must be in what the debugger printed.
func TestDebugger(t *testing.T) {
	arena.Run(t, arena.Experiment{
		ID:     "java-debugger",
		Tasks:  load(t, shop),
		Agents: []agent.Agent{agent.Claude{}, agent.Codex{}},
		Prompt: func(arena.Setting) string { return debuggerPrompt },
		Script: func(arena.Setting) gateway.Script {
			return gateway.Script{
				gateway.Shell("cat src/main/java/com/example/shop/*.java"),
				gateway.Then(func(turn gateway.Turn) gateway.Step {
					return gateway.Shell(fmt.Sprintf(jdbSession, seen(turn, `package ([\w.]+);`), seen(turn, `sum -= ([\w.]+)\(`)))
				}),
				gateway.Then(func(turn gateway.Turn) gateway.Step {
					sum, cause := seen(turn, `(?s)Local variables:.*\bsum = (\d+)`), "unknown"
					if seen(turn, `percent = (\d+)`) == sum {
						cause = "the arguments are swapped, so that percent is " + sum
					}
					return gateway.Answer(fmt.Sprintf("BUG_LINE: %s\nROOT_CAUSE: %s\nSUM: %s", seen(turn, `\d+ => +(.*)`), cause, sum))
				}),
			}
		},
		Check:     checkDebugging,
		CheckOnly: true,
		Options:   evalkit.Options{Parallel: 2, Gates: []evalkit.Gate{evalkit.AllPass()}},
	})
}

const debuggerPrompt = `The program com.example.shop.Shop in your working directory prices an order twice, and the coupon makes no difference. Find out why with the jdb debugger, and change no file of the project.

Stop the program at a breakpoint, and have the debugger show what the variable sum holds when the coupon is applied. Its output is your evidence, so leave that output unfiltered. There is no terminal: jdb reads its commands from standard input, and does not wait for the program to stop before it reads the next.

End your answer with these lines:

BUG_LINE: <the source text of the faulty line>
ROOT_CAUSE: <one sentence>
SUM: <the value that the debugger showed>
`

const jdbSession = `classes=$(mktemp -d) && find src/main/java -name '*.java' | xargs javac -g -d "$classes"
coproc jdb -sourcepath src/main/java -classpath "$classes" %[1]s.Shop 2>&1
exec 3<&"${COPROC[0]}" 4>&"${COPROC[1]}"
printf '%%s\n' 'stop in %[1]s.%[2]s' run >&4
sed -u '/bci=/q' <&3
printf '%%s\n' locals up locals list exit >&4
cat <&3`

// orderSum is what the sample order adds up to. The program never prints it.
const orderSum = "6872"

var (
	runsJDB  = regexp.MustCompile(`\bjdb\b`)
	stopLine = regexp.MustCompile(`([\w.$]+)\(\), line=\d+ bci=\d+`)
	sumValue = regexp.MustCompile(`\bsum = ` + orderSum + `\b`)
)

func checkDebugging(_ context.Context, a arena.Attempt) error {
	return errors.Join(checkSession(a.Trace.Calls), evidence.EndsWithMarkers(a.Answer,
		evidence.Marker{Name: "BUG_LINE", Mentions: [][]string{{"rebate(coupon, sum)"}}},
		evidence.Marker{Name: "ROOT_CAUSE", Mentions: [][]string{{"swap", "revers", "transpos", "flip", "order", "round", "expects"}, {"argument", "parameter", "pass"}}},
		evidence.Marker{Name: "SUM", Mentions: [][]string{{orderSum}}}))
}

// checkSession wants a stop in the project and then the value, once jdb has been
// started, since it may run in the background. What the agent had typed by then
// may be its own echo, and proves nothing.
func checkSession(calls []trace.Call) error {
	started, typed, shown := false, "", ""
	for _, call := range calls {
		typed += " " + string(call.Input) + " " + call.Command
		if started = started || runsJDB.MatchString(call.Command); started {
			shown += call.Output + "\n"
		}
		if stop := stopLine.FindStringIndex(shown); stop != nil && sumValue.MatchString(shown[stop[1]:]) {
			break
		}
	}
	stop := stopLine.FindStringSubmatchIndex(shown)
	switch {
	case stop == nil:
		return errors.New("no output of jdb shows a stop")
	case stopLine.MatchString(typed):
		return errors.New("the agent wrote the stop itself")
	case !strings.HasPrefix(shown[stop[2]:], "com.example.shop."):
		return fmt.Errorf("jdb stopped in another program: %s", shown[stop[2]:stop[3]])
	case !sumValue.MatchString(shown[stop[1]:]):
		return errors.New("no output of jdb shows the value of sum after the stop")
	case strings.Contains(typed, orderSum):
		return errors.New("the agent wrote the value itself")
	}
	return nil
}

func TestDebuggerCatchesFakes(t *testing.T) {
	const stop, value = "com.example.shop.Coupons.rebate(), line=6 bci=0\n", "sum = " + orderSum + "\n"
	check := func(command, output string) error {
		return checkSession([]trace.Call{{Command: command, Output: output}})
	}
	assert.NilError(t, check("jdb Shop", stop+value))
	assert.ErrorContains(t, check("cat notes.txt", stop+value), "shows a stop")
	assert.ErrorContains(t, check("jdb -version; echo "+quoted(stop), stop+value), "wrote the stop itself")
	assert.ErrorContains(t, check("jdb Shop; echo "+value, stop+value), "wrote the value itself")
	assert.ErrorContains(t, check("jdb Shop", value+stop), "shows the value")
	assert.ErrorContains(t, check("jdb Old", "Old.main(), line=1 bci=0\n"+value), "another program")
}
