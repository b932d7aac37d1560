package evidence_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
)

func TestCommandsOfACutTraceProveNothing(t *testing.T) {
	cut := &trace.Trace{Calls: []trace.Call{{Kind: trace.Shell, Command: "gopls help"}}, Cut: trace.Cut{Calls: 3}}
	_, err := evidence.CLI{Program: "gopls"}.Commands(cut)
	assert.ErrorContains(t, err, "leaves out 3 calls")
}
