//go:build unix

package evalkit_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

// stalling is a suite whose third trial hangs, and says so in the file READY.
// With DEAF it ignores its context, and goes on writing evidence.
func stalling(t *testing.T) {
	evalkit.OnExit(func() { fmt.Println("the exit hook ran") })
	gated := evalkit.Options{Gates: []evalkit.Gate{evalkit.AllPass()}}
	evalkit.Run(t, suite{ID: "s", Cases: numbered(5), Options: gated, Subject: func(ctx context.Context, in string) (string, error) {
		called(ctx)
		if in != "c02" || param("READY") == "" {
			return in, nil
		}
		trial := evalkit.TrialFrom(ctx)
		log, err := trial.Create("log.txt")
		if err != nil {
			return "", err
		}
		if err := os.WriteFile(param("READY"), nil, 0o666); err != nil {
			return "", err
		}
		for i := 0; param("DEAF") != ""; i++ {
			fmt.Fprintln(log, strings.Repeat("x", 100))
			trial.Save(fmt.Sprint(i%100), fmt.Append(nil, i)) //nolint:errcheck // refused in the end
			time.Sleep(time.Millisecond)
		}
		<-ctx.Done()
		return in, nil
	}})
}

// stalled starts a child, and waits until its suite hangs.
func stalled(t *testing.T, prepare func(*testenv.Process), settings ...string) *testenv.Process {
	t.Helper()
	ready := filepath.Join(t.TempDir(), "ready")
	p := testenv.Command(t, append(settings, set("READY", ready))...)
	if prepare != nil {
		prepare(p)
	}
	assert.NilError(t, p.Start())
	poll.WaitOn(t, poll.FileExists(ready), poll.WithTimeout(2*time.Minute), poll.WithDelay(25*time.Millisecond))
	return p
}

func expectInterrupted(t *testing.T, r testenv.Result, texts ...string) {
	t.Helper()
	expect(t, r, 1, texts...)
	got := r.Report(t, "s")
	assert.Equal(t, got.Status, report.Interrupted)
	assert.Equal(t, outcomes(got), "pass pass") // the trial that was cut off has no verdict
	assert.DeepEqual(t, got.NotRun, []report.Place{{ID: "c02", Repeat: 1}, {ID: "c03", Repeat: 1}, {ID: "c04", Repeat: 1}})
	assert.Equal(t, verdicts(got), "not_judged")
}

func TestSignals(t *testing.T) {
	if testenv.InChild() {
		stalling(t)
		return
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := stalled(t, nil)
		assert.NilError(t, p.Process.Signal(signal))
		r := p.Finish(t)
		expectInterrupted(t, r, fmt.Sprintf("stopped by a signal (%v)", signal), "the exit hook ran", "EVALKIT_RESUME=")
		r = resume(t, r)
		expect(t, r, 0, "5 of 5 passed")
		assert.Equal(t, calls(r), 3)
	}
}

// SIGTERM to a process group ends the go command too, which held the other end
// of the test binary's output.
func TestSignalThatEndsTheReader(t *testing.T) {
	if testenv.InChild() {
		stalling(t)
		return
	}
	reader, writer, err := os.Pipe()
	assert.NilError(t, err)
	defer writer.Close()
	p := stalled(t, func(p *testenv.Process) { p.Stdout, p.Stderr = writer, writer })
	assert.NilError(t, reader.Close())
	assert.NilError(t, p.Process.Signal(syscall.SIGTERM))
	expectInterrupted(t, p.Finish(t))
}

func TestFullDisk(t *testing.T) {
	if testenv.InChild() {
		assert.NilError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 8 << 10, Max: 8 << 10}))
		cases := numbered(map[string]int{"journal": 200, "evidence": 200, "report": 1}[param("FILL")])
		evalkit.Run(t, suite{ID: "s", Cases: cases, Subject: func(ctx context.Context, in string) (string, error) {
			called(ctx)
			if param("FILL") == "evidence" {
				evalkit.TrialFrom(ctx).Save("big", make([]byte, 9<<10)) //nolint:errcheck // the run must stop all the same
			}
			return in, nil
		}})
		return
	}
	for _, fill := range []string{"journal", "evidence", "report"} {
		r := testenv.Child(t, set("FILL", fill))
		expect(t, r, 1, "cannot save results: ", "free some space, or set EVALKIT_OUT")
		assert.Assert(t, calls(r) < 100, "the run went on, with nowhere to keep its results")
	}
}
