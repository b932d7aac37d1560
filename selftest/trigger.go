package selftest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/stats"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/agent"
)

// A Trigger says whether a request should load a skill, or call a tool. It is
// judged from the agent's events: a trial whose calls are unknown is invalid.
type Trigger struct {
	Skill string // its name; a plugin's may have "plugin:" in front
	Tool  string // bare, or in full as mcp__server__tool
	Want  bool
}

func (t Trigger) possibleIn(arm agent.Arm) bool {
	return t.Skill == "" || len(arm.Skills)+len(arm.Plugins) > 0
}

// judge returns a fail if the agent did not do as t wants.
func (t Trigger) judge(did *agent.Result) error {
	if t.Tool != "" && t.Want {
		return asFinding(did.Trace.Called(trace.Match{Name: t.Tool}))
	} else if t.Tool != "" {
		return asFinding(did.Trace.NeverCalled(trace.Match{Name: t.Tool}))
	}
	var installed, loaded bool
	for name, used := range did.Skills {
		if name == t.Skill || strings.HasSuffix(name, ":"+t.Skill) {
			installed, loaded = true, loaded || used
		}
	}
	switch unknown := did.Trace.Known(trace.Match{}); {
	case !loaded && unknown != nil:
		return fmt.Errorf("whether the skill %s was loaded: %w", t.Skill, unknown)
	case !installed:
		return fmt.Errorf("%w: no skill %s is known to be installed, only %v", trace.ErrUndecided, t.Skill, slices.Sorted(maps.Keys(did.Skills)))
	case loaded == t.Want:
		return nil
	case loaded:
		return evalkit.Mark(report.Fail, fmt.Errorf("the skill %s was loaded, and should not be", t.Skill))
	}
	return evalkit.Mark(report.Fail, fmt.Errorf("the skill %s was not loaded", t.Skill))
}

// splitTriggers sets the trigger cases apart. They are not run under an arm that has nothing to load.
func (e Experiment) splitTriggers() (work, triggers Experiment) {
	work, triggers = e, e
	work.Scenarios, triggers.Scenarios = nil, nil
	for _, s := range e.Scenarios {
		if s.onlyTrigger() {
			triggers.Scenarios = append(triggers.Scenarios, s)
		} else {
			work.Scenarios = append(work.Scenarios, s)
		}
	}
	if len(work.Scenarios) > 0 {
		triggers.Gates = nil // they speak of the work
	}
	triggers.Arms = slices.DeleteFunc(slices.Clone(e.Arms), func(arm agent.Arm) bool {
		return slices.ContainsFunc(triggers.Scenarios, func(s Scenario) bool { return !s.Trigger.possibleIn(arm) })
	})
	if !slices.ContainsFunc(triggers.Arms, func(arm agent.Arm) bool { return arm.Name == e.Baseline }) {
		if triggers.Baseline, triggers.StopEarly = "", false; len(triggers.Arms) > 1 {
			triggers.Arms[0], triggers.Arms[1] = triggers.Arms[1], triggers.Arms[0] // the treatment stays the treatment
			triggers.Baseline = triggers.Arms[0].Name
		}
	}
	return work, triggers
}

// triggerRates gives each arm's precision and recall. A case counts once, with
// the share of its repeats that triggered, since repeats are no new requests.
func (r *runner) triggerRates(all []standing) (lines []string) {
	for _, arm := range r.Arms {
		var rightly, wrongly, wanted, judged float64
		for _, s := range all {
			right, ok := s.arms[arm.Name][triggerScore]
			if s.Trigger == nil || !ok {
				continue
			}
			if judged++; s.Trigger.Want {
				rightly, wanted = rightly+right, wanted+1
			} else {
				wrongly += 1 - right
			}
		}
		if judged > 0 {
			lines = append(lines, fmt.Sprintf("Triggers under %s: precision %s, recall %s.", arm.Name, share(rightly, rightly+wrongly), share(rightly, wanted)))
		}
	}
	return lines
}

func share(part, whole float64) string {
	if whole == 0 {
		return "not measured"
	}
	low, high := stats.Wilson(part/whole, whole)
	return fmt.Sprintf("%.0f%% (%.4g of %.4g, 95%% interval %.0f%% to %.0f%%)", 100*part/whole, part, whole, 100*low, 100*high)
}
