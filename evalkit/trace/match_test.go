package trace_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/trace"
)

func TestAssertions(t *testing.T) {
	tr := parse(t, claudeStream("I called rename.",
		scripted{Tool: "find", Args: `{"in":[{"name":"a.go"}], "n": 3, "opts": {"all": true}, "empty":""}`, Output: "2 hits"},
		scripted{Command: "go test ./...", Failed: true}))
	find, test := trace.Match{Name: "find"}, trace.Match{Command: "go test"}
	for _, m := range []trace.Match{
		{}, find, test, {Name: "mcp__ide__find"}, {Kind: trace.MCP, Server: "ide", Status: trace.OK, Output: "hits"},
		{Args: map[string]string{"in.0.name": "a.go", "n": "3", "opts": `{"all":true}`, "empty": ""}},
	} {
		assert.NilError(t, tr.Called(m))
		assert.ErrorContains(t, tr.NeverCalled(m), "no call may match")
	}
	for _, m := range []trace.Match{
		{Name: "rename"}, {Server: "other"}, {Command: "go test", Status: trace.OK}, {Kind: trace.Edit}, {Output: "3 hits"},
		{Args: map[string]string{"absent": ""}}, {Args: map[string]string{"n": "4"}}, {Where: func(trace.Call) bool { return false }},
	} {
		assert.NilError(t, tr.NeverCalled(m))
		assert.ErrorContains(t, tr.Called(m), "no call matches")
	}
	assert.NilError(t, tr.InOrder(find, test))
	assert.ErrorContains(t, tr.InOrder(find, find), "no call after call 1")
	assert.Error(t, tr.InOrder(test, find), `no call after call 2 matches {name "find"}; the calls were:
  1. ide/find {"in":[{"name":"a.go"}], "n": 3, "opts": {"all": true}, "empty":""} (ok)
  2. Bash go test ./... (failed)`)

	assert.ErrorContains(t, tr.NeverCalled(trace.Match{Kind: "Shell"}), "use one of shell, read")
	assert.ErrorContains(t, tr.NeverCalled(trace.Match{Status: "error"}), "use one of ok, failed")
	assert.ErrorContains(t, (*trace.Trace)(nil).NeverCalled(find), "no trace")
}
