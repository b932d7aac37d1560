package testlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

// Go is go test, with -json or -v.
const Go Format = "go"

func init() {
	register(Runner{
		Format: Go, parsers: regexp.MustCompile(`^go(test)?$`),
		read: (*Results).readGo, readable: goText, complaints: goComplaints,
		keep: func(line []byte) bool {
			return holdsAny(line, `"Action":"`, "--- PASS: ", "--- FAIL: ", "--- SKIP: ") || startsWithAny(line, "FAIL\t", "ok  \t")
		},
		noise: func(line []byte) bool { return line[0] == '{' && holdsAny(line, `"Action":"output"`) },
		locate: func(listed *Listed, id string) {
			if _, test, ok := strings.Cut(id, "::"); ok && !goBare.MatchString(id) {
				id = test
			}
			name, _, _ := strings.Cut(id, "/")
			listed.Funcs[name] = true
		},
	})
}

var (
	// A test's own output can leave the line unfinished, so the result may start anywhere.
	goResult  = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+(?:s| seconds)\)$`)
	goPackage = regexp.MustCompile(`^(?:ok  |FAIL)\t(\S+)( \[(?:build|setup) failed\]$)?`)
	goBare    = regexp.MustCompile(`^(Test|Example|Fuzz)[^./:]*/`)
	goStatus  = map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}
)

// readGo reads go test -json or -v.
func (r *Results) readGo(output string) {
	type test struct{ pkg, name string }
	running := map[test]bool{}
	started := map[string]bool{}
	unplaced := map[string]Status{} // -v names a package after its tests
	for line := range lines(output) {
		var ev struct{ Action, Package, Test string }
		if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &ev) != nil || ev.Action == "" {
			r.readGoText(line, unplaced)
			continue
		}
		status, ended := goStatus[ev.Action]
		switch {
		case ev.Test == "":
			if status == Failed && !started[ev.Package] {
				r.Unbuilt = append(r.Unbuilt, ev.Package)
			}
		case ended:
			started[ev.Package] = true
			delete(running, test{ev.Package, ev.Test})
			r.setIn(ev.Package, ev.Test, status)
		case ev.Action == "run" && !strings.HasPrefix(ev.Test, "Benchmark"): // benchmarks report no end
			started[ev.Package] = true
			running[test{ev.Package, ev.Test}] = true
		}
	}
	for t := range running {
		r.setIn(t.pkg, t.name, Errored)
	}
}

func (r *Results) readGoText(line string, unplaced map[string]Status) {
	if m := goResult.FindStringSubmatch(line); m != nil {
		name, status := m[2], goStatus[strings.ToLower(m[1])]
		r.setWorst(name, status)
		unplaced[name] = worse(unplaced[name], status)
		if strings.TrimSpace(line) != m[0] {
			status = cmp.Or(r.harness[name], Missing)
		}
		r.harness[name] = status
	} else if m := goPackage.FindStringSubmatch(line); m != nil && m[2] != "" {
		r.Unbuilt = append(r.Unbuilt, m[1])
	} else if m != nil {
		for name, status := range unplaced {
			r.setIn(m[1], name, status)
		}
		clear(unplaced)
	}
}

// setIn records a test of a package. Its bare name takes the worst status of all packages.
func (r *Results) setIn(pkg, name string, s Status) {
	r.setWorst(name, s)
	if r.packages[name] == nil {
		r.packages[name] = map[string]Status{}
	}
	r.packages[name][pkg] = worse(r.packages[name][pkg], s)
}

// goText returns the text that the events of go test -json carry. Other lines stay.
func goText(log []byte) []byte {
	var text []byte
	for line := range bytes.Lines(log) {
		var event struct{ Action, Output string }
		if bytes.HasPrefix(line, []byte("{")) && json.Unmarshal(line, &event) == nil && event.Action != "" {
			line = []byte(event.Output)
		}
		text = append(text, line...)
	}
	return text
}

var goTurn = regexp.MustCompile(`^=== (?:RUN|CONT|NAME|PAUSE) +(\S*)`)

// goComplaints keeps what the failed tests printed, and what belongs to no test, as a compiler's errors do.
func goComplaints(r *Results, lines []string) (kept []string) {
	var test string
	for _, line := range lines {
		if m := goTurn.FindStringSubmatch(line); m != nil {
			test = m[1]
			continue
		} else if m := goResult.FindStringSubmatch(line); m != nil {
			test = m[2]
		} else if goPackage.MatchString(line) || line == "PASS" || line == "FAIL" || strings.HasPrefix(line, "?   \t") {
			test = ""
			continue
		} else if strings.HasPrefix(line, "panic: ") {
			test = ""
		}
		if test == "" && !strings.HasPrefix(line, "+ ") || failure(r.Status[test]) {
			kept = append(kept, line)
		}
	}
	return kept
}
