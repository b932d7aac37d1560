package grading

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/internal/plain"
	"github.com/agenteval/agenteval/internal/redact"
)

// killed is the exit code of a process that SIGKILL ended.
const killed = 128 + 9

// An output is what a command left.
type output struct {
	Log         []byte // both streams
	Code        int
	TimedOut    bool
	Overflow    bool  // lines that may hold results were left out of Log
	Dropped     int64 // the bytes left out of Log
	OutOfMemory bool
}

// explain adds to a verdict what went wrong with the run that it is based on.
func (o output) explain(v *Verdict) {
	if o.Dropped > 0 {
		v.Notes = append(v.Notes, fmt.Sprintf("the tests printed so much that the log is cut: %d bytes are left out of its middle", o.Dropped))
	}
	switch {
	case o.OutOfMemory && v.Resolved:
		v.Notes = append(v.Notes, "the memory limit killed a process while the tests ran")
	case o.OutOfMemory:
		v.Reason = "the tests ran out of memory: " + v.Reason
	}
}

// shell runs a script in the task's folder and environment.
func shell(ctx context.Context, sb *fixtures.Sandbox, t task.Task, script string, vars map[string]string, timeout time.Duration) (output, error) {
	log := testlog.Log{Format: t.Grader.Format}
	// An eval_script holds a whole patch, which can be too long for an argument.
	script = t.Environment.Activate + "\n" + script
	exit, err := sb.Run(ctx, fixtures.Cmd{
		Args:  []string{"bash", "-c", `exec 2>&1; IFS= read -r -d '' _script; exec </dev/null; eval "unset _script; $_script"`},
		Stdin: []byte(script), Dir: sb.Workdir(), Env: vars, Stdout: &log, Timeout: timeout,
	})
	out := output{
		Log: log.Bytes(), Overflow: log.Overflow, Dropped: log.Dropped,
		Code: exit.Code, TimedOut: exit.TimedOut, OutOfMemory: exit.OutOfMemory,
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	return out, err
}

// mustRun is shell for a set-up command, whose failure is an error.
func mustRun(ctx context.Context, sb *fixtures.Sandbox, t task.Task, script string) error {
	out, err := shell(ctx, sb, t, script, nil, setupTimeout)
	switch {
	case err != nil:
		return fmt.Errorf("did not run: %w", err)
	case out.TimedOut:
		return fmt.Errorf("did not end within %s:\n%s", setupTimeout, tail(out.Log))
	case out.Code != 0 && out.OutOfMemory:
		return fmt.Errorf("ran out of memory, so raise Environment.MemoryMB:\n%s", tail(out.Log))
	case out.Code != 0:
		return fmt.Errorf("exited with code %d:\n%s", out.Code, tail(out.Log))
	}
	return nil
}

// tail returns the end of a log, for an error message.
func tail(log []byte) string {
	return plain.Cut(string(bytes.TrimSpace(redact.Bytes(log))), 0, 1500)
}

// read returns those of the workspace's paths that exist.
func read(ctx context.Context, sb *fixtures.Sandbox, paths []string) (filediff.Set, error) {
	set := filediff.Set{}
	if len(paths) == 0 {
		return set, nil
	}
	files, err := sb.ReadFiles(ctx, sb.Workdir(), paths)
	for name, f := range files {
		set[name] = filediff.NewFile(f.Data, f.Mode)
	}
	return set, err
}

// write makes changes in the workspace.
func write(ctx context.Context, sb *fixtures.Sandbox, changes filediff.Set) error {
	gone := slices.DeleteFunc(changes.Paths(), func(name string) bool { return changes[name].Exists() })
	if len(gone) > 0 {
		if err := sb.Remove(ctx, sb.Workdir(), gone); err != nil {
			return err
		}
	}
	if len(gone) == len(changes) {
		return nil
	}
	return sb.WriteArchive(ctx, sb.Workdir(), changes.WriteTar)
}

// A listing maps each file of a workspace to a stamp that changes when it does.
type listing map[string]string

// wholeMachine reports whether the task works in /, which is too much to list.
func wholeMachine(sb *fixtures.Sandbox) bool { return sb.Workdir() == "/" }

func list(ctx context.Context, sb *fixtures.Sandbox) (listing, error) {
	if wholeMachine(sb) {
		return listing{}, nil
	}
	return sb.Scan(ctx, sb.Workdir())
}

func (l listing) paths() []string { return slices.Sorted(maps.Keys(l)) }

// where returns, in order, the paths that keep accepts.
func (l listing) where(keep func(path string) bool) []string {
	return slices.DeleteFunc(l.paths(), func(name string) bool { return !keep(name) })
}

// taskFiles returns a task's inline files. Those that start with #! can be run.
func taskFiles(t task.Task) filediff.Set {
	files := filediff.Set{}
	for name, content := range t.Files {
		mode := fs.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		files[name] = filediff.NewFile([]byte(content), mode)
	}
	return files
}
