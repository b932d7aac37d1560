package grading

import (
	"context"
	"errors"
	"slices"

	"github.com/agenteval/agenteval/arena/internal/filediff"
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
	if err := write(ctx, sb, p.Fix); err != nil || !rewarded(e.Task) || e.Task.Solution == "" {
		return nil, err
	}
	return e.runSolution(ctx, sb)
}

// ShowTests puts the hidden tests in sb. Call it before Work.Watch, so that they do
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
