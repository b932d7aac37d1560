package testlog

import (
	"regexp"
	"strings"

	"github.com/agenteval/agenteval/arena/task"
)

var (
	sympyName    = regexp.MustCompile(`^test_\w*$`)
	sympyFailure = regexp.MustCompile(`^_* ?\S+\.py:(test_\w*) ?_*$`)
	sympyStatus  = map[string]task.Status{
		"ok": task.Passed, "F": task.Failed, "E": task.Errored, "f": task.XFailed,
		"s": task.Skipped, "w": task.Skipped, "T": task.Skipped, "K": task.Skipped,
	}
)

// readSymPy reads the output of SymPy's bin/test --verbose.
func (r *Results) readSymPy(output string) {
	pending := ""
	for line := range lines(output) {
		if m := sympyFailure.FindStringSubmatch(line); m != nil {
			if !failure(r.Status[m[1]]) {
				r.setLast(m[1], task.Failed)
			}
			continue
		}
		// A file's last test shares its line with the file's verdict.
		words := strings.Fields(strings.TrimSuffix(strings.TrimSuffix(line, "[OK]"), "[FAIL]"))
		if len(words) == 0 {
			continue
		}
		if sympyName.MatchString(words[0]) {
			pending = words[0]
		} else if len(words) > 1 {
			continue
		}
		last := words[len(words)-1]
		if s, ok := sympyStatus[last]; ok && pending != "" {
			r.setLast(pending, s)
			pending = ""
		} else if last == "X" { // an unexpected pass has no status
			pending = ""
		}
	}
}
