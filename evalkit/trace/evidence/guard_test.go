package evidence_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
)

// A call is a shell call if it has a Command, and else a call to server "ide".
type call struct {
	Remark, Command, Tool, Args, Output string
	Failed, Unfinished                  bool
}

// run returns a completed run as the parser of one CLI gives it.
func run(t *testing.T, agent, answer string, calls ...call) *trace.Trace {
	t.Helper()
	tr := &trace.Trace{Agent: agent, Answer: answer, Complete: true, Ending: trace.Completed}
	for _, c := range calls {
		if c.Remark != "" {
			tr.Messages = append(tr.Messages, trace.Message{Role: "assistant", Text: c.Remark, After: len(tr.Calls)})
		}
		made := trace.Call{Kind: trace.MCP, Server: "ide", Name: c.Tool, Input: []byte(cmp.Or(c.Args, "{}")), Status: trace.Unknown}
		if logged := c.Command; logged != "" {
			if agent == trace.Codex {
				logged = "/bin/bash -lc '" + strings.ReplaceAll(logged, "'", `'\''`) + "'"
			}
			input, err := json.Marshal(map[string]string{"command": logged})
			assert.NilError(t, err)
			made = trace.Call{Kind: trace.Shell, Name: "shell", Command: c.Command, Input: input, Status: trace.Unknown}
		}
		if made.Finished = !c.Unfinished; made.Finished {
			made.Output = c.Output
			if agent != trace.Gemini || made.Kind != trace.Shell {
				made.Status = map[bool]string{false: trace.OK, true: trace.Failed}[c.Failed]
			}
		}
		tr.Calls = append(tr.Calls, made)
	}
	return tr
}

// expect demands an error that contains want, or none if want is empty.
func expect(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" {
		assert.NilError(t, err)
	} else {
		assert.ErrorContains(t, err, want)
	}
}

type scenario struct {
	name  string
	calls []call
	want  string
}

func TestSteroidGuard(t *testing.T) {
	ok := func(output string) call { return call{Tool: "steroid_execute_code", Output: output} }
	failed := func(output string) call { return call{Tool: "steroid_execute_code", Output: output, Failed: true} }
	right, rejected, lost := ok("Project: shop, base: /srv/shop"), failed("Parameter code is required"), failed(`Error: Project not found: "x"`)
	for _, c := range []scenario{
		{"first call", []call{{Tool: "other", Failed: true}, right}, ""},
		{"slashes and other lines", []call{ok("base: /elsewhere\r\n  base:  /srv/shop// \r\n")}, ""},
		{"rejections are skipped", []call{rejected, failed(" ERROR: error:\nParameter x"), right}, ""},
		{"only rejections", []call{rejected, rejected}, "all 2 calls were rejected"},
		{"rejection's words later on", []call{failed("bad Parameter x"), right}, "failed with"},
		{"rejection in another case", []call{failed("parameter x"), right}, "failed with"},
		{"rejection's words in a success", []call{ok("Parameter x"), right}, "names no directory"},
		{"only said", []call{{Remark: "steroid_execute_code base: /srv/shop", Command: "echo base: /srv/shop", Output: "base: /srv/shop"}}, "no call matches"},
		{"no result", []call{{Tool: "steroid_execute_code", Unfinished: true}, right}, "has no result"},
		{"error that names the project", []call{failed("base: /srv/shop"), right}, "failed with"},
		{"another project", []call{ok("base: /srv/shop2"), right}, `reached ["/srv/shop2"], not "/srv/shop/"`},
		{"second marker of a line", []call{ok("base: /x base: /srv/shop")}, "reached"},
		{"not found first", []call{lost, right}, "failed with"},
		{"not found and recovered", []call{right, lost, lost, ok("2")}, ""},
		{"not found last", []call{right, lost, right, lost, failed("other")}, "no call succeeded after"},
		{"other errors later", []call{right, failed("compilation failed")}, ""},
	} {
		for _, agent := range []string{trace.Claude, trace.Codex, trace.Gemini} {
			t.Run(c.name+"/"+agent, func(t *testing.T) {
				expect(t, evidence.Steroid{Dir: "/srv/shop/"}.Guard().Check(run(t, agent, "base: /srv/shop", c.calls...)), c.want)
			})
		}
	}
	expect(t, evidence.Guard{}.Check(&trace.Trace{}), "set Dir and Marker")
	expect(t, evidence.GoplsGuard("/w").Check(nil), "no trace")
}

func TestGoplsGuard(t *testing.T) {
	tr := run(t, trace.Codex, "",
		call{Tool: "go_workspace", Output: `validating "arguments": unexpected property`, Failed: true},
		call{Tool: "go_workspace", Output: "The `/w/a` directory is in the go workspace defined by `/w`, with:\n\t/w/a/go.mod\n"})
	expect(t, evidence.GoplsGuard("/w/a").Check(tr), "")
	expect(t, evidence.GoplsGuard("/w").Check(tr), `reached ["/w/a"]`)
}
