package grading

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/maven"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures"
)

// Solve makes the reference fix in sb.
func (e *Env) Solve(ctx context.Context, sb *fixtures.Sandbox) error {
	if !hasFix(e.Task) {
		return invalid("task %s has no reference fix for Oracle to apply", e.Task.ID)
	}
	ref, err := e.reference(ctx)
	if err == nil {
		_, err = e.solve(ctx, sb, ref.plan)
	}
	return err
}

func (e *Env) solve(ctx context.Context, sb *fixtures.Sandbox, p *plan) (log []byte, err error) {
	if err := write(ctx, sb, p.Fix); err != nil || p.Format != task.Reward || e.Task.Solution == "" {
		return nil, err
	}
	return e.runSolution(ctx, sb)
}

// ShowTests puts the hidden tests in sb. Call it before Open, so that they do
// not count as the agent's work.
func (e *Env) ShowTests(ctx context.Context, sb *fixtures.Sandbox) error {
	ref, err := e.reference(ctx)
	if err != nil {
		return err
	}
	if dir := e.Task.Grader.Tests; dir != "" {
		if err := replaceFolder(ctx, sb, dir, testsDir); err != nil {
			return err
		}
	}
	tests := filediff.Set{}
	for _, name := range ref.TestPaths {
		tests[name] = ref.Full[name]
	}
	if slices.ContainsFunc(ref.TestPaths, func(name string) bool { _, fixed := ref.Fix[name]; return fixed }) {
		// The reference's version of such a file would show the fix too.
		base, err := read(ctx, sb, ref.TestPaths)
		if err != nil {
			return err
		}
		if tests, err = filediff.Apply(ctx, base, e.Task.TestPatch); errors.Is(err, filediff.ErrRejected) {
			return invalid("the tests of task %s cannot be shown: without the fix its test patch %w", e.Task.ID, err)
		} else if err != nil {
			return err
		}
	}
	return write(ctx, sb, tests)
}

// wholeMachine reports whether the task works in /, which is too much to list.
func wholeMachine(sb *fixtures.Sandbox) bool { return sb.Workdir() == "/" }

func (e *Env) list(ctx context.Context, sb *fixtures.Sandbox) (listing, error) {
	if !wholeMachine(sb) {
		return list(ctx, sb)
	}
	if !rewarded(e.Task) {
		return nil, invalid("its working directory is /: set Environment.Workdir to the folder of its checkout")
	}
	return listing{}, nil
}

// Work is one agent's turn at a task.
type Work struct {
	env    *Env
	ref    *reference
	sb     *fixtures.Sandbox
	before listing
	// clean returns the sandbox that the agent has not touched.
	clean func() (*fixtures.Sandbox, error)
	close func()
}

// Open notes the state of sb. Call it just before the agent starts, and Close
// the Work when the trial ends.
func (e *Env) Open(ctx context.Context, sb *fixtures.Sandbox) (*Work, error) {
	ref, err := e.reference(ctx)
	if err != nil {
		return nil, err
	}
	if ref.Format == task.Reward {
		if err := makeLogFolders(ctx, sb); err != nil {
			return nil, err
		}
	}
	w := &Work{env: e, ref: ref, sb: sb}
	// ctx may be the agent's, and end with its turn.
	startCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	w.clean = sync.OnceValues(func() (*fixtures.Sandbox, error) {
		if err := startCtx.Err(); err != nil {
			return nil, err
		}
		return fixtures.Start(startCtx, e.Spec)
	})
	w.close = sync.OnceFunc(func() {
		cancel()
		if clean, err := w.clean(); err == nil {
			_ = clean.Close()
		}
	})
	if ref.Format != task.Reward {
		go w.clean() //nolint:errcheck // it starts while the agent works, and Grade gets the error
	}
	if w.before, err = e.list(ctx, sb); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close frees the grading sandbox. It may be called more than once, and on nil.
func (w *Work) Close() {
	if w != nil {
		w.close()
	}
}

// Grade grades what has changed since Open. Beside an error it returns as much
// of the Verdict as is known, which may be nil.
func (w *Work) Grade(ctx context.Context) (*Verdict, error) {
	defer w.Close()
	defer context.AfterFunc(ctx, w.Close)()
	var c changeSet
	defer c.archive.Close()
	old, err := w.collect(ctx, &c)
	if errors.Is(err, filediff.ErrTooLarge) || errors.Is(err, errTooManyFiles) {
		return &Verdict{Reason: "the agent's changes are too large to grade: " + err.Error()}, nil
	} else if err != nil {
		return nil, err
	}
	changes := c.main.Without(old)
	var patch filediff.Patch
	err = patch.Add(ctx, old, changes, c.names)
	if err == nil {
		err = c.eachBulk(func(files filediff.Set) error { return patch.Add(ctx, nil, files, files.Paths()) })
	}
	if err != nil {
		return nil, fmt.Errorf("making the agent's patch: %w", err)
	}
	text := patch.String()
	sb := w.sb
	if w.ref.Format != task.Reward {
		if sb, err = w.clean(); err != nil {
			return &Verdict{Patch: text}, fmt.Errorf("starting the grading sandbox: %w", err)
		}
	}
	reset, unlisted, err := w.carryBulk(ctx, sb, &c)
	if err != nil {
		return &Verdict{Patch: text}, fmt.Errorf("carrying the agent's changes: %w", err)
	}
	v, err := w.env.grade(ctx, sb, w.ref, old, changes, text)
	if v == nil {
		return nil, err
	}
	if v.Reset = append(v.Reset, reset...); unlisted > 0 {
		v.Notes = append(v.Notes, fmt.Sprintf("%d more files were reset than are listed", unlisted))
	}
	if patch.Omitted > 0 {
		v.Notes = append(v.Notes, fmt.Sprintf("the patch is cut: all changes were graded, but it has no room for %d of the files", patch.Omitted))
	}
	return v, err
}

// collect takes the agent's changes into c, and returns the files that they replace.
func (w *Work) collect(ctx context.Context, c *changeSet) (filediff.Set, error) {
	if wholeMachine(w.sb) {
		return filediff.Set{}, nil
	}
	if err := c.take(ctx, w.sb, w.before, w.ref.plan); err != nil {
		return nil, fmt.Errorf("reading the agent's changes: %w", err)
	}
	if !slices.ContainsFunc(c.names, func(name string) bool { return w.before[name] != "" }) {
		return filediff.Set{}, nil
	}
	clean, err := w.clean()
	if err != nil {
		return nil, fmt.Errorf("starting the grading sandbox: %w", err)
	}
	return fetch(ctx, &c.archive, clean, clean.Workdir(), c.names)
}

// carryBulk leaves in sb those of the bulk's files that may be graded. It names
// some of the others, and counts the rest.
func (w *Work) carryBulk(ctx context.Context, sb *fixtures.Sandbox, c *changeSet) (reset []string, unlisted int, err error) {
	const maxListed = 1000
	err = c.eachBulk(func(files filediff.Set) error {
		graded, undone := w.ref.protect(w.ref.holders, filediff.Set{}, files)
		n := min(len(undone), maxListed-len(reset))
		reset, unlisted = append(reset, undone[:n]...), unlisted+len(undone)-n
		if sb == w.sb { // they are there already
			return sb.Remove(ctx, sb.Workdir(), undone)
		}
		maps.DeleteFunc(graded, func(name string, _ filediff.File) bool { return !files[name].Exists() })
		return write(ctx, sb, graded)
	})
	return reset, unlisted, err
}

// GradePatch grades a prediction. One that is empty or does not apply is not resolved.
func (e *Env) GradePatch(ctx context.Context, patch string) (*Verdict, error) {
	ref, err := e.reference(ctx)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(patch) == "" {
		return &Verdict{Reason: "the patch is empty, so no test was run"}, nil
	}
	v, err := fresh(ctx, e, func(sb *fixtures.Sandbox) (*Verdict, error) {
		paths, err := filediff.Touched(ctx, patch)
		if err != nil {
			return nil, err
		}
		old, err := read(ctx, sb, paths)
		if err != nil {
			return nil, err
		}
		changes, err := filediff.Apply(ctx, old, patch)
		if err != nil {
			return nil, err
		}
		// A patch gets no further than an agent would with the same files.
		added := slices.DeleteFunc(changes.Paths(), func(name string) bool { return old[name].Exists() })
		counted, err := ref.Ignore.Except(added).Filter(ctx, changes.Paths())
		if err != nil {
			return nil, err
		}
		kept := filediff.Set{}
		for _, name := range counted {
			kept[name] = changes[name]
		}
		if ref.Format == task.Reward {
			if err := write(ctx, sb, changes); err != nil {
				return nil, err
			}
		}
		return e.grade(ctx, sb, ref, old, kept, patch)
	})
	if errors.Is(err, filediff.ErrRejected) {
		return &Verdict{Patch: patch, Reason: "the patch " + err.Error()}, nil
	}
	return v, err
}

// grade runs the tests on changes. For a task with a verifier sb already holds
// them; otherwise it is in its starting state.
func (e *Env) grade(ctx context.Context, sb *fixtures.Sandbox, ref *reference, old, changes filediff.Set, patch string) (*Verdict, error) {
	graded, reset := ref.protect(ref.holders, old, changes)
	partial := &Verdict{Patch: patch, Reset: reset}
	if ref.Format == task.Reward {
		undo := filediff.Set{}
		for _, name := range reset {
			undo[name] = old[name]
		}
		if err := write(ctx, sb, undo); err != nil {
			return partial, err
		}
		r, discarded, err := e.verify(ctx, sb, ref.plan)
		if err != nil {
			return partial, fmt.Errorf("running the verifier: %w", err)
		}
		v, err := e.reward(r)
		v.Patch, v.Reset = patch, append(reset, discarded...)
		return v, err
	}
	r, err := e.runTests(ctx, sb, ref.plan, graded, ref.holders, canarySites(ref.canaries))
	if err != nil {
		return partial, fmt.Errorf("running the tests: %w", err)
	}
	rd := e.parse(ref.plan, r)
	v := judge(ref.rules, rd, ref.canaries)
	v.Patch, v.Reset, v.Log = patch, reset, r.Output.Log
	r.Output.explain(v)
	if !v.Resolved && e.Task.Environment.Network && len(rd.results.Status) == 0 && maven.TransferFailed(v.Log) {
		return v, fmt.Errorf("no test ran, because a Maven repository failed:\n%s", tail(v.Log))
	}
	if len(ref.canaries) == 0 {
		v.Notes = append(v.Notes, "no canary test guards this task, so forged results would not be noticed")
	}
	return v, nil
}
