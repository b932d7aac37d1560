package testlog

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/agenteval/agenteval/arena/task"
)

var (
	// A test's own output can leave the line unfinished, so the result may start anywhere.
	goResult  = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+(?:s| seconds)\)$`)
	goUnbuilt = regexp.MustCompile(`^FAIL\s+(\S+) \[(?:build|setup) failed\]$`)
	goStatus  = map[string]task.Status{"pass": task.Passed, "fail": task.Failed, "skip": task.Skipped}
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
			if status == task.Failed && !started[ev.Package] {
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
		r.setWorst(t.name, task.Errored)
	}
}

func (r *Results) readGoText(line string) {
	if m := goResult.FindStringSubmatch(line); m != nil {
		r.setWorst(m[2], goStatus[strings.ToLower(m[1])])
	} else if m := goUnbuilt.FindStringSubmatch(line); m != nil {
		r.Unbuilt = append(r.Unbuilt, m[1])
	}
}
