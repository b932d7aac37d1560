package evalkit

import (
	"cmp"

	"github.com/agenteval/agenteval/evalkit/report"
)

// Mark gives err an outcome, which survives wrapping. Without one, a subject's
// error makes its trial an error and a check's error makes it a fail.
// Mark returns nil if err is nil.
func Mark(outcome report.Outcome, err error) error {
	if err == nil {
		return nil
	}
	return &markedError{outcome, err}
}

// OutcomeOf returns the outcome that err was marked with, report.Error if it
// has none, and report.Pass for nil. Of joined errors, the gravest mark counts.
func OutcomeOf(err error) report.Outcome { return outcomeOr(report.Error, err) }

func outcomeOr(unmarked report.Outcome, err error) report.Outcome {
	if err == nil {
		return report.Pass
	}
	return cmp.Or(markOf(err), unmarked)
}

func markOf(err error) (gravest report.Outcome) {
	switch err := err.(type) { //nolint:errorlint // this is the walk itself
	case *markedError:
		return err.outcome
	case interface{ Unwrap() error }:
		return markOf(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			if mark := markOf(part); gravest == "" || gravity[mark] > gravity[gravest] {
				gravest = mark
			}
		}
	}
	return gravest
}

type markedError struct {
	outcome report.Outcome
	error
}

func (e *markedError) Unwrap() error { return e.error }

// gravity orders outcomes: a trial takes the gravest that any check gave.
var gravity = map[report.Outcome]int{report.Pass: 1, report.Fail: 2, report.Invalid: 3, report.Error: 4}
