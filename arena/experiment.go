package arena

import (
	"context"
	"testing"

	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
)

// An Experiment runs every agent on every task, once with each arm.
type Experiment struct {
	ID     string
	Tasks  []task.Task
	Agents []agent.Agent
	// Arms are what is compared. The first is the baseline, unless
	// Options.Baseline names another. Without any, agents run as they come.
	Arms []agent.Arm

	// Script plays the model in a scripted run. If a trial has none, all that is
	// free is done, and the test fails with what a live run needs.
	Script func(Setting) gateway.Script
	// ScriptedOnly plays the scripts in a live run too, for an experiment that
	// tests its own checks.
	ScriptedOnly bool
	// Prompt replaces the default, which holds the task's problem and asks the
	// agent to say whether it solved it.
	Prompt func(Setting) string
	// ShowTests gives the agent the hidden tests and their names. They are still
	// put back before grading.
	ShowTests bool
	// Reflect also asks how the prompts could be better, and collects the answers
	// in improvements/IMPROVEMENTS-<test>-<agent>.md.
	Reflect bool
	// Limits bound what each trial takes from the model.
	Limits gateway.Limits
	// GoTools lists Go programs to build and put on every arm's PATH, each as
	// "path@version" or as a package of your module.
	GoTools []string
	// Services are started afresh for each agent, and again for each run of the
	// hidden tests. Check should read their State, which is part of the record.
	// If one has none, a later run keeps the verdicts and does not judge again.
	Services []fixtures.Service

	// IDE, if set, is where the agents work; see [IDEServer]. It is started once
	// and lent to one trial at a time, or with FreshIDE started for each.
	IDE      *fixtures.IDE
	FreshIDE bool

	// Check judges what the agent did, from its raw events. Its error makes the
	// trial a fail, unless [evalkit.Mark] says otherwise.
	Check func(context.Context, Attempt) error
	// CheckOnly runs no tests, so that tasks need none and Check alone decides.
	CheckOnly bool
	// Twin makes this a test of Check, with scripts that fake the work. It holds, by
	// task ID, text that Check's complaint must have. A trial passes when it is so
	// caught, and the report then says "caught", and why.
	Twin map[string]string

	// Options.Timeout limits the agent's own time. The default is the task's
	// TimeLimit, or 15 minutes. The work of an agent that runs out is still
	// graded. A fail is a measurement: only a gate makes it fail the test.
	evalkit.Options
}

// A Setting is what a trial's agent is given.
type Setting struct {
	Task       task.Task
	Agent, Arm string
	Repeat     int    // from 1
	Workdir    string // the repository, as the agent sees it
}

// An Attempt is what an agent did in a setting.
type Attempt struct {
	Setting
	*agent.Result
	Prompt string
	// Reflection holds the agent's suggestions, if it was asked and gave any.
	Reflection string
	// Sandbox is as the agent left it; only in a Harbor task do its processes live on. When a later
	// run judges the attempt, it is a fresh one with the workspace's changes.
	Sandbox *fixtures.Sandbox
}

// IDEServer returns the MCP server of the experiment's IDE, for an arm to list.
func IDEServer(name string) agent.MCPServer {
	return agent.MCPServer{Name: name, Command: []string{idePlaceholder}}
}

const idePlaceholder = "<the experiment's IDE>"

// Run runs every trial as a subtest of t, named task/agent/arm, and writes and
// returns the report.
func Run(t *testing.T, e Experiment) *report.Report {
	t.Helper()
	r, err := newRunner(t, e)
	if err != nil {
		t.Fatal(err)
	}
	if e.IDE != nil {
		defer fixtures.StopIDE() // another package may be waiting for the lock
	}
	result := evalkit.Execute(t, r.plan())
	if err := r.roster.Unscripted(); err != nil {
		t.Error(err)
	}
	return result
}
