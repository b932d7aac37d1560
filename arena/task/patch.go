package task

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agenteval/agenteval/internal/redact"
)

// RepairPatch mends a unified diff whose trailing white space was stripped, as
// some dataset exporters do. It goes by the hunk headers: an empty line in a
// hunk becomes blank context, and context lost from a hunk's end is taken off
// the header's counts, or put back as blank lines if no other context follows
// the last change. An undamaged patch comes back byte for byte. A hunk that has
// lost added and removed lines in unequal numbers is an error, since content is
// never guessed.
//
// [Load] repairs the patches of the tasks that it returns.
func RepairPatch(patch string) (string, error) {
	d, err := readDiff(patch)
	return d.text, err
}

// A diff is a repaired patch.
type diff struct {
	text    string
	repairs []string
	files   []string // those that exist once it is applied
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func readDiff(patch string) (diff, error) {
	body, finalNewline := strings.CutSuffix(patch, "\n")
	lines := strings.Split(body, "\n")
	d := diff{text: patch}
	out := make([]string, 0, len(lines))
	file, hunks, spare := "", 0, maxLostContext
	var entered []string
	deleted := map[string]int{} // how many files had been entered by then
	enter := func(name string) {
		file, hunks = name, 0
		entered = append(entered, name)
	}
	for len(lines) > 0 {
		if strings.HasPrefix(lines[0], "@@") && hunkHeader.MatchString(lines[0]) {
			hunks++
			where := fmt.Sprintf("%.300s, hunk %d (%s)", redact.String(cmp.Or(file, "unnamed file")), hunks, hunkHeader.FindString(lines[0]))
			hunk, used, repairs, err := repairHunk(lines, spare)
			if err != nil {
				return diff{}, fmt.Errorf("%s: %w", where, err)
			}
			for _, r := range repairs {
				d.repairs = append(d.repairs, where+": "+r)
			}
			spare -= len(hunk) - used
			out, lines = append(out, hunk...), lines[used:]
			continue
		}
		switch line := strings.TrimSuffix(lines[0], "\r"); {
		case strings.HasPrefix(line, "diff --git "):
			enter(gitHeaderPath(line))
		case strings.HasPrefix(line, "deleted file mode "), strings.HasPrefix(line, "+++ /dev/null"):
			deleted[file] = len(entered)
		case strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "--- /dev/null") && (file == "" || hunks > 0),
			strings.HasPrefix(line, "+++ "):
			// A diff that is not git's names its files only here.
			name, _, _ := strings.Cut(line[4:], "\t")
			if name = diffPath(name); name != file {
				enter(name)
			}
		}
		out, lines = append(out, lines[0]), lines[1:]
	}
	for i, name := range entered {
		if i >= deleted[name] {
			d.files = append(d.files, name)
		}
	}
	if len(d.repairs) > 0 {
		if finalNewline {
			out = append(out, "")
		}
		d.text = strings.Join(out, "\n")
	}
	return d, nil
}

// maxLostContext keeps wild counts in a patch's headers from being padded out.
const maxLostContext = 10_000

// repairHunk mends the hunk whose header is lines[0], and says how many of lines it took.
// It may add spare lines.
func repairHunk(lines []string, spare int) (hunk []string, used int, repairs []string, err error) {
	m := hunkHeader.FindStringSubmatch(lines[0])
	oldCount, oldErr := strconv.Atoi(cmp.Or(m[2], "1"))
	newCount, newErr := strconv.Atoi(cmp.Or(m[4], "1"))
	if err := cmp.Or(oldErr, newErr); err != nil {
		return nil, 0, nil, err
	}
	hunk = []string{lines[0]}
	oldOwed, newOwed, emptied, endsInContext := oldCount, newCount, 0, false
	for _, line := range lines[1:] {
		if oldOwed == 0 && newOwed == 0 || oldOwed < 0 || newOwed < 0 ||
			strings.HasPrefix(line, "@@") || strings.HasPrefix(line, "diff --git") {
			break
		}
		if line == "" {
			line = " "
			emptied++
		}
		switch line[0] {
		case ' ':
			oldOwed, newOwed, endsInContext = oldOwed-1, newOwed-1, true
		case '-':
			oldOwed, endsInContext = oldOwed-1, false
		case '+':
			newOwed, endsInContext = newOwed-1, false
		case '\\':
		default:
			return nil, 0, nil, fmt.Errorf("line %.60q starts with none of space, +, - and \\", redact.String(line))
		}
		hunk = append(hunk, line)
	}
	used = len(hunk)
	if emptied > 0 {
		repairs = append(repairs, fmt.Sprintf("gave %d blank context line(s) their leading space", emptied))
	}
	switch lost := oldOwed; {
	case oldOwed != newOwed || !endsInContext && lost > spare:
		return nil, 0, nil, fmt.Errorf("the header counts %d old and %d new lines, but the hunk has %d and %d; lost + or - lines cannot be restored, so export the patch again",
			oldCount, newCount, oldCount-oldOwed, newCount-newOwed)
	case lost == 0:
	case endsInContext:
		hunk[0] = fmt.Sprintf("@@ -%s,%d +%s,%d @@%s", m[1], oldCount-lost, m[3], newCount-lost, lines[0][len(m[0]):])
		repairs = append(repairs, fmt.Sprintf("took %d lost context line(s) off the header's counts", lost))
	default:
		// With no context after its last change, git would anchor the hunk to the end of the file.
		hunk = append(hunk, slices.Repeat([]string{" "}, lost)...)
		repairs = append(repairs, fmt.Sprintf("put back %d blank context line(s) at the end", lost))
	}
	return hunk, used, repairs, nil
}

// gitHeaderPath returns the new path in a "diff --git a/old b/new" line.
func gitHeaderPath(line string) string {
	paths := strings.TrimPrefix(line, "diff --git ")
	// Both paths are usually the same, which settles where one with spaces ends.
	if half := len(paths) / 2; half > 0 && paths[half] == ' ' && diffPath(paths[:half]) == diffPath(paths[half+1:]) {
		return diffPath(paths[:half])
	}
	return diffPath(paths[max(strings.LastIndex(paths, " b/"), strings.LastIndex(paths, ` "b/`))+1:])
}

// diffPath takes git's quoting and its a/ or b/ off a path.
func diffPath(name string) string {
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = unquoted
	}
	if strings.HasPrefix(name, "a/") || strings.HasPrefix(name, "b/") {
		return name[2:]
	}
	return name
}
