package arena

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
	"github.com/agenteval/agenteval/internal/limit"
)

// judge gives the verdict on an attempt's record. If this run made the attempt,
// its sandboxes are still there.
func (r *runner) judge(ctx context.Context, trial *evalkit.Trial, result *report.Result) error {
	var b *bout
	if kept, ok := r.bouts.Load(trial); ok {
		b = kept.(*bout)
	} else {
		b = r.newBout(ctx, trial)
	}
	b.detail = result.Detail
	if !b.entry.program { // there are only changes
		return b.grade(ctx, result)
	}
	workdir, err := trial.Read(workdirFile)
	if err != nil {
		return err
	}
	did, err := r.roster.Recorded(trial)
	if err != nil {
		return err
	}
	attempt := Attempt{Setting: setting(b.env, trial, string(workdir)), Result: did, Prompt: did.Prompt}
	b.detail.Claim = claim(attempt.Answer)
	if r.Reflect {
		if attempt.Reflection, err = b.reflect(attempt); err != nil {
			return err
		}
	}
	var verdict error
	if !r.CheckOnly {
		verdict = b.grade(ctx, result)
	}
	if r.Check != nil && evalkit.OutcomeOf(verdict) != report.Error {
		verdict = errors.Join(b.check(ctx, attempt, result), verdict)
	}
	if verdict != nil && attempt.Limit != "" {
		return fmt.Errorf("%w (the agent %s)", verdict, limit.Describe(attempt.Limit))
	}
	return verdict
}

// grade runs the tests on the saved changes, and returns a fail if the task is not resolved.
func (b *bout) grade(ctx context.Context, result *report.Result) error {
	v, err := b.work.Grade(ctx)
	if v == nil {
		return err
	}
	d := b.detail
	d.Tests, d.Reset, d.SWEBenchResolved = v.Tests, v.Reset, v.SWEBenchResolved
	result.Scores, d.Notes = v.Scores, append(d.Notes, v.Notes...)
	log, failure := v.Readable()
	d.Failure = failure
	if err := errors.Join(err, b.trial.Save("test.log", log)); err != nil {
		return err
	}
	result.Actual = json.RawMessage(fmt.Sprintf(`{"resolved":%t}`, v.Resolved))
	if !v.Resolved {
		return evalkit.Mark(report.Fail, errors.New(cmp.Or(v.Reason, "not resolved")))
	}
	return nil
}

// check calls Check with the agent's sandbox or, if that is gone, a likeness of it.
func (b *bout) check(ctx context.Context, attempt Attempt, result *report.Result) error {
	if b.sandbox == nil {
		err := b.enter(ctx)
		if err == nil {
			err = b.work.Restore(ctx, b.sandbox)
		}
		if err != nil {
			return evalkit.Mark(report.Error, fmt.Errorf("making a sandbox for Check: %w", err))
		}
		b.detail.Notes = append(b.detail.Notes, "the attempt is an earlier run's, so Check had a fresh sandbox with only the workspace's changes")
	}
	attempt.Sandbox = b.sandbox
	err := b.Check(ctx, attempt)
	if b.Twin != nil {
		err = b.catch(err, result)
	}
	return evalkit.Mark(evalkit.OutcomeOf(errors.Join(err, evalkit.Mark(report.Fail, err))), err) // a fail, unless it is marked graver
}

// catch turns the complaint that a twin is there to raise into its pass.
func (b *bout) catch(complaint error, result *report.Result) error {
	if complaint == nil {
		return errors.New("the check did not catch the script")
	}
	text := complaint.Error() // without its mark
	if want := b.Twin[b.trial.ID]; want == "" || !strings.Contains(text, want) {
		return fmt.Errorf("the check complained of something other than %q: %s", want, text)
	}
	result.Reason = text
	return b.trial.Save("caught.txt", []byte(text))
}

// reflect saves the agent's suggestions. Giving none does not undo its work, so
// that is a score and not a verdict.
func (b *bout) reflect(attempt Attempt) (string, error) {
	text, err := evidence.Reflection(attempt.Answer, attempt.Prompt)
	if err != nil {
		b.trial.Score("reflected", 0)
		b.detail.Notes = append(b.detail.Notes, err.Error())
		return "", nil
	}
	b.trial.Score("reflected", 1)
	return text, b.trial.Save(reflectionFile, []byte(text))
}
