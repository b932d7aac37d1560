//go:build experiments

// Does my skill pass its own evals.json?
package evals_test

import (
	"os"
	"strings"
	"testing"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/selftest"
)

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

func TestSkillPassesItsEvals(t *testing.T) {
	skill, err := selftest.Load("release-notes")
	if err != nil {
		t.Fatal(err)
	}
	e := selftest.Experiment{Plugin: skill}
	e.Script, e.Reviewer.Client.Script = agentScript, reviewerScript
	selftest.Run(t, e)
}

// The scripts test the wiring for free. EVALKIT_MODEL=live answers the question.

func agentScript(s selftest.Scenario) gateway.Script {
	if !strings.Contains(s.Message, "release notes") {
		return gateway.Script{gateway.Answer("Let me look.")}
	}
	return gateway.Script{
		ifSent("Writes release notes", gateway.Tool("Skill", `{"skill": "release-notes"}`), gateway.Shell("ls")),
		ifSent("leave out chores", gateway.Shell("echo '## Fixed' >NOTES.md; grep -s fix: commits.txt >>NOTES.md"), gateway.Shell("cp commits.txt NOTES.md")),
	}
}

var reviewerScript = gateway.Script{ifSent("## Fixed\nfix: keep",
	gateway.Answer("scores: {met: 1}\nrationale: {met: NOTES.md has it under Fixed.}"),
	gateway.Answer("scores: {met: 0}\nrationale: {met: NOTES.md has no heading.}"),
)}

func ifSent(text string, then, otherwise gateway.Step) gateway.Step {
	return gateway.Then(func(turn gateway.Turn) gateway.Step {
		if strings.Contains(turn.Request, text) {
			return then
		}
		return otherwise
	})
}
