package selftest

import (
	"context"
	"net/http/httptest"
	"slices"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/selftest/internal/cases"
)

// A Mock is a tool of a plugin's MCP server with a canned answer, as [Load]
// reads it from a mocks folder.
type Mock = cases.Mock

// withStandIns replaces each server of the arm's plugins that any scenario mocks.
// In a trial, the stand-in has the tools that its own scenario mocks, and no other.
func withStandIns(arm agent.Arm, scenarios []Scenario) agent.Arm {
	if len(arm.Plugins) == 0 {
		return arm
	}
	for _, s := range scenarios {
		for _, m := range s.Terms.Mocks {
			if slices.ContainsFunc(arm.MCP, func(server agent.MCPServer) bool { return server.Name == m.Server }) {
				continue
			}
			arm.MCP = append(slices.Clip(arm.MCP), agent.MCPServer{Name: m.Server, Start: func(ctx context.Context) (string, func(), error) {
				mocks := s.Terms.Mocks // for the probe before any trial
				if trial := evalkit.TrialFrom(ctx); trial != nil {
					mocks = scenarios[trial.Case].Terms.Mocks
				}
				server := httptest.NewServer(cases.StandIn(m.Server, mocks))
				return server.URL, func() { server.CloseClientConnections(); server.Close() }, nil
			}})
		}
	}
	return arm
}
