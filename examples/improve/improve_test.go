//go:build experiments

// Can a model improve my instructions, and prove it on cases that it never saw?
package improve_test

import (
	"os"
	"strings"
	"testing"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/improve"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/selftest"
)

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

func TestImproveInstructions(t *testing.T) {
	e := selftest.Experiment{
		ID:       "commit-messages",
		Arms:     []agent.Arm{{Instructions: "Write short commit messages.\n"}},
		Chat:     &model.Client{Script: ifSent("say why", "Make the change\n\nUsers were waiting for it.", "changed things")},
		Reviewer: model.Reviewer{Client: model.Client{Script: ifSent("Users were waiting", "scores: {focus: 2}", "scores: {focus: 0}")}},
	}
	for _, change := range strings.Split("a retry,a smaller cache,a renamed flag,a removed endpoint,a new index,a pinned compiler,a longer timeout,a new log line,a faster sort", ",") {
		e.Scenarios = append(e.Scenarios, selftest.Scenario{
			Name: change, Message: "Write a commit message for " + change + ".",
			Expected: "An imperative subject, then the reason.", Criteria: []string{"focus"},
		})
	}
	proposer := model.Client{Script: gateway.Script{gateway.Answer("<<<TEXT>>>\nWrite short commit messages that say why.\n<<<END_TEXT>>>")}}
	if result := selftest.Improve(t, e, improve.Config{Proposer: proposer}); result.Patch == "" {
		t.Error("no edit was shown better")
	}
}

// The scripts test the wiring for free. EVALKIT_MODEL=live answers the question.
func ifSent(text, then, otherwise string) gateway.Script {
	return gateway.Script{gateway.Then(func(turn gateway.Turn) gateway.Step {
		if strings.Contains(turn.Request, text) {
			return gateway.Answer(then)
		}
		return gateway.Answer(otherwise)
	})}
}
