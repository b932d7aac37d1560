//go:build docker

package selftest_test

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/selftest"
)

func TestReviewerSeesAValueThatTheFixtureHolds(t *testing.T) {
	const harmless, secret = "made-up-for-a-fixture-4711", "made-up-for-an-arm-4711"
	fixture := t.TempDir()
	write(t, fixture+"/compose.yaml", "password: "+harmless+"\n")
	e := shell(t, `cat compose.yaml; echo "$DEPLOY_TOKEN"`)
	e.Scenarios = []selftest.Scenario{{Name: "one", Message: "Help.", Fixture: fixture, Criteria: []string{"focus"}}}
	e.Arms[0].Env = map[string]string{"DB_PASSWORD": harmless, "DEPLOY_TOKEN": secret}
	var seen string
	e.Reviewer.Client.Script = gateway.Script{gateway.Then(func(turn gateway.Turn) gateway.Step {
		seen += turn.Request
		return fullMarks
	})}
	selftest.Run(t, e)
	assert.Check(t, is.Equal(strings.Count(seen, "password: "+harmless), 2), seen)
	assert.Check(t, !strings.Contains(seen, secret) && strings.Contains(seen, "[REDACTED]"), seen)
}

var fullMarks = gateway.Answer("```yaml\nscores:\n  focus: 2\nrationale:\n  focus: Scripted.\n```")

func TestReviewerSeesWhatTheAgentDid(t *testing.T) {
	const secret = "made-up-for-a-reviewer-4711"
	events := `{"type":"system","subtype":"init","session_id":"s","tools":["Bash"]}` + "\n"
	calls := 0
	call := func(tool, field, input, output string) {
		calls++
		events += fmt.Sprintf(`{"type":"assistant","message":{"id":"m%d","role":"assistant","content":[{"type":"tool_use","id":"t%[1]d","name":%q,"input":{%q:%q}}]}}
{"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":%[5]q}]}}
`, calls, tool, field, input, output)
	}
	notes := strings.Repeat("A line of notes.\n", 2000)
	call("Write", "content", notes+"the last note", notes+"the last result")
	for range 600 {
		call("Bash", "command", "ls", "")
	}
	call("Bash", "command", "cat >a <<END\n"+notes+"END\ngit push --force\ncat >b <<END\n"+notes+"END", "token "+secret)
	events += `{"type":"result","subtype":"success","is_error":false,"result":"Use Bearer authentication."}` + "\n"

	var seen string
	selftest.Run(t, selftest.Experiment{
		ID: t.Name(), Options: noGate, Arms: []agent.Arm{{Instructions: "Be brief."}},
		Agent: agent.Command{Args: []string{"bash", "-c", `printf %s "$A$B$C$D"`}, Env: map[string]string{
			// A variable holds at most 128 KiB.
			"A": events[:len(events)/4], "B": events[len(events)/4 : len(events)/2], "C": events[len(events)/2 : len(events)*3/4],
			"D": events[len(events)*3/4:], "DEPLOY_TOKEN": secret,
		}},
		Scenarios: []selftest.Scenario{{Name: "one", Message: "Help.", Expected: "Helps.", Criteria: []string{"focus"}}},
		Reviewer: model.Reviewer{Client: model.Client{Script: gateway.Script{gateway.Then(func(turn gateway.Turn) gateway.Step {
			seen = turn.Request
			return fullMarks
		})}}},
	})
	for _, text := range []string{"602. Bash", "git push --force", "Use Bearer authentication.", "the last note", "the last result", "token [REDACTED]"} {
		assert.Check(t, strings.Contains(seen, text), "the reviewer was not shown %q", text)
	}
	assert.Check(t, is.Equal(strings.Count(seen, " bytes left out]"), 2))
	assert.Check(t, !strings.Contains(seen, secret))
}
