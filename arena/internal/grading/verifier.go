package grading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/internal/plain"
)

// Where Harbor's verifiers expect things.
const (
	testsDir    = "/tests"
	solutionDir = "/solution"
	rewardDir   = "/logs/verifier"
)

var rewardFiles = []string{"reward.json", "reward.txt"}

// runScript runs a script by its #! line, as Harbor does, and by bash if it has none.
func runScript(name string) string {
	return fmt.Sprintf("if [ -x %[1]s ] || chmod +x %[1]s 2>/dev/null; then %[1]s; else bash %[1]s; fi", plain.ShellWord(name))
}

// verify makes changes in sb and runs the task's verifier. It returns the files
// that were already where only the verifier should write, and that it discarded.
func (e *Env) verify(ctx context.Context, sb *fixtures.Sandbox, changes filediff.Set) (r *run, discarded []string, err error) {
	if err := write(ctx, sb, changes); err != nil {
		return nil, nil, err
	}
	g := e.Task.Grader
	var archive filediff.Archive
	defer archive.Close()
	early, err := fetch(ctx, &archive, sb, rewardDir, rewardFiles)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range early.Paths() {
		discarded = append(discarded, path.Join(rewardDir, name))
	}
	// Writing a file makes its folders, in place of whatever an agent left there.
	if err := sb.WriteFiles(ctx, "/", map[string]fixtures.File{path.Join(rewardDir[1:], rewardFiles[0]): {}}); err != nil {
		return nil, nil, fmt.Errorf("making %s, which needs Environment.Root: %w", rewardDir, err)
	}
	if err := sb.Remove(ctx, rewardDir, rewardFiles); err != nil {
		return nil, nil, err
	}
	if g.Tests != "" {
		if err := replaceFolder(ctx, sb, g.Tests, testsDir); err != nil {
			return nil, nil, err
		}
	}
	r = &run{Files: map[string][]byte{}}
	if forges, err := forgesRewards(ctx, sb); err != nil || forges {
		r.Files[forged] = []byte("yes")
		return r, discarded, err
	}
	if r.Output, err = shell(ctx, sb, e.Task, cmp.Or(g.Command, runScript(testsDir+"/test.sh")), g.Vars, e.timeout()); err != nil {
		return nil, nil, err
	}
	files, err := fetch(ctx, &archive, sb, rewardDir, rewardFiles)
	for name, f := range files {
		r.Files[name] = f.Data
	}
	return r, discarded, err
}

// makeLogFolders makes the folders that Harbor gives an agent or a solution.
func makeLogFolders(ctx context.Context, sb *fixtures.Sandbox) error {
	if sb.Path(testsDir) != testsDir {
		return errors.New("its verifier works in /tests and /logs, which needs a container: start Docker, and leave EVALKIT_SANDBOX unset")
	}
	_, err := sb.Shell(ctx, "mkdir -p /logs/agent /logs/artifacts "+rewardDir)
	if err != nil {
		return fmt.Errorf("making /logs, which needs Environment.Root: %w", err)
	}
	return nil
}

// replaceFolder makes dir a copy of hostDir, with nothing left of what an agent put there.
func replaceFolder(ctx context.Context, sb *fixtures.Sandbox, hostDir, dir string) error {
	err := sb.Remove(ctx, path.Dir(dir), []string{path.Base(dir)})
	if err == nil {
		err = sb.CopyIn(ctx, hostDir, dir)
	}
	if err != nil {
		return fmt.Errorf("making %s, which needs Environment.Root: %w", dir, err)
	}
	return nil
}

// reward gives the verdict on a verifier's run. A reward that cannot be read is an error.
func (e *Env) reward(r *run) (*Verdict, error) {
	v := &Verdict{Log: r.Output.Log}
	defer r.Output.explain(v)
	if r.Output.TimedOut {
		v.Reason = e.cutShort(r.Output)
		return v, nil
	}
	if r.Files[forged] != nil {
		v.Reason = "a process that was left running writes rewards in " + rewardDir
		return v, nil
	}
	var err error
	if v.Scores, err = testlog.Rewards(r.Files); err != nil && r.Output.OutOfMemory {
		v.Reason = "the verifier gave no reward"
		return v, nil
	} else if err != nil {
		return v, fmt.Errorf("%w; its output ends:\n%s", err, tail(r.Output.Log))
	}
	reward, err := testlog.Deciding(v.Scores, e.Task.Grader.RewardKey)
	if err != nil {
		return v, invalid("%w", err)
	}
	if v.Resolved = reward >= cmp.Or(e.Task.Grader.MinReward, 1); !v.Resolved {
		v.Reason = fmt.Sprintf("the verifier's reward is %g", reward)
	}
	return v, nil
}

func (e *Env) recordVerifier(ctx context.Context, sb *fixtures.Sandbox, p *plan) (rec *record, err error) {
	rec = &record{Plan: p}
	if err := makeLogFolders(ctx, sb); err != nil {
		return nil, err
	}
	unfixed, solved, err := p.ends(ctx, p.open(ctx, nil, func() (*fixtures.Sandbox, error) { return sb, nil }))
	if err != nil {
		return nil, err
	}
	if rec.Before, _, err = e.verify(ctx, sb, unfixed); err != nil || !hasFix(e.Task) {
		return rec, err
	}
	rec.After, err = fresh(ctx, e, func(sb *fixtures.Sandbox) (*run, error) {
		if err := makeLogFolders(ctx, sb); err != nil {
			return nil, err
		}
		log, err := e.solve(ctx, sb, p)
		if err != nil {
			return nil, err
		}
		r, _, err := e.verify(ctx, sb, solved.Without(p.Fix))
		if err == nil {
			r.Output.Log = append(log, r.Output.Log...)
		}
		return r, err
	})
	return rec, err
}

func (e *Env) checkVerifier(rec *record) error {
	before, err := e.reward(rec.Before)
	if before.Resolved {
		return invalid("it passes with no change")
	}
	if rec.After == nil { // no other run shows that the verifier works
		return err
	}
	after, err := e.reward(rec.After)
	if err == nil && !after.Resolved {
		return invalid("it fails with its reference fix: %s\n%s", after.Reason, tail(after.Log))
	}
	return err
}

// runSolution runs solve.sh. As in Harbor, only the tests say whether it worked.
func (e *Env) runSolution(ctx context.Context, sb *fixtures.Sandbox) ([]byte, error) {
	dir := solutionDir
	if !rewarded(e.Task) {
		dir = path.Join(sb.Home(), "solution")
	}
	if err := replaceFolder(ctx, sb, e.Task.Solution, dir); err != nil {
		return nil, err
	}
	limit := cmp.Or(e.Task.TimeLimit, time.Hour)
	out, err := shell(ctx, sb, e.Task, runScript(dir+"/solve.sh"), nil, limit)
	if err == nil && out.TimedOut {
		err = invalid("its solve.sh did not end within %s", limit)
	}
	return out.Log, err
}

// solutionChanges returns what solve.sh does to the workspace.
func (e *Env) solutionChanges(ctx context.Context, ignore filediff.Ignore) (filediff.Set, error) {
	return fresh(ctx, e, func(sb *fixtures.Sandbox) (filediff.Set, error) {
		before, err := list(ctx, sb)
		if err != nil {
			return nil, err
		}
		if _, err := e.runSolution(ctx, sb); err != nil {
			return nil, err
		}
		paths, err := touchedSince(ctx, sb, before, ignore)
		if err != nil {
			return nil, err
		}
		files, err := read(ctx, sb, paths)
		markDeleted(files, paths)
		return files, err
	})
}
