package selftest

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/model"
)

// An Experiment compares arms on scenarios. It needs a Plugin, or Scenarios and Arms.
type Experiment struct {
	ID string // the default is the name of the plugin's folder
	// Plugin supplies what is not set here: scenarios, arms, rubric and template.
	// Its test/results folder gets a results file for each run.
	Plugin    *Plugin
	Scenarios []Scenario
	// Arms are the baseline, the treatment, and any further ones. A lone arm is
	// the treatment, against a baseline that adds nothing. An arm's Instructions
	// are pasted into the prompt; all else is installed. The default is a
	// treatment with the plugin's prompt.
	Arms []agent.Arm
	// LeaveOneOut adds, for each of the plugin's modules, an arm without it.
	LeaveOneOut bool

	// Agent is the subject. The default is agent.Claude{}.
	Agent agent.Agent
	// Chat, in place of Agent, makes the subject a plain model with no tools and no fixture.
	Chat *model.Client
	// Image is what the agent's sandboxes are made from. It must have git.
	Image fixtures.Image
	// Script plays the agent's model in a scripted run. It is not told the arm:
	// like a model, it has only the request to go by.
	Script func(Scenario) gateway.Script
	Limits gateway.Limits

	Reviewer model.Reviewer

	// Options.Timeout limits the agent's own time; the default is 5 minutes.
	// The default gate wants repeats to confirm a gain, and no scenario to be
	// worse. It runs extra trials where there are too few to tell.
	evalkit.Options
}

// Run runs each scenario under each arm as a subtest of t, prints the baseline →
// treatment table, and writes and returns the report. A trial passes when its
// check holds and the reviewer gives full marks.
func Run(t *testing.T, e Experiment) *report.Report {
	t.Helper()
	e = e.withDefaults()
	if err := e.validate(); err != nil {
		t.Fatalf("experiment %q cannot run:\n%v", e.ID, err)
	}
	r := newRunner(t, e)
	result := evalkit.Execute(t, r.plan())
	if err := r.roster.Unscripted(); err != nil {
		t.Error(err)
	}
	return result
}

func (e Experiment) withDefaults() Experiment {
	if e.Agent == nil && e.Chat == nil {
		e.Agent = agent.Claude{}
	}
	e.Arms = slices.Clone(e.Arms)
	if p := e.Plugin; p != nil {
		e.ID = cmp.Or(e.ID, filepath.Base(p.Root))
		if len(e.Scenarios) == 0 {
			e.Scenarios = p.Scenarios
		}
		if len(e.Arms) == 0 {
			e.Arms = []agent.Arm{{Instructions: p.Prompt}}
		}
		if e.Reviewer.Rubric.String() == (model.Rubric{}).String() {
			e.Reviewer.Rubric = p.Rubric
		}
		e.Reviewer.Template = cmp.Or(e.Reviewer.Template, p.Template)
	}
	if len(e.Arms) == 1 {
		e.Arms = []agent.Arm{{}, e.Arms[0]}
	}
	if len(e.Arms) == 0 {
		return e
	}
	e.Arms[0].Name, e.Arms[1].Name = cmp.Or(e.Arms[0].Name, "baseline"), cmp.Or(e.Arms[1].Name, "treatment")
	e.Baseline = cmp.Or(e.Baseline, e.Arms[0].Name)
	if e.LeaveOneOut && e.Plugin != nil {
		for i, module := range e.Plugin.Modules {
			arm := e.treatment()
			arm.Name, arm.Instructions = withoutPrefix+module.Name, compose(slices.Delete(slices.Clone(e.Plugin.Modules), i, i+1))
			e.Arms = append(e.Arms, arm)
		}
	}
	return e
}

const withoutPrefix = "without-"

// treatment is the first arm that is not the baseline.
func (e Experiment) treatment() agent.Arm {
	if e.Arms[0].Name == e.Baseline {
		return e.Arms[1]
	}
	return e.Arms[0]
}

func (e Experiment) validate() error {
	problems := []error{e.Reviewer.Validate()}
	refuse := func(bad bool, message string) {
		if bad {
			problems = append(problems, errors.New(message))
		}
	}
	refuse(len(e.Scenarios) == 0, "it needs a Plugin or Scenarios")
	refuse(len(e.Arms) == 0, "it needs a Plugin or Arms, such as agent.Arm{Instructions: text}")
	refuse(e.Agent != nil && e.Chat != nil, "it has two subjects; set Agent or Chat")
	refuse(e.LeaveOneOut && e.Plugin == nil, "LeaveOneOut needs a Plugin")
	refuse(e.Chat != nil && e.Script != nil, "Script is for an agent; set Chat.Script")
	refuse(e.Timeout < 0, "Timeout cannot be negative")
	for i, arm := range e.Arms {
		refuse(arm.Name == "", fmt.Sprintf("arm %d has no name", i+1))
		installs := len(arm.Files)+len(arm.Env)+len(arm.MCP)+len(arm.Skills)+len(arm.Plugins) > 0
		refuse(e.Chat != nil && installs, fmt.Sprintf("the arm %q installs something, and a chat model can be given only Instructions", arm.Name))
		refuse(arm.Ref != "" && len(arm.Skills)+len(arm.Plugins) == 0, fmt.Sprintf("the arm %q has a Ref, which applies to Skills and Plugins; for Instructions use ReadPrompt", arm.Name))
	}
	taken := map[string]bool{}
	for _, s := range e.Scenarios {
		problems = append(problems, s.validate(e.Reviewer.Rubric, taken))
		refuse(e.Chat != nil && s.Check != nil, fmt.Sprintf("scenario %q has a Check, and a chat model has no tool events", s.Name))
	}
	return errors.Join(problems...)
}
