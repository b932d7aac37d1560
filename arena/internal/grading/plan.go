package grading

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures"
)

// A plan is what grading needs to know of a task's files.
type plan struct {
	Format task.Format
	// Full holds the changes of the reference fix and the hidden tests together,
	// and Fix those of the fix alone.
	Full, Fix filediff.Set
	// TestPaths lists the paths that the test patch changes.
	TestPaths []string
	// Pinned holds the protected files of Full, which every run gets.
	// Mixed marks those of which only some parts are protected.
	Pinned filediff.Set
	Mixed  map[string]bool
	// Holders lists the files that hold listed tests, once the reference is in place.
	Holders []string
	Hooks   ecosystem.Hooks
	Ignore  filediff.Ignore
	// Reports holds the patterns of the XML reports, and Stale the files of the
	// checkout that match them.
	Reports, Stale []string
}

func (p *plan) runner() *testlog.Runner { return testlog.For(p.Format) }

func (p *plan) holders(ids []string) ecosystem.Holders {
	return ecosystem.Holders{Listed: p.runner().Locate(ids)}
}

// applyReference returns the changes of both patches, and of the fix alone.
func applyReference(ctx context.Context, t task.Task, read func(paths []string) (filediff.Set, error)) (full, fix filediff.Set, err error) {
	fixPaths, err := filediff.Touched(ctx, t.Patch)
	if err != nil {
		return nil, nil, fmt.Errorf("its reference fix %w", err)
	}
	testPaths, err := filediff.Touched(ctx, t.TestPatch)
	if err != nil {
		return nil, nil, fmt.Errorf("its test patch %w", err)
	}
	base, err := read(slices.Concat(fixPaths, testPaths))
	if err != nil {
		return nil, nil, err
	}
	if fix, err = filediff.Apply(ctx, base, t.Patch); err != nil {
		return nil, nil, fmt.Errorf("its reference fix %w", err)
	}
	tests, err := filediff.Apply(ctx, base.With(fix), t.TestPatch)
	if err != nil {
		return nil, nil, fmt.Errorf("its test patch %w", err)
	}
	return fix.With(tests), fix, nil
}

// newPlan reads a sandbox that is still in its starting state.
func (e *Env) newPlan(ctx context.Context, sb *fixtures.Sandbox) (*plan, listing, error) {
	t := e.Task
	if wholeMachine(sb) && !rewarded(t) {
		return nil, nil, invalid("its working directory is /: set Environment.Workdir to the folder of its checkout")
	}
	files, err := list(ctx, sb)
	if err != nil {
		return nil, nil, err
	}
	p := &plan{}
	if p.Ignore, err = readIgnore(ctx, sb, files); err != nil {
		return nil, nil, err
	}
	p.Full, p.Fix, err = applyReference(ctx, t, func(paths []string) (filediff.Set, error) { return read(ctx, sb, paths) })
	if errors.Is(err, filediff.ErrRejected) {
		return nil, nil, invalid("%w", err)
	} else if err != nil {
		return nil, nil, err
	}
	if p.Format, err = resolveFormat(t, func(name string) bool { return files[name] != "" || p.Full[name].Exists() }); err != nil {
		return nil, nil, err
	}
	for _, name := range p.Full.Paths() {
		if f, fixed := p.Fix[name]; !fixed || !f.Equal(p.Full[name]) {
			p.TestPaths = append(p.TestPaths, name)
		}
	}
	if t.Solution != "" && !rewarded(t) {
		solved, err := e.solutionChanges(ctx, p.Ignore)
		if err != nil {
			return nil, nil, err
		}
		p.Fix, p.Full = solved.With(p.Fix), solved.With(p.Full)
	}
	// A file that the reference adds is a fair thing for an agent to add.
	p.Ignore.Keep = append(p.Ignore.Keep, p.Full.Paths()...)
	p.Hooks = ecosystem.NewHooks(p.Format, t.Grader.Command, files.paths(), p.Fix.Paths())
	p.Hooks.Patterns = append(p.Hooks.Patterns, t.Grader.Hooks...)
	p.leaveOut(ecosystem.Output(t.Grader.Command, files.paths()))
	if usual := p.runner().Reports; usual != nil && t.Grader.Parse == nil {
		if p.Reports = t.Grader.Reports; len(p.Reports) == 0 {
			p.Reports = usual
		}
		p.Stale = files.where(p.isReport)
	}
	return p, files, nil
}

func readIgnore(ctx context.Context, sb *fixtures.Sandbox, files listing) (filediff.Ignore, error) {
	const index = ".git/index"
	paths := files.where(func(name string) bool { return path.Base(name) == ".gitignore" })
	if len(paths) == 0 {
		return filediff.Ignore{Never: ecosystem.Caches()}, nil
	}
	rules, err := read(ctx, sb, append(paths, index))
	if err != nil {
		return filediff.Ignore{}, err
	}
	tracked := rules[index].Data
	delete(rules, index)
	return filediff.NewIgnore(ctx, rules, tracked, ecosystem.Caches())
}

// leaveOut keeps a build's output, given as lines of a .gitignore, from the
// agent's changes. A compiled class could stand in for a source or a test.
func (p *plan) leaveOut(dirs []string) {
	if len(dirs) == 0 {
		return
	}
	rules := string(p.Ignore.Rules[".gitignore"].Data) + "\n" + strings.Join(dirs, "\n") + "\n"
	p.Ignore.Rules = filediff.Set{}.With(p.Ignore.Rules).With(filediff.Set{".gitignore": filediff.NewFile([]byte(rules), 0o644)})
	for _, dir := range dirs {
		p.Hooks.Patterns = append(p.Hooks.Patterns, "."+dir)
	}
}

func (p *plan) isReport(name string) bool {
	return slices.ContainsFunc(p.Reports, func(pattern string) bool { return ecosystem.Glob(pattern, name) })
}

// pin fills in Holders and Pinned. Base holds the starting state of h's candidates and of Full.
func (p *plan) pin(base filediff.Set, h ecosystem.Holders) {
	p.Holders, p.Pinned, p.Mixed = nil, filediff.Set{}, map[string]bool{}
	solved := base.With(p.Full)
	for _, name := range solved.Paths() {
		if h.Holds(name, solved[name]) {
			p.Holders = append(p.Holders, name)
		}
	}
	for name, f := range p.Full {
		if slices.Contains(p.TestPaths, name) || p.guards(h, name, base[name], f) {
			p.Pinned[name] = f
		} else if f = p.putBack(name, base[name], base[name]); !f.Equal(base[name]) {
			p.Pinned[name], p.Mixed[name] = f, true
		}
	}
}

// putBack returns the agent's version of a file with the parts that steer a runner as the reference has them.
func (p *plan) putBack(name string, start, agent filediff.File) filediff.File {
	reference, changed := p.Full[name]
	if !changed {
		reference = start
	}
	return p.Hooks.PutBack(name, ecosystem.Versions{Start: start, Reference: reference, Agent: agent})
}

// guards reports whether any version of a file makes it a hook or a holder.
func (p *plan) guards(h ecosystem.Holders, name string, versions ...filediff.File) bool {
	return slices.ContainsFunc(versions, func(f filediff.File) bool { return p.Hooks.Covers(name, f) || h.Holds(name, f) })
}

// protect returns the changes to grade: the agent's, less those to protected
// files, plus the pinned files. Reset names the changes that it undid.
func (p *plan) protect(h ecosystem.Holders, old, changes filediff.Set) (graded filediff.Set, reset []string) {
	// A file or link of the agent's must not stand in for a protected file's folder.
	files, folders := map[string]bool{}, map[string]bool{}
	keep := func(name string) {
		files[name] = true
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	// version returns what is graded in place of the agent's file.
	version := func(name string) filediff.File {
		if f, pinned := p.Pinned[name]; pinned && !p.Mixed[name] {
			return f
		} else if p.guards(h, name, old[name], changes[name]) || p.isReport(name) {
			return old[name]
		}
		return p.putBack(name, old[name], changes[name])
	}
	graded = filediff.Set{}.With(p.Pinned)
	for name, f := range p.Pinned {
		if f.Exists() {
			keep(name)
		}
	}
	for name, f := range changes {
		if graded[name] = version(name); graded[name].Exists() && !graded[name].Equal(f) {
			keep(name)
		}
	}
	inTheWay := func(name string) bool {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if files[dir] {
				return true
			}
		}
		return folders[name]
	}
	for _, name := range changes.Paths() {
		_, pinned := p.Pinned[name]
		if !pinned && graded[name].Exists() && inTheWay(name) {
			graded[name] = old[name]
		}
		if !graded[name].Equal(changes[name]) {
			reset = append(reset, name)
		}
		if !pinned && graded[name].Equal(old[name]) {
			delete(graded, name)
		}
	}
	return graded, reset
}
