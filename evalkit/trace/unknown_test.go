package trace_test

import (
	"errors"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
)

func verdict(err error) string {
	switch {
	case err == nil:
		return "holds"
	case errors.Is(err, trace.ErrUndecided) && evalkit.OutcomeOf(err) == report.Invalid:
		return "undecided"
	}
	return "fails"
}

// called fails the test unless Called and NeverCalled agree on the verdict of Called.
func called(t *testing.T, tr *trace.Trace, m trace.Match, want string) {
	t.Helper()
	assert.Check(t, verdict(tr.Called(m)) == want, "%v, want it %s: %v", m, want, tr.Called(m))
	opposite := map[string]string{"holds": "fails", "fails": "holds", "undecided": "undecided"}
	assert.Check(t, verdict(tr.NeverCalled(m)) == opposite[want], "never %v: %v", m, tr.NeverCalled(m))
}

var rm, ls = trace.Match{Command: "rm"}, trace.Match{Command: "ls"}

func TestMissingCallsDecideNothing(t *testing.T) {
	called(t, nil, rm, "undecided")
	called(t, &trace.Trace{Answer: "done", Complete: true}, rm, "undecided")
	for _, write := range writers {
		stream := write("done", scripted{Command: "ls"})
		lines := strings.SplitAfter(stream, "\n")
		called(t, parse(t, "npm warn", stream), rm, "fails")
		for _, damaged := range []string{
			strings.Join(lines[:len(lines)-2], ""), stream[:len(stream)-5], strings.Join(lines[1:], ""),
			lines[0] + `{"type":"assis` + "\n" + strings.Join(lines[1:], ""),
			lines[0] + `and":"rm a"}}` + "\n" + strings.Join(lines[1:], ""),
			stream + `{"type":"tool_call"}`,
		} {
			tr := parse(t, damaged)
			called(t, tr, rm, "undecided")
			called(t, tr, ls, "holds")
			assert.Equal(t, verdict(tr.InOrder(ls, rm)), "undecided")
		}
		stopped := parse(t, stream[:len(stream)-5])
		stopped.Unfinished = false
		called(t, stopped, rm, "fails")
	}
}

func TestPartlyKnownCalls(t *testing.T) {
	shell := trace.Call{Kind: trace.Shell, Name: "sh", Command: "ls", Status: trace.Unknown, Finished: true}
	running, cut, blank := shell, shell, shell
	running.Finished, cut.Truncated, blank.Command = false, true, ""
	strange := trace.Call{Kind: trace.Unknown, Name: "ide_find", Status: trace.OK, Finished: true}
	for _, c := range []struct {
		call  trace.Call
		match trace.Match
		want  string
	}{
		{shell, trace.Match{Status: trace.OK}, "undecided"},
		{shell, trace.Match{Where: func(c trace.Call) bool { return c.Status == trace.Failed }}, "undecided"},
		{shell, trace.Match{Status: trace.OK, Command: "rm"}, "fails"},
		{shell, trace.Match{Output: "x"}, "fails"},
		{running, trace.Match{Output: "x"}, "undecided"},
		{cut, trace.Match{Output: "x"}, "undecided"},
		{blank, rm, "undecided"},
		{blank, trace.Match{Kind: trace.Edit}, "fails"},
		{strange, rm, "undecided"},
		{strange, trace.Match{Kind: trace.Edit}, "undecided"},
		{strange, trace.Match{Server: "ide", Name: "find"}, "undecided"},
		{strange, trace.Match{Name: "mcp__ide__find"}, "undecided"},
		{strange, trace.Match{Name: "ide_find"}, "holds"},
		{strange, trace.Match{Name: "rename"}, "fails"},
	} {
		called(t, &trace.Trace{Calls: []trace.Call{c.call}}, c.match, c.want)
	}
	tr := &trace.Trace{Calls: []trace.Call{shell, strange}}
	assert.Equal(t, verdict(tr.InOrder(ls, rm)), "undecided")
	assert.Equal(t, verdict(tr.InOrder(rm, trace.Match{Name: "sh"})), "fails")
	tr.ResolveServers("ide")
	called(t, tr, trace.Match{Kind: trace.MCP, Server: "ide", Name: "find"}, "holds")
}

func TestLookAlikes(t *testing.T) {
	claude := claudeStream("done", scripted{Command: "rm a"})
	qwen := strings.NewReplacer("Bash", "run_shell_command", `"init"`, `"init","qwen_code_version":"1"`).Replace(claude)
	for name, c := range map[string]struct{ stream, parser, want string }{
		"Qwen Code":                       {qwen, "", "holds"},
		"Qwen Code, misnamed":             {qwen, trace.Claude, "undecided"},
		"another name for a tool":         {strings.ReplaceAll(claude, "Bash", "Execute"), "", "undecided"},
		"another tool that runs commands": {strings.NewReplacer("Bash", "Monitor", `"init"`, `"init","claude_code_version":"2"`).Replace(claude), "", "undecided"},
		"another argument":                {strings.ReplaceAll(claude, `"command"`, `"cmd"`), "", "undecided"},
		"another block":                   {strings.ReplaceAll(claude, `"tool_use"`, `"toolCall"`), "", "undecided"},
		"only the result":                 {`{"type":"result","subtype":"success","result":"done"}`, "", "undecided"},
		"a fork of Gemini":                {strings.ReplaceAll(geminiStream("done", scripted{Command: "rm a"}), "run_shell_command", "sh"), "", "undecided"},
		"a fork of Codex":                 {strings.ReplaceAll(codexStream("done", scripted{Command: "rm a"}), "command_execution", "shell"), "", "undecided"},
	} {
		t.Run(name, func(t *testing.T) {
			tr, err := trace.ParseBounded(strings.NewReader(c.stream), c.parser)
			assert.NilError(t, err)
			assert.Equal(t, tr.Answer, "done")
			called(t, tr, rm, c.want)
		})
	}
	for _, answer := range []string{
		`{"type":"message","role":"assistant","content":[{"type":"text","text":"done"}]}`,
		`{"type":"message","role":"assistant","content":"done"}`,
		`{"type":"result","status":"success","value":42}`,
		"It prints:\n" + `{"type":"result","subtype":"success","result":"x"}`,
		"It starts with:\n" + `{"type":"thread.started"}`,
		`{"type":"system","subtype":"init"}` + "\n" + `{"type":"completion","finalText":"done"}`,
	} {
		_, err := trace.ParseBounded(strings.NewReader(answer), "")
		assert.ErrorIs(t, err, trace.ErrUnknownFormat, answer)
	}
	_, err := trace.ParseBounded(strings.NewReader(claude), trace.None)
	assert.ErrorIs(t, err, trace.ErrUnknownFormat)
	assert.ErrorContains(t, trace.CheckParser("Claude"), "use one of none, qwen, claude")
}

func TestQwenCode(t *testing.T) {
	tr := parse(t, `{"type":"system","subtype":"init","qwen_code_version":"0.15.10"}`,
		`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c","name":"run_shell_command","input":{"command":"exit 3"}}]}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c","is_error":false,"content":"Command exited with code: 3"}]}}`,
		`{"type":"result","subtype":"success","result":"done","usage":{"input_tokens":400,"output_tokens":20,"cache_read_input_tokens":160}}`)
	assert.Equal(t, tr.Agent, trace.Qwen)
	assert.Equal(t, *tr.Usage, trace.Usage{Input: 240, CacheRead: 160, Output: 20})
	called(t, tr, trace.Match{Command: "exit", Status: trace.OK}, "undecided")
}

func TestJoinedTurnsAreOneStream(t *testing.T) {
	for _, write := range writers {
		first, second := write("one", scripted{Command: "ls"}), write("two", scripted{Remark: "next", Command: "rm a"})
		assert.DeepEqual(t, trace.Join(parse(t, first), parse(t, second)), parse(t, first, second))

		other := parse(t, second)
		other.SessionID = "another"
		assert.Equal(t, trace.Join(parse(t, first), other).Usage.Output, 60)

		blind := trace.Join(&trace.Trace{}, parse(t, first))
		called(t, blind, rm, "undecided")
		assert.Assert(t, blind.UsagePartial && blind.CostUSD == nil)
	}
}
