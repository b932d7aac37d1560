package testlog

import (
	"iter"
	"regexp"
	"strings"
)

// A Status is the result of one test.
type Status string

const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Errored Status = "error"
	Skipped Status = "skipped"
	XFailed Status = "xfail"
	// Missing is the status of a listed test that the runner did not report.
	Missing Status = "missing"
)

// Results is what one run of a test suite reported.
type Results struct {
	runner *Runner
	Status map[string]Status
	// Overruled holds the tests that were reported as failed, and later as not.
	Overruled map[string]bool
	// Unbuilt lists the packages that failed without starting a test.
	Unbuilt []string
	// SkippedFiles counts the files that were skipped whole, which a runner may not name.
	SkippedFiles int
}

// NewResults returns empty results whose names follow format.
func NewResults(format Format) *Results {
	return &Results{runner: For(format), Status: map[string]Status{}, Overruled: map[string]bool{}}
}

// Parse reads a runner's output. Formats that report through files give no results.
func Parse(format Format, output string) *Results {
	r := NewResults(format)
	if r.runner.read != nil {
		r.runner.read(r, output)
	}
	return r
}

// setLast lets a name's last status win.
func (r *Results) setLast(name string, s Status) {
	if failure(r.Status[name]) && !failure(s) {
		r.Overruled[name] = true
	}
	r.Status[name] = s
}

// setWorst lets a name's worst status win.
func (r *Results) setWorst(name string, s Status) {
	r.Status[name] = worse(r.Status[name], s)
}

var severity = map[Status]int{Passed: 1, XFailed: 2, Skipped: 3, Errored: 4, Failed: 5}

func worse(a, b Status) Status {
	if severity[b] > severity[a] {
		return b
	}
	return a
}

func failure(s Status) bool { return s == Failed || s == Errored }
func passing(s Status) bool { return s == Passed || s == XFailed }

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
