//go:build experiments

// Do agents pick the right tool after I changed its description?
package tooldescription_test

import (
	"os"
	"strings"
	"testing"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/selftest"
)

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

func TestAgentsPickTheRightTool(t *testing.T) {
	var scenarios []selftest.Scenario
	for _, r := range requests {
		scenarios = append(scenarios, selftest.Scenario{Name: r.tool, Message: r.message, Check: func(did *trace.Trace) error {
			return did.Called(trace.Match{Server: "shop", Name: r.tool})
		}})
	}
	selftest.Run(t, selftest.Experiment{
		ID: "shop-tools", Scenarios: scenarios, Script: script,
		Arms: []agent.Arm{
			// In your repository, give "old" the same server as "new", and Ref: "main".
			{Name: "old", MCP: []agent.MCPServer{{Name: "shop", GoPackage: "./server", Args: []string{"-vague"}}}},
			{Name: "new", MCP: []agent.MCPServer{{Name: "shop", GoPackage: "./server"}}},
		},
		Options: evalkit.Options{Parallel: 2, Gates: []evalkit.Gate{evalkit.AllPass("new")}},
	})
}

var requests = []struct{ tool, message string }{
	{"cancel", "My order has not shipped, and I no longer want it."},
	{"refund", "My order has arrived broken."},
}

// The script tests the wiring for free. EVALKIT_MODEL=live answers the question.
func script(s selftest.Scenario) gateway.Script {
	return gateway.Script{
		gateway.Tool("ToolSearch", `{"query": "select:mcp__shop__cancel,mcp__shop__refund"}`),
		gateway.Then(func(turn gateway.Turn) gateway.Step {
			if strings.Contains(s.Message, "has arrived") && strings.Contains(turn.Request, "an order that has arrived") {
				return gateway.MCP("shop", "refund", "")
			}
			return gateway.MCP("shop", "cancel", "")
		}),
	}
}
