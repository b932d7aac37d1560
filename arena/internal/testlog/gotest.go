package testlog

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// Go is go test, with -json or -v.
const Go Format = "go"

func init() {
	register(Runner{
		Format: Go, parsers: regexp.MustCompile(`^go(test)?$`),
		read: (*Results).readGo, readable: goText,
		keep: func(line []byte) bool {
			return holdsAny(line, `"Action":"`, "--- PASS: ", "--- FAIL: ", "--- SKIP: ") || startsWithAny(line, "FAIL\t")
		},
		noise: func(line []byte) bool { return line[0] == '{' && holdsAny(line, `"Action":"output"`) },
		locate: func(listed *Listed, id string) {
			name, _, _ := strings.Cut(id, "/")
			listed.Funcs[name] = true
		},
	})
}

var (
	// A test's own output can leave the line unfinished, so the result may start anywhere.
	goResult  = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+(?:s| seconds)\)$`)
	goUnbuilt = regexp.MustCompile(`^FAIL\s+(\S+) \[(?:build|setup) failed\]$`)
	goStatus  = map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}
)

// readGo reads go test -json or -v. Test IDs name no package, so a name that
// occurs more than once takes its worst status.
func (r *Results) readGo(output string) {
	type test struct{ pkg, name string }
	running := map[test]bool{}
	started := map[string]bool{}
	for line := range lines(output) {
		var ev struct{ Action, Package, Test string }
		if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &ev) != nil || ev.Action == "" {
			r.readGoText(line)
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
			r.setWorst(ev.Test, status)
		case ev.Action == "run" && !strings.HasPrefix(ev.Test, "Benchmark"): // benchmarks report no end
			started[ev.Package] = true
			running[test{ev.Package, ev.Test}] = true
		}
	}
	for t := range running {
		r.setWorst(t.name, Errored)
	}
}

func (r *Results) readGoText(line string) {
	if m := goResult.FindStringSubmatch(line); m != nil {
		r.setWorst(m[2], goStatus[strings.ToLower(m[1])])
	} else if m := goUnbuilt.FindStringSubmatch(line); m != nil {
		r.Unbuilt = append(r.Unbuilt, m[1])
	}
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
