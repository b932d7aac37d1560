//go:build docker

package arena_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/poll"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

// Other packages' tests share the engine, so containers are counted by the
// label of the child's run, which it leaves in this file.
func labelFile() string { return os.Getenv("EVALKIT_TEST_LABEL") }

func leaveLabel(t *testing.T) {
	assert.NilError(t, os.WriteFile(labelFile(), fmt.Appendf(nil, "label=agenteval.pid=%d", os.Getpid()), 0o666))
}

func dockerLines(t *testing.T, labelFile string, args ...string) []string {
	t.Helper()
	label, err := os.ReadFile(labelFile)
	assert.NilError(t, err)
	out, err := exec.Command("docker", append(args, "--filter", string(label))...).Output()
	assert.NilError(t, err)
	return strings.Fields(string(out))
}

func awaitNoContainer(t *testing.T, labelFile string) {
	t.Helper()
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		return poll.Compare(is.Len(dockerLines(t, labelFile, "ps", "-aq"), 0))
	}, poll.WithTimeout(time.Minute))
}

// EVALKIT_TEST_TRIALS=200 runs this at full size.
func TestManyTrialsLeaveNothingBehind(t *testing.T) {
	if testenv.InChild() {
		leaveLabel(t)
		trials, err := strconv.Atoi(cmp.Or(os.Getenv("EVALKIT_TEST_TRIALS"), "24"))
		assert.NilError(t, err)
		tasks := bundled(t, "page-boundary")
		run := func(id string, repeat int) {
			r := arena.Run(t, arena.Experiment{
				ID: id, Tasks: tasks, Agents: []agent.Agent{script("touch", "echo note > notes.txt")},
				Options: evalkit.Options{Repeat: repeat, Parallel: 8},
			})
			assert.Equal(t, r.Counts, report.Counts{Fail: repeat})
			awaitNoContainer(t, labelFile())
		}
		use := func() [2]int {
			files, _ := os.ReadDir("/proc/self/fd")
			return [2]int{runtime.NumGoroutine(), len(files)}
		}
		run("warm-up", 2)
		before := use()
		run("many", trials)
		// The client keeps a few idle connections; a leak would grow with the trials.
		poll.WaitOn(t, func(poll.LogT) poll.Result {
			if now := use(); now[0] > before[0]+14 || now[1] > before[1]+7 {
				return poll.Continue("goroutines and files: %v, and before %v", now, before)
			}
			return poll.Success()
		}, poll.WithTimeout(time.Minute))
		t.Logf("goroutines and files: %v before, %v after", before, use())
		return
	}
	label, temp := filepath.Join(t.TempDir(), "label"), t.TempDir()
	child := testenv.Child(t, "EVALKIT_TEST_LABEL="+label, "TMPDIR="+temp)
	assert.Equal(t, child.Code, 0, child.Output)
	assert.Check(t, is.Len(dockerLines(t, label, "ps", "-aq"), 0))
	assert.Check(t, is.Len(dockerLines(t, label, "volume", "ls", "-q"), 0))
	left, err := os.ReadDir(temp)
	assert.NilError(t, err)
	assert.Check(t, is.Len(left, 0))
}

func TestNoEndingLeavesAContainer(t *testing.T) {
	if testenv.InChild() {
		tasks := bundled(t, "page-boundary")
		arena.Run(t, arena.Experiment{
			ID: "ending", Tasks: tasks, Agents: []agent.Agent{script("quick", "true"), script("slow", "trap '' TERM; sleep 600")},
			Check: func(context.Context, arena.Attempt) error { leaveLabel(t); return nil },
		})
		return
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			label := filepath.Join(t.TempDir(), "label")
			p := testenv.Command(t, "EVALKIT_TEST_LABEL="+label, "-test.run=^TestNoEndingLeavesAContainer$")
			assert.NilError(t, p.Start())
			defer p.Process.Kill() //nolint:errcheck // only if the wait fails
			poll.WaitOn(t, poll.FileExists(filepath.Join(p.Out, "latest", "ending", "trials", "page-boundary", "slow", "r1", "prompt.txt")), poll.WithTimeout(5*time.Minute))
			assert.Check(t, len(dockerLines(t, label, "ps", "-aq")) > 0)
			assert.NilError(t, p.Process.Signal(signal))
			child := p.Finish(t)
			assert.Check(t, child.Code != 0)
			awaitNoContainer(t, label)
			if signal != syscall.SIGKILL {
				r := child.Report(t, "ending")
				assert.Equal(t, r.Status, report.Interrupted)
				assert.DeepEqual(t, outcomes(r), []string{"page-boundary/quick: fail"})
			}
		})
	}
}

func TestRunFilterStartsOneTrialsSandboxes(t *testing.T) {
	if testenv.InChild() {
		leaveLabel(t)
		arena.Run(t, arena.Experiment{
			ID: "filtered", Tasks: bundled(t), Arms: []agent.Arm{{Name: "none"}, {Name: "other"}},
			Agents: []agent.Agent{script("mine", fixPaging), agent.Claude{Version: "0.0.1"}}, // which npm does not have
		})
		return
	}
	label := filepath.Join(t.TempDir(), "label")
	settings := []string{"EVALKIT_TEST_LABEL=" + label, "-test.run=" + t.Name() + "/page-boundary/mine/other"}
	testenv.Child(t, settings...) // fills the cache

	// The engine remembers few events, so they are read as they come.
	events := filepath.Join(t.TempDir(), "events")
	file, err := os.Create(events)
	assert.NilError(t, err)
	defer file.Close()
	watch := exec.Command("docker", "events", "--since", fmt.Sprint(time.Now().Unix()), "--filter", "type=container", "--filter", "event=create")
	watch.Stdout = file
	assert.NilError(t, watch.Start())
	defer watch.Wait()         //nolint:errcheck // it is killed
	defer watch.Process.Kill() //nolint:errcheck // it cannot have ended

	assert.DeepEqual(t, outcomes(testenv.Child(t, settings...).Report(t, "filtered")), []string{"page-boundary/mine/other: pass"})
	run, err := os.ReadFile(label)
	assert.NilError(t, err)
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		seen, _ := os.ReadFile(events)
		return poll.Compare(is.Equal(strings.Count(string(seen), strings.TrimPrefix(string(run), "label=")), 2)) // the agent's and the grader's
	}, poll.WithTimeout(time.Minute))
}
