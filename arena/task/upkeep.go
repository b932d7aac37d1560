package task

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
)

var (
	// upkeepSubject matches a subject by which a commit says that behaviour stays as it is.
	upkeepSubject = regexp.MustCompile(`(?i)^((chore|style|refactor|perf|docs?|tests?|ci|build)(\(.*\))?:|\[pre-commit\.ci\]|` +
		`(refactor|reformat|clean ?up|tidy|bump)\b|(update|upgrade) (\w+ )?(deps|dependencies)\b|` +
		`.*\breformatted\b|(drop|remove) (support for |end.of.life |eol )*(python|node|node\.js|go|java|jdk) (versions?|[<\d])|add (static )?(typing|type (hints|annotations))\b|` +
		`(fix|apply|run|use|address|resolve|ignore|appease)( [\w-]+){0,4} (lints?|typos?|clippy|gofmt|gofumpt|rustfmt|prettier|black|ruff|golangci-lint)( (errors|warnings|issues))?( \(#\d+\))?$)`)
	commentLine = regexp.MustCompile(`^(//|/\*|\*( |/|$)|#( |$))`)
)

// isUpkeep reports whether a commit is unlikely to hold a test that only its fix
// passes: its subject says so, its tests gain nothing, or its tests or code are only commented or laid out anew.
func isUpkeep(t Task) bool {
	subject, _, _ := strings.Cut(t.Problem, "\n")
	if upkeepSubject.MatchString(strings.TrimSpace(subject)) {
		return true
	}
	gained, lost := changedText(t.TestPatch, func(string) bool { return true })
	added, removed := changedText(t.Patch, ecosystem.IsCode)
	return gained == "" || gained == lost || added == removed
}

// changedText returns what a diff adds to the files that keep accepts, and what it
// removes, without comments and spaces. It errs on the side of a change.
func changedText(diff string, keep func(name string) bool) (added, removed string) {
	var plus, minus strings.Builder
	kept, inHunk, source := false, false, false
	for line := range strings.Lines(diff) {
		switch text := strings.TrimSpace(line[1:]); {
		case strings.HasPrefix(line, "diff --git "):
			name := gitHeaderPath(strings.TrimSuffix(line, "\n"))
			kept, inHunk, source = keep(name), false, ecosystem.IsSource(name)
		case !kept:
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case !inHunk && slices.ContainsFunc([]string{"GIT binary patch", "new mode"}, func(start string) bool { return strings.HasPrefix(line, start) }):
			plus.WriteString(line)
		case !inHunk, source && commentLine.MatchString(text):
		case line[0] == '+' && source:
			plus.WriteString(strings.Join(strings.Fields(text), ""))
		case line[0] == '-' && source:
			minus.WriteString(strings.Join(strings.Fields(text), ""))
		case line[0] == '+':
			plus.WriteString(line)
		case line[0] == '-':
			minus.WriteString(line)
		}
	}
	return plus.String(), minus.String()
}
