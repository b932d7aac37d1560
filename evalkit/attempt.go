package evalkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agenteval/agenteval/evalkit/internal/subtest"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/redact"
)

// runTrial is the body of a trial's subtest.
func (e *execution) runTrial(t *testing.T, s *slot) {
	growStack(0)
	e.running.Add(1)
	defer e.running.Add(-1)
	defer e.ended.Add(1)
	c := &e.plan.Cases[s.Case]
	trial := &Trial{Suite: e.plan.ID, ID: c.ID, Case: s.Case, Variant: s.Variant, Repeat: s.Repeat, execution: e, t: t}
	ctx := context.WithValue(redact.With(e.run.ctx, e.rules()), trialKey{}, trial)
	row := report.Trial{ID: c.ID, Variant: s.Variant, Repeat: s.Repeat, Expected: c.Expected, Task: c.Task, Source: c.Source, Boundary: c.Boundary}

	var returned bool
	defer func() {
		if !returned {
			trial.end(&row, report.Result{}, errGoexit)
			e.keep(trial, s, nil, &row)
			t.FailNow() // or package testing would end the whole suite
		}
	}()
	inputs, err := e.inputs(ctx, trial)
	switch {
	case err != nil:
		trial.end(&row, report.Result{}, err)
	case len(e.earlier.trials) > 0 && e.reuse(s.Cell, inputs, &row), e.budgetSpent():
		trial.release()
	default:
		trial.ResetTimer()
		result, err := e.attempt(ctx, trial)
		trial.end(&row, result, err)
	}
	returned = true
	e.keep(trial, s, inputs, &row)
}

// growStack has the runtime enlarge a new goroutine's stack in one step, while
// there is little to copy. Growing it by need takes a sixth of an offline run.
//
//go:noinline
func growStack(i int) byte {
	var frame [6 << 10]byte
	frame[i]++
	return frame[i+1]
}

func (e *execution) inputs(ctx context.Context, trial *Trial) (map[string]string, error) {
	if e.plan.Inputs == nil {
		return nil, nil
	}
	inputs, err := guarded(ctx, trial, e.plan.Inputs)
	return hideInputs(e.rules(), inputs), err
}

// keep records the trial, if it has a verdict.
func (e *execution) keep(trial *Trial, s *slot, inputs map[string]string, row *report.Trial) {
	if row.Outcome == "" {
		e.haltForBudget()
		trial.t.Error("not run: the budget is spent")
		return
	}
	// A trial that was cut off has no verdict, and runs again on resume. To keep
	// it if it passed would give only the fails a second chance.
	if why := e.run.stopped(); why != nil && row.ReusedFrom == "" && !trial.stoppedRun() {
		fmt.Fprintf(trial.t.Output(), "not finished: %s\n", printable(why.Error()))
		trial.t.Fail()
		return
	}
	if row.Outcome == report.Error && e.budgetSpent() {
		e.haltForBudget()
	}
	hideRow(e.rules(), row)
	e.record(entry{Case: caseHash(&e.plan.Cases[s.Case]), Inputs: inputs, Trial: row})
	e.update(func(r *report.Report) { r.Cases[s.index] = *row })
	e.announce(trial.t, row, trial)
}

// abandonAfter is how long a trial may go on once its time is up.
const abandonAfter = 500 * time.Millisecond

var errGoexit = errors.New("the trial ended its goroutine, as t.Fatal and t.Skip do; return an error instead")

// attempt runs the trial within its time limit.
func (e *execution) attempt(ctx context.Context, trial *Trial) (report.Result, error) {
	if e.plan.Timeout == 0 {
		return guarded(ctx, trial, e.plan.Run)
	}
	late := Mark(report.Fail, lateError(e.plan.Timeout))
	ctx, cancel, deadline := trial.limitTime(ctx, e.plan.Timeout, late)
	defer cancel()
	var result report.Result
	err := errGoexit
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = guarded(ctx, trial, e.plan.Run)
		if !time.Now().Before(deadline()) { // a socket may notice before ctx does
			err = late
		}
	}()
	for {
		wait := time.Until(deadline().Add(abandonAfter))
		select {
		case <-done:
			return result, err
		case <-time.After(wait):
			if wait <= 0 {
				return report.Result{}, late
			}
		}
	}
}

// guarded turns a panic into the trial's error.
func guarded[T any](ctx context.Context, trial *Trial, f func(context.Context, *Trial) (T, error)) (result T, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = errors.Join(fmt.Errorf("panic: %v", value), trial.Save("panic.txt", debug.Stack()))
		}
	}()
	return f(ctx, trial)
}

// announce tells go test how the trial ended.
func (e *execution) announce(t *testing.T, row *report.Trial, trial *Trial) {
	t.Attr("outcome", string(row.Outcome))
	if len(row.Scores) > 0 {
		for _, name := range slices.Sorted(maps.Keys(row.Scores)) {
			t.Attr("score."+subtest.Element(name), strconv.FormatFloat(row.Scores[name], 'g', -1, 64))
		}
	}
	if row.Outcome == report.Pass {
		return
	}
	evidence := filepath.Join(e.dir, "report.html")
	if len(row.Evidence) > 0 {
		evidence = filepath.Join(e.dir, trial.folder())
	}
	reason := excerpt(strings.TrimSpace(cmp.Or(row.Reason, "no reason was given")), 8<<10)
	fmt.Fprintf(t.Output(), "%s: %s\nevidence: %s\nrerun: %s\n", row.Outcome, printable(reason), evidence, e.rerunCommand(t.Name()))
	if row.Outcome == report.Fail && !e.plan.Measure && len(e.gates) == 0 || row.Outcome != report.Fail && e.plan.Allow == 0 {
		t.Fail()
	}
}
