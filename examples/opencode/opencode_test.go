//go:build experiments

// How do I run an agent that is not built in?
package opencode_test

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
)

// OpenCode's events have no parser here, so its trace comes from the gateway.
var openCode = agent.Command{
	Name: "opencode", Vendor: gateway.Anthropic, Model: "claude-opus-5-5",
	Install: agent.NPM{Package: "opencode-{platform}", Version: "1.19.6", Main: "bin/opencode"}.Install,
	Env:     map[string]string{"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"},
	Configure: func(l *agent.Launch) error {
		l.Args = []string{"run", "--title", "work", "--model", "anthropic/" + l.Model}
		if l.Turn > 1 {
			l.Args = append(l.Args, "--continue")
		}
		servers := agent.Settings{}
		for name, s := range l.Servers {
			servers[name] = agent.Settings{"type": "local", "command": append([]string{s.Command}, s.Args...)}
		}
		return l.Merge(".config/opencode/opencode.json", "mcp", agent.Settings{"permission": "allow"}, agent.Settings{
			"mcp": servers, "instructions": []any{l.Write("instructions.md", l.Instructions)},
			"provider": agent.Settings{"anthropic": agent.Settings{
				"options": agent.Settings{"baseURL": l.Env["ANTHROPIC_BASE_URL"] + "/v1"}, "models": agent.Settings{l.Model: agent.Settings{}},
			}},
		})
	},
}

func TestOpenCode(t *testing.T) {
	arm := agent.Arm{Instructions: "Sign with a pear.", MCP: []agent.MCPServer{{Name: "outline", GoPackage: "../mcpserver/server"}}}
	kit, err := agent.Install(t.Context(), openCode, arm)
	assert.NilError(t, err)
	sb, err := fixtures.Start(t.Context(), fixtures.Spec{Tools: kit.Tools})
	assert.NilError(t, err)
	defer sb.Close()
	var sent string
	note := gateway.Then(func(turn gateway.Turn) gateway.Step { sent = turn.Request; return gateway.Answer("Added.") })
	r, err := kit.Run(t.Context(), sb, agent.Turn{Prompt: "Add a function.", Script: gateway.Script{
		gateway.Shell("echo 'package p; func Ripe() {}' > p.go"), gateway.MCP("outline", "list_functions", ""), note,
	}})
	assert.NilError(t, err)
	assert.Assert(t, strings.Contains(sent, arm.Instructions) && r.Answer == "Added." && len(r.Trace.Calls) == 2, r.Trace.Transcript())
	assert.Check(t, r.Trace.Calls[1].Server == "outline" && strings.Contains(r.Trace.Calls[1].Output, "Ripe"), r.Trace.Transcript())

	r, err = kit.Run(t.Context(), sb, agent.Turn{Prompt: "Thanks.", Script: gateway.Script{note}}) // it resumes its session
	assert.Check(t, err == nil && strings.Contains(sent, "func Ripe") && len(r.Trace.Calls) == 2, "%v", err)
}
