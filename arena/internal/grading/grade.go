package grading

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/internal/redact"
)

// A Verdict is the result of grading.
type Verdict struct {
	Resolved bool
	Reason   string // why not
	Log      []byte
	Tests    []report.Test
	// Reset lists the files whose changes were undone before the tests ran.
	Reset []string
	// SWEBenchResolved is SWE-bench's verdict, where it differs.
	SWEBenchResolved *bool
	Scores           map[string]float64
	Notes            []string

	results  *testlog.Results // nil from a verifier
	runner   *testlog.Runner
	canaries []string // their words
}

// Readable returns the log as people would want to see it and, of a fail, the part that says why.
func (v *Verdict) Readable() (log []byte, failure string) {
	text := cmp.Or(v.runner, testlog.For("")).Plain(v.Log)
	if !v.Resolved { // redacted first, since some lines of a secret would match nothing
		failure = cmp.Or(v.results, testlog.NewResults("")).Explain(redact.String(text), v.canaries)
	}
	if !strings.Contains(v.Reason, "canary") { // or else their lines are the evidence
		text = testlog.Without(text, v.canaries)
	}
	return []byte(text), failure
}

// Grade grades the saved changes, once. Beside an error it returns as much of
// the Verdict as is known, which may be nil.
func (w *Work) Grade(ctx context.Context) (*Verdict, error) {
	defer w.close()
	defer context.AfterFunc(ctx, w.close)()
	ref, err := w.env.reference(ctx)
	if err != nil {
		return nil, err
	}
	c, err := w.load()
	if err != nil {
		return nil, err
	}
	defer c.archive.Close()
	if c.refused != "" {
		return &Verdict{Reason: c.refused}, nil
	}
	var archive filediff.Archive
	defer archive.Close()
	old, err := w.original(ctx, &archive, c.names)
	if err != nil {
		return nil, err
	}
	sb := w.sb
	if !w.Live() {
		if sb, err = w.clean(); err != nil {
			return nil, err
		}
	}
	rule, changes := ref.open(ctx, old, w.clean), c.main.Without(old)
	graded, reset, err := rule.Apply(ctx, changes)
	if err != nil {
		return nil, err
	}
	if w.Live() { // the changes are there already
		graded = rule.Read(reset...).With(graded)
		maps.DeleteFunc(graded, func(name string, f filediff.File) bool { return f.Exists() && f.Equal(changes[name]) })
	}
	run := w.env.gradeByTests
	if rewarded(w.env.Task) {
		run = w.env.gradeByVerifier
	}
	grade := func(sb *fixtures.Sandbox) (*Verdict, error) {
		more, unlisted, err := w.carryBulk(ctx, sb, rule, c)
		if err != nil {
			return nil, fmt.Errorf("carrying the agent's changes: %w", err)
		}
		v, err := run(ctx, sb, ref, graded)
		if v.Reset = slices.Concat(reset, more, v.Reset); unlisted > 0 {
			v.Notes = append(v.Notes, fmt.Sprintf("%d more files were reset than are listed", unlisted))
		}
		return v, err
	}
	v, err := grade(sb)
	if err != nil {
		return v, err
	}
	return w.env.ruleOutOutage(ctx, ref, v, grade)
}

// carryBulk leaves in sb those of the bulk's files that may be graded. It names
// some of the others, and counts the rest.
func (w *Work) carryBulk(ctx context.Context, sb *fixtures.Sandbox, rule *ecosystem.Rule, c *changeSet) (reset []string, unlisted int, err error) {
	const maxListed = 1000
	err = c.eachBulk(func(files filediff.Set) error {
		graded, undone, err := rule.Apply(ctx, files)
		if err != nil {
			return err
		}
		n := min(len(undone), maxListed-len(reset))
		reset, unlisted = append(reset, undone[:n]...), unlisted+len(undone)-n
		if w.Live() {
			return sb.Remove(ctx, sb.Workdir(), undone)
		}
		maps.DeleteFunc(graded, func(name string, _ filediff.File) bool { return !files[name].Exists() })
		return write(ctx, sb, graded)
	})
	return reset, unlisted, err
}

// gradeByTests makes changes in sb and runs the tests.
func (e *Env) gradeByTests(ctx context.Context, sb *fixtures.Sandbox, ref *reference, changes filediff.Set) (*Verdict, error) {
	r, err := e.runTests(ctx, sb, ref.plan, changes, ref.canaries.first())
	if err != nil {
		return &Verdict{}, fmt.Errorf("running the tests: %w", err)
	}
	rd := e.parse(ref.plan, r)
	v := judge(ref.rules, rd, ref.canaries.passing)
	v.Log, v.results, v.runner = r.Output.Log, rd.results, ref.runner()
	v.canaries = slices.AppendSeq(slices.Collect(maps.Values(r.Canaries)), maps.Values(r.Failing))
	r.Output.explain(v)
	return v, e.checkFailing(ctx, sb, ref, changes, rd, v)
}

// gradeByVerifier makes changes in sb and runs the verifier.
func (e *Env) gradeByVerifier(ctx context.Context, sb *fixtures.Sandbox, _ *reference, changes filediff.Set) (*Verdict, error) {
	r, discarded, err := e.verify(ctx, sb, changes)
	if err != nil {
		return &Verdict{}, fmt.Errorf("running the verifier: %w", err)
	}
	v, err := e.reward(r)
	v.Reset = discarded
	if err := keepVerifierLogs(ctx, sb, v); err != nil {
		return v, err
	}
	return v, err
}
