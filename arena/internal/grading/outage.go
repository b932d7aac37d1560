package grading

import (
	"context"
	"fmt"
	"slices"

	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
)

// online reports whether the tests have the network.
func (e *Env) online() bool { return e.Task.Environment.Network || e.Task.Grader.Network }

// outages returns the signs of failed downloads in the logs of runs.
func (e *Env) outages(runs ...*run) (signs []string) {
	for _, r := range runs {
		if r != nil && e.online() {
			signs = append(signs, testlog.Outages(r.Output.Log)...)
		}
	}
	return signs
}

// mayBeAnOutage reports whether a failed download could be why v is not resolved.
func (e *Env) mayBeAnOutage(ref *reference, v *Verdict) bool {
	if v.Resolved || !e.online() {
		return false
	}
	unrun := slices.ContainsFunc(v.Tests, func(t report.Test) bool { return t.Status == string(testlog.Missing) })
	return slices.ContainsFunc(testlog.Outages(v.Log), func(sign string) bool { return unrun || !slices.Contains(ref.outages, sign) })
}

// ruleOutOutage returns a verdict that no failed download decided, or an error.
// A change can print anything, or name a dead server, so the log alone is not
// believed: the change is graded again, and then the reference fix.
func (e *Env) ruleOutOutage(ctx context.Context, ref *reference, v *Verdict, grade func(*fixtures.Sandbox) (*Verdict, error)) (*Verdict, error) {
	if !e.mayBeAnOutage(ref, v) {
		return v, nil
	}
	if rewarded(e.Task) { // whose container cannot be had a second time
		return v, fmt.Errorf("a download failed while the verifier ran:\n%s", tail(v.Log))
	}
	again, err := fresh(ctx, e, grade)
	if err != nil {
		return v, err
	}
	v, again.Notes = again, append(again.Notes, "a download failed while the tests ran, so they were run again")
	if !e.mayBeAnOutage(ref, v) {
		return v, nil
	}
	control, err := fresh(ctx, e, func(sb *fixtures.Sandbox) (*run, error) { return e.runTests(ctx, sb, ref.plan, ref.Full, sites{}) })
	if err == nil && !judge(ref.rules, e.parse(ref.plan, control), nil).Resolved {
		err = fmt.Errorf("a download failed while the tests ran, and the reference fix now fails too:\n%s", tail(v.Log))
	}
	return v, err
}
