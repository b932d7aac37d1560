package evalkit_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

func openTerminal(t *testing.T) (screen, device *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	assert.NilError(t, err)
	t.Cleanup(func() { screen.Close() })
	assert.NilError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	assert.NilError(t, err)
	device, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	assert.NilError(t, err)
	t.Cleanup(func() { device.Close() })
	return screen, device
}

// The child's output goes to a pipe, as it does under go test.
func TestProgressOnATerminal(t *testing.T) {
	if testenv.InChild() {
		evalkit.Run(t, suite{ID: "s", Cases: numbered(4), Subject: func(ctx context.Context, in string) (string, error) {
			evalkit.TrialFrom(ctx).Spend(evalkit.Charge{Usage: report.Usage{Requests: 1, Cost: report.Measured(0.25)}, Live: true})
			if in == "c01" {
				evalkit.Progressf("fetching %s", "\x1b]0;title")
				_, err := fmt.Scanln() // until the parent has seen the status
				return in, err
			}
			return in, nil
		}})
		return
	}
	t.Parallel()
	for _, verbose := range []string{"false", "true"} {
		screen, device := openTerminal(t)
		p := testenv.Command(t, "-test.v="+verbose, "TERM=xterm")
		p.Stdin, p.SysProcAttr = device, &syscall.SysProcAttr{Setsid: true, Setctty: true}
		assert.NilError(t, p.Start())
		assert.NilError(t, screen.SetReadDeadline(time.Now().Add(2*time.Minute)))
		var shown strings.Builder
		await := func(text string) {
			for !strings.Contains(shown.String(), text) {
				_, err := io.CopyN(&shown, screen, 1)
				assert.NilError(t, err, "waiting for %q in %q", text, shown.String())
			}
		}
		await(`evalkit: fetching \x1b]0;title`)
		await("s: 1 done, 1 running, 2 left, $0.50 spent")
		fmt.Fprintln(screen)
		await("s: 4 done, 0 running, 0 left, $1.00 spent")
		if verbose == "false" {
			await("s: 4 of 4 passed")
			await("/s/report.html")
		}
		expect(t, p.Finish(t), 0)
	}
}
