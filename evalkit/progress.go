package evalkit

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/plain"
	"github.com/agenteval/agenteval/internal/redact"
)

// Progressf tells the person who is watching about something slow or unusual.
// On a terminal it shows at once, also without -v.
func Progressf(format string, args ...any) {
	text := "evalkit: " + printable(fmt.Sprintf(format, args...)) + "\n"
	console.mu.Lock()
	defer console.mu.Unlock()
	if !console.write(text) {
		os.Stderr.WriteString(text)
	}
}

// terminal is opened directly, because go test holds a package's output back.
var terminal = sync.OnceValue(func() *os.File {
	if os.Getenv("TERM") == "dumb" {
		return nil
	}
	name := "/dev/tty"
	if runtime.GOOS == "windows" {
		name = "CONOUT$"
	}
	file, _ := os.OpenFile(name, os.O_WRONLY, 0)
	return file
})

var console display

// A display keeps one status line below the messages on the terminal.
type display struct {
	mu     sync.Mutex
	active []*execution
	drawn  bool
	last   string // the status shown
}

// write replaces the status line with text, and reports whether there is a terminal.
func (d *display) write(text string) bool {
	tty := terminal()
	if tty == nil {
		return false
	}
	if d.drawn {
		text, d.drawn = "\r\x1b[K"+text, false
	}
	fmt.Fprint(tty, text)
	return true
}

// follow shows the suite's progress until the returned function is called.
func (d *display) follow(e *execution) (stop func()) {
	if terminal() == nil {
		return func() {}
	}
	d.mu.Lock()
	d.active = append(d.active, e)
	d.mu.Unlock()
	d.draw()
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-tick:
				d.draw()
			case <-done:
				return
			}
		}
	}()
	return func() {
		close(done)
		d.draw()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.active = slices.DeleteFunc(d.active, func(other *execution) bool { return other == e })
		d.write("")
	}
}

func (d *display) draw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.active) == 0 {
		return
	}
	var ended, running, all int64
	for _, e := range d.active {
		ended, running, all = ended+e.ended.Load(), running+e.running.Load(), all+int64(len(e.slots))
	}
	e := d.active[0]
	status := fmt.Sprintf("%.24s: %d done, %d running, %d left, %s spent", redact.String(plain.Line(e.plan.ID)), ended, running, max(all-ended-running, 0), e.run.spent())
	switch {
	case !testing.Verbose():
		// The cursor goes back to the start, so that other output overwrites the line.
		d.write(status + "\r")
		d.drawn = true
	case status != d.last: // go test is writing lines of its own
		d.write(status + "\n")
	}
	d.last = status
}

// show writes to the terminal or, without one, to the test's output.
func (d *display) show(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.write(text) {
		os.Stdout.WriteString(text)
	}
}

const screenful = 30 // lines

// conclude shows the summaries that go test has not, and what a live run would cost.
func (d *display) conclude(suites []*execution) {
	d.mu.Lock()
	d.active = nil
	d.mu.Unlock()
	var summaries string
	var reports []*report.Report
	for _, e := range suites {
		if !e.shown.Load() && (!e.judged.Load() || len(e.report.Cases) > 0) {
			summaries, reports = summaries+e.summary(), append(reports, e.report)
		}
	}
	if len(reports) > 1 && strings.Count(summaries, "\n") > screenful {
		summaries = printable(report.Brief(reports)) // the run's page has the rest
	}
	d.show(summaries)
	if price := estimate(); price != "" {
		d.show("evalkit: " + printable(price) + "\n")
	}
}
