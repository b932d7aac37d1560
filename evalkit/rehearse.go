package evalkit

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
)

// A stage is what a rehearsal has of the saved attempt.
type stage struct {
	record  *record
	dir     string
	read    atomic.Bool // the gateway has come for its replies
	refused atomic.Bool // the subject wanted to pay for something
}

var errRehearsal = errors.New("a resume's rehearsal pays for nothing")

// Rehearsing reports whether a resume is calling the subject only to see if it
// still asks its model the same. Nothing is saved or paid for then. The gateway
// answers from the saved attempt, which [Trial.Open] gives it, and reports a
// difference as a [Trial.Fault]. t may be nil.
func (t *Trial) Rehearsing() bool { return t != nil && t.stage != nil }

func (s *stage) open(name string) (io.ReadCloser, error) {
	s.read.Store(true)
	if f := s.record.file(name); f.SHA256 != "" {
		return f.open(s.dir)
	}
	return nil, fs.ErrNotExist
}

// asksAnew reports whether a Go subject would now ask its model something else
// than in the saved attempt. The binary cannot show that: the prompt or the
// model's name may come from a file, a flag or a variable.
func (e *execution) asksAnew(trial *Trial, found *earlierTrial) bool {
	has := func(pattern string) bool {
		return slices.ContainsFunc(found.Attempt.Files, func(f savedFile) bool { ok, _ := path.Match(pattern, f.Name); return ok })
	}
	if e.plan.Inputs != nil || found.Attempt == nil || !has("model-*.traffic") || has("agent.json") { // an agent is too dear to rehearse
		return false
	}
	difference := e.rehearse(trial, found)
	if difference != "" && difference != e.rehearse(trial, found) {
		e.warn("a subject's requests differ each time that it runs, so a resume cannot tell whether its prompts have changed; name them in Provenance.Environment")
		return false
	}
	return difference != ""
}

// rehearse runs the subject against the saved replies, and describes what differs.
func (e *execution) rehearse(trial *Trial, found *earlierTrial) (difference string) {
	s := &stage{record: found.Attempt, dir: filepath.Join(found.source.dir, trial.folder())}
	double := trial.double(s)
	ctx := context.WithValue(e.ctx, trialKey{}, double)
	if e.plan.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.plan.Timeout)
		defer cancel()
	}
	double.guard(func() error { _, err := e.plan.Run(ctx, double); return err }) //nolint:errcheck // only its requests count
	double.release()
	double.mu.Lock()
	defer double.mu.Unlock()
	switch {
	case s.refused.Load():
	case !s.read.Load():
		return "it asks nothing"
	case double.fault != nil:
		return double.fault.Error()
	}
	return ""
}

// double returns a stand-in for the trial, which keeps nothing and pays for nothing.
func (t *Trial) double(s *stage) *Trial {
	return &Trial{Suite: t.Suite, ID: t.ID, Case: t.Case, Variant: t.Variant, Repeat: t.Repeat, execution: t.execution, t: t.t, stage: s}
}

// nowhere takes a rehearsal's evidence.
type nowhere struct{ io.Writer }

func (nowhere) Close() error { return nil }
