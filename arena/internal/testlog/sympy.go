package testlog

import (
	"regexp"
	"strings"
)

// SymPy is SymPy's bin/test --verbose.
const SymPy Format = "sympy"

func init() {
	register(Runner{
		Format: SymPy, read: (*Results).readSymPy,
		keep:   func(line []byte) bool { return holdsAny(line, ".py:test_") || startsWithAny(line, "test_") },
		locate: func(listed *Listed, id string) { listed.Funcs[id] = true },
	})
}

var (
	sympyName    = regexp.MustCompile(`^test_\w*$`)
	sympyFailure = regexp.MustCompile(`^_* ?\S+\.py:(test_\w*) ?_*$`)
	sympyStatus  = map[string]Status{
		"ok": Passed, "F": Failed, "E": Errored, "f": XFailed,
		"s": Skipped, "w": Skipped, "T": Skipped, "K": Skipped,
	}
)

func (r *Results) readSymPy(output string) {
	pending := ""
	for line := range lines(output) {
		if m := sympyFailure.FindStringSubmatch(line); m != nil {
			if !failure(r.Status[m[1]]) {
				r.setLast(m[1], Failed)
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
