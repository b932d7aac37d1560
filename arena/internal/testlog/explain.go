package testlog

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	maxExplained = 60 // lines
	linesAfter   = 4  // a complaint, which may go on
)

var (
	complaint = regexp.MustCompile(`^E {2,}|^\s*(● |not ok |Failure:|Error:|\d+\) )|^(FAIL|ERROR): |^_{3,} .* _{3,}$|panicked at|^e: |\[ERROR\]|` +
		`\w(Error|Exception)\b|\b(fatal )?error( TS\d+|\[E\d+\])?: |(?i:\bassert(ion)?\b.*\bfail|: Failure$)`)
	// passLine matches the result of a test that may be named after an error.
	passLine = regexp.MustCompile(`\bPASSED\b|\.\.\. ok$|^\s*(ok \d|[✓✔])`)
	// traced matches what the shell prints of SWE-bench's script.
	traced = regexp.MustCompile(`^'?\s*$|^\+ (: '|SWEBENCH_|set [+-]x)`)
)

// Plain returns a log of r's as lines of text, without colours.
func (r *Runner) Plain(log []byte) string {
	return colour.ReplaceAllString(string(r.Readable(log)), "")
}

// Without leaves out the lines that hold any of the words.
func Without(log string, words []string) string {
	var kept strings.Builder
	for line := range strings.Lines(log) {
		if !mentions(line, words) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func mentions(line string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
}

// Explain returns what a plain log, and the report files, say of why tests failed:
// assertions' messages, or a compiler's errors. It passes over the canaries,
// given their words, and is the log's end if it finds nothing better.
func (r *Results) Explain(log string, canaries []string) string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(r.messages)) {
		if failure(r.Status[name]) {
			said := strings.Split(name+": "+r.messages[name], "\n")
			found = append(found, said[:min(len(said), 1+linesAfter)]...)
		}
	}
	all := strings.Split(strings.ReplaceAll(strings.TrimSpace(log), "\r\n", "\n"), "\n")
	if len(found) == 0 && r.runner.complaints != nil {
		found = r.runner.complaints(r, all)
	} else if len(found) == 0 {
		found = complaints(all, canaries)
	}
	if len(found) == 0 {
		found = all[max(0, len(all)-maxExplained/3):]
	}
	found = slices.DeleteFunc(found, func(line string) bool { return traced.MatchString(line) || mentions(line, canaries) })
	if len(found) > maxExplained {
		found = append(found[:maxExplained], "[test.log has the rest]")
	}
	return strings.Join(found, "\n")
}

var failureHeading = regexp.MustCompile(`^_{3,} |^-{4} |^(FAIL|ERROR)|^\s*(●|FAIL|not ok|\d+\)) `)

func complaints(lines, canaries []string) (kept []string) {
	left, inCanary := 0, false
	for _, line := range lines {
		if failureHeading.MatchString(line) {
			inCanary = mentions(line, canaries)
		}
		if complaint.MatchString(line) && !passLine.MatchString(line) {
			left = 1 + linesAfter
		}
		if left > 0 && !inCanary {
			kept = append(kept, line)
		}
		if strings.TrimSpace(line) != "" {
			left--
		}
	}
	return kept
}
