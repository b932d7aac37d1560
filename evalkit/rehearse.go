package evalkit

import (
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"github.com/agenteval/agenteval/internal/rehearsal"
)

var errRehearsal = errors.New("a resume's rehearsal pays for nothing")

// asksAnew reports whether a Go subject would now ask its model something else
// than in the saved attempt. The binary cannot show that: the prompt or the
// model's name may come from a file, a flag or a variable.
func (e *execution) asksAnew(trial *Trial, found *earlierTrial) bool {
	if e.plan.Inputs != nil || found.Attempt == nil {
		return false
	}
	var traffic []func() (io.ReadCloser, error)
	for _, f := range found.Attempt.Files {
		if own, _ := path.Match(rehearsal.Files, f.Name); own && f.SHA256 != "" {
			traffic = append(traffic, func() (io.ReadCloser, error) { return f.open(filepath.Join(found.source.dir, trial.folder())) })
		} else if strings.HasSuffix(f.Name, ".traffic") {
			return false // an agent ran, which is too dear to rehearse
		}
	}
	if len(traffic) == 0 {
		return false
	}
	news, differs := e.rehearse(trial, traffic)
	if !differs {
		return false
	}
	if again, _ := e.rehearse(trial, traffic); !maps.Equal(news, again) {
		e.warn("a subject's requests differ each time that it runs, so a resume cannot tell whether its prompts have changed; name them in Provenance.Environment")
		return false
	}
	return true
}

// rehearse runs the subject against the saved replies, and keeps nothing of it.
func (e *execution) rehearse(trial *Trial, traffic []func() (io.ReadCloser, error)) (news map[string]bool, differs bool) {
	stage := &rehearsal.Stage{Traffic: traffic, Seen: map[string]bool{}, New: map[string]bool{}}
	double := &Trial{Suite: trial.Suite, ID: trial.ID, Case: trial.Case, Variant: trial.Variant, Repeat: trial.Repeat, execution: e, t: trial.t, stage: stage}
	defer double.release()
	ctx := rehearsal.With(context.WithValue(e.ctx, trialKey{}, double), stage)
	if e.plan.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.plan.Timeout)
		defer cancel()
	}
	double.guard(func() error { _, err := e.plan.Run(ctx, double); return err }) //nolint:errcheck // only its requests count
	stage.Lock()
	defer stage.Unlock()
	return maps.Clone(stage.New), !stage.Blind && (stage.Replies == nil || len(stage.Replies)+len(stage.New) > 0)
}

// nowhere takes a rehearsal's evidence.
type nowhere struct{ io.Writer }

func (nowhere) Close() error { return nil }
