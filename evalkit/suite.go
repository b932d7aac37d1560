package evalkit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/agenteval/agenteval/evalkit/report"
)

// A Suite is a table of cases and the code that they test.
type Suite[In, Out any] struct {
	ID    string // names the report's folder
	Cases []Case[In, Out]
	// Subject is the code under test. Its error or panic makes the trial an error.
	Subject func(ctx context.Context, in In) (Out, error)
	// Variants, in place of Subject, are several subjects to compare.
	Variants []Variant[In, Out]
	// Checks apply to every case, before the case's own. A case with no check
	// from either place is checked by [Equal].
	Checks []Check[Out]
	Options
	Provenance
}

// A Case is one row of a suite's table.
type Case[In, Out any] struct {
	ID     string
	Input  In
	Want   Out
	Checks []Check[Out]
	// Task, Source and Boundary describe the case in the report: what it asks,
	// where it came from, and which behaviour it probes.
	Task, Source, Boundary string
	// WantMissing is set by [LoadCases] if the table gives no want. The case then
	// needs checks that do not read one.
	WantMissing bool
}

// A Variant is one of several subjects. Its name is the report's arm.
type Variant[In, Out any] struct {
	Name    string
	Subject func(ctx context.Context, in In) (Out, error)
}

// Run runs every case as a subtest of t, writes the report and returns it.
func Run[In, Out any](t *testing.T, s Suite[In, Out]) *report.Report {
	t.Helper()
	plan := Plan{ID: s.ID, Cases: make([]Row, len(s.Cases)), Options: s.Options, Provenance: s.Provenance, onlyCompares: len(s.Checks) == 0}
	if (s.Subject == nil) == (len(s.Variants) == 0) {
		t.Fatalf("suite %q needs either a Subject or Variants", s.ID)
	}
	subjects := map[string]func(context.Context, In) (Out, error){"": s.Subject}
	for _, v := range s.Variants {
		if v.Subject == nil || v.Name == "" {
			t.Fatalf("suite %q: the variant %q needs a Name and a Subject", s.ID, v.Name)
		}
		subjects[v.Name] = v.Subject
		plan.Variants = append(plan.Variants, report.Variant{Arm: v.Name})
	}
	for i, c := range s.Cases {
		row := Row{ID: c.ID, Input: encode(c.Input), Expected: encode(c.Want), Task: c.Task, Source: c.Source, Boundary: c.Boundary}
		if !decodesTo(row.Input, c.Input) {
			row.Seen = fingerprint(c.Input)
		}
		if row.Seen != "" || !decodesTo(row.Expected, c.Want) {
			row.unencoded = fingerprint(c.Input) + fingerprint(c.Want)
		}
		plan.Cases[i], plan.onlyCompares = row, plan.onlyCompares && len(c.Checks) == 0
	}
	plan.plainOutput = plainType(reflect.TypeFor[Out](), 0)
	plan.ownChecks = func(i int) bool {
		return slices.ContainsFunc(s.Checks, isOwn) || slices.ContainsFunc(s.Cases[i].Checks, isOwn)
	}
	checks, deal := checksOf(t, &s), newDealer(s.Cases, plan.Cases)
	plan.Run = func(ctx context.Context, trial *Trial) (report.Result, error) {
		got, err := deal.call(ctx, subjects[trial.Variant.Arm], trial.Case)
		if err != nil {
			return report.Result{}, err
		}
		actual := encode(got)
		if !decodesTo(actual, got) {
			trial.JudgeLive("its output does not survive being saved as JSON")
		}
		trial.output = &got
		return report.Result{Actual: actual}, nil
	}
	plan.Judge = func(ctx context.Context, trial *Trial, result *report.Result) error {
		// The value itself is the record's equal, and keeps its pointers' identity too.
		got, atHand := trial.output.(*Out)
		if !atHand {
			got = new(Out)
			if err := json.Unmarshal(result.Actual, got); err != nil {
				return fmt.Errorf("the saved output does not fit its type: %w", err)
			}
		}
		return applyChecks(ctx, checks(trial.Case), *got, deal.want(trial.Case))
	}
	return Execute(t, plan)
}

// isOwn reports whether a check runs the user's code. Ours read only the output.
// It goes by the source file, since inlining renames a function.
func isOwn[Out any](check Check[Out]) bool {
	_, here, _, _ := runtime.Caller(0)
	code := runtime.FuncForPC(reflect.ValueOf(check).Pointer())
	if code == nil {
		return true
	}
	file, _ := code.FileLine(code.Entry())
	file = strings.TrimPrefix(file, path.Dir(path.Dir(here)))
	return file != "/evalkit/check.go" && file != "/fixtures/model/reviewer.go" || strings.Contains(code.Name(), "Scored")
}

// applyChecks runs them all, so that every score is recorded.
func applyChecks[Out any](ctx context.Context, checks []Check[Out], got, want Out) error {
	var problems []error
	gravest := report.Fail
	for _, check := range checks {
		if err := check(ctx, got, want); err != nil {
			problems = append(problems, err)
			if outcome := outcomeOr(report.Fail, err); gravity[outcome] > gravity[gravest] {
				gravest = outcome
			}
		}
	}
	return Mark(gravest, errors.Join(problems...))
}
