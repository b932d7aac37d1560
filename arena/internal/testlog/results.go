// Package testlog reads what test runners report, and judges it against the
// tests that a task lists.
package testlog

import (
	"iter"
	"regexp"
	"strings"

	"github.com/agenteval/agenteval/arena/task"
)

// Missing is the status of a listed test that the runner did not report.
const Missing task.Status = "missing"

// Results is what one run of a test suite reported.
type Results struct {
	Format task.Format
	Status map[string]task.Status
	// Overruled holds the tests that were reported as failed, and later as not.
	Overruled map[string]bool
	// Unbuilt lists the Go packages that failed without starting a test.
	Unbuilt []string
	// SkippedFiles counts the files that pytest skipped whole, which it does not name.
	SkippedFiles int
}

// NewResults returns empty results whose names follow format.
func NewResults(format task.Format) *Results {
	return &Results{Format: format, Status: map[string]task.Status{}, Overruled: map[string]bool{}}
}

// Parse reads a runner's output. Formats that report through files give no results.
func Parse(format task.Format, output string) *Results {
	r := NewResults(format)
	switch format {
	case task.Go:
		r.readGo(output)
	case task.Pytest:
		r.readPytest(output)
	case task.Django:
		r.readDjango(output)
	case task.SymPy:
		r.readSymPy(output)
	}
	return r
}

// setLast lets a name's last status win.
func (r *Results) setLast(name string, s task.Status) {
	if failure(r.Status[name]) && !failure(s) {
		r.Overruled[name] = true
	}
	r.Status[name] = s
}

// setWorst lets a name's worst status win.
func (r *Results) setWorst(name string, s task.Status) {
	r.Status[name] = worse(r.Status[name], s)
}

var severity = map[task.Status]int{task.Passed: 1, task.XFailed: 2, task.Skipped: 3, task.Errored: 4, task.Failed: 5}

func worse(a, b task.Status) task.Status {
	if severity[b] > severity[a] {
		return b
	}
	return a
}

func failure(s task.Status) bool { return s == task.Failed || s == task.Errored }
func passing(s task.Status) bool { return s == task.Passed || s == task.XFailed }

func (r *Results) anyFailure() bool {
	for _, s := range r.Status {
		if failure(s) {
			return true
		}
	}
	return false
}

var colour = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")

// lines yields the lines of output without colours or trailing space.
func lines(output string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(output) {
			if strings.Contains(line, "\x1b") {
				line = colour.ReplaceAllString(line, "")
			}
			if !yield(strings.TrimRight(line, " \t\r\n")) {
				return
			}
		}
	}
}
