package service

import (
	"errors"
	"fmt"
	"time"

	"github.com/agenteval/agenteval/replay/goal/evaluator"
)

// The errors with which a request is refused. Test for them with [errors.Is].
var (
	ErrInvalid  = errors.New("invalid request") // HTTP's 400
	ErrNotFound = errors.New("no such goal")    // 404
	ErrConflict = errors.New("conflict")        // 409
)

func conflict(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrConflict, fmt.Sprintf(format, args...))
}

func invalid(reason string) error { return fmt.Errorf("%w: %s", ErrInvalid, reason) }

// A Status is the state of a goal.
type Status string

const (
	Active    Status = "active"
	Paused    Status = "paused"
	Completed Status = "completed"
	Abandoned Status = "abandoned"
	Exhausted Status = "exhausted"
)

// Terminal reports whether a goal in this state can no longer change.
func (s Status) Terminal() bool { return s != Active && s != Paused }

// A Goal is a stored goal. Its embedded definition is what an evaluator takes.
type Goal struct {
	evaluator.Goal
	ID           string
	Conversation string
	Status       Status
	Score        *float64 // nil until it is first scored

	TurnBudget, CallBudget int // 0 is unlimited
	TurnsUsed              int
	CallsUsed              Calls

	Version int // rises with every write
}

// Calls counts calls to models.
type Calls struct{ Agent, Evaluator int }

// budgetSpent reports whether the goal has used all its turns or all its calls.
func (g Goal) budgetSpent() bool {
	return g.TurnBudget > 0 && g.TurnsUsed >= g.TurnBudget ||
		g.CallBudget > 0 && g.CallsUsed.Agent+g.CallsUsed.Evaluator >= g.CallBudget
}

// An EventKind names a write.
type EventKind string

const (
	EventCreated   EventKind = "created"
	EventEdited    EventKind = "edited"
	EventAppended  EventKind = "appended"
	EventEvaluated EventKind = "evaluated"
	EventPaused    EventKind = "paused"
	EventResumed   EventKind = "resumed"
	EventCompleted EventKind = "completed"
	EventAbandoned EventKind = "abandoned"
	EventExhausted EventKind = "exhausted"
)

// An Event is the record of one write.
type Event struct {
	Kind              EventKind
	Version, Revision int // the goal's, after the write
	// Stale and Applied describe an evaluation: whether it was reached for
	// another revision, and whether it was applied to the checklist and score.
	Stale, Applied bool
	Detail         string
	At             time.Time
}
