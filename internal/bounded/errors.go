package bounded

import (
	"errors"
	"fmt"

	"github.com/agenteval/agenteval/internal/plain"
)

const (
	maxErrors  = 100
	maxMessage = 2000 // bytes
)

// Errors keeps a reader's first errors, each clipped, and counts the rest.
type Errors struct {
	kept []error
	n    int
}

// Add notes err, unless it is nil.
func (e *Errors) Add(err error) {
	if err == nil {
		return
	}
	if e.n++; e.n <= maxErrors {
		e.kept = append(e.kept, Clip(err))
	}
}

// Len counts all that were added.
func (e *Errors) Len() int { return e.n }

// Err joins the errors. It is nil if there are none.
func (e *Errors) Err() error {
	if more := e.n - len(e.kept); more > 0 {
		return errors.Join(append(e.kept, fmt.Errorf("and %d more", more))...)
	}
	return errors.Join(e.kept...)
}

// Clip shortens an error that quotes too much of its input. The start says
// where, and the end why, so it is the middle that goes.
func Clip(err error) error {
	if err == nil || len(err.Error()) <= maxMessage {
		return err
	}
	return clipped{plain.Cut(err.Error(), maxMessage/2, maxMessage/2), err}
}

type clipped struct {
	text  string
	cause error
}

func (c clipped) Error() string { return c.text }
func (c clipped) Unwrap() error { return c.cause }
