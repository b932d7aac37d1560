package selftest

import (
	"errors"
	"fmt"

	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/plain"
	"github.com/agenteval/agenteval/selftest/internal/cases"
)

// loadCases reads the folder of a skill or of a Claude Code plugin.
func loadCases(root string) (*Plugin, error) {
	suite, err := cases.Load(root)
	if errors.Is(err, cases.ErrNone) {
		err = fmt.Errorf("%s is not a plugin root: it has no prompts/_base.md, %w", root, err)
	}
	if suite == nil {
		return nil, err
	}
	p := &Plugin{Root: root, Plugins: suite.Plugins, Skills: suite.Skills, Repeat: suite.Runs, Notes: suite.Notes}
	for _, c := range suite.Cases {
		p.Scenarios = append(p.Scenarios, scenarioOf(c))
	}
	return p, err
}

func scenarioOf(c cases.Case) Scenario {
	s := Scenario{
		File: c.File, Name: c.Name, Description: c.Description, Message: c.Prompt, Verbatim: true,
		Replies: c.Replies, Expected: c.Background, Files: c.Files,
		Terms: Terms{Instructions: c.System, Env: c.Env, MaxTurns: c.MaxTurns, Timeout: c.Timeout, Ungranted: c.Ungranted, Forbidden: c.Forbidden, Mocks: c.Mocks},
	}
	for _, m := range c.History {
		s.Conversation = append(s.Conversation, Turn(m))
	}
	if c.Scaffold != "" { // it counts on an empty folder, and may make its own repository
		s.Setup = `rm -rf .git && bash "${PLUGIN_ROOT}"/` + plain.ShellWord(c.Scaffold)
	}
	if c.Trigger != nil {
		s.Trigger = &Trigger{Skill: c.Trigger.Skill, Want: c.Trigger.Want}
	}
	for _, loaded := range c.Expectations {
		e := Expectation{Name: loaded.Name, Text: loaded.Text, Focus: loaded.Focus, Context: loaded.Context, Weight: loaded.Weight, TreatmentOnly: loaded.TreatmentOnly}
		if loaded.Check != nil {
			e.Check = func(w Work) error { return loaded.Check(cases.Work(w)) }
		}
		s.Expectations = append(s.Expectations, e)
	}
	return s
}

// arm is the treatment that p stands for, in the form that a can take.
func (p *Plugin) arm(a agent.Agent) agent.Arm {
	if len(p.Plugins) > 0 && (isClaude(a) || len(p.Skills) == 0) {
		return agent.Arm{Plugins: p.Plugins}
	}
	return agent.Arm{Instructions: p.Prompt, Skills: p.Skills}
}
