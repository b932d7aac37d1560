package testlog

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Pytest is pytest, with -rA or -v.
const Pytest Format = "pytest"

func init() {
	register(Runner{
		Format: Pytest, parsers: regexp.MustCompile(`^(pytest.*|scikit|pvlib)$`),
		read: (*Results).readPytest,
		keep: func(line []byte) bool {
			return holdsAny(line, ".py::") || startsWithAny(line, "PASSED", "FAILED", "SKIPPED", "XFAIL", "XPASS")
		},
		aliases: pytestAliases,
	})
}

// keepsMessage matches SWE-bench's parsers that take an error's message for part
// of the test's name, and so pass a test whose tear-down failed.
var keepsMessage = regexp.MustCompile(`^(pytest_v2|astropy|scikit|scikit-learn|sphinx)$`)

// Matplotlib's tests are listed with the values of its enumeration.
var mouseButtons = strings.NewReplacer("MouseButton.LEFT", "1", "MouseButton.RIGHT", "3")

// pytestAliases returns a name cut at a space, and with an absolute path as the
// parameter cut to its last part.
func pytestAliases(name string) []string {
	name = mouseButtons.Replace(name)
	cut, _, _ := strings.Cut(name, " ")
	return []string{name, pathParameter.ReplaceAllString(name, "$1$2"), cut, pathParameter.ReplaceAllString(cut, "$1$2")}
}

// PythonTestFile matches the paths in which Python's runners are used to finding tests.
var PythonTestFile = regexp.MustCompile(`(^|/)(test[^/]*|[^/]*_tests?|unittest_[^/]*)\.py$|(^|/)tests?/`)

// addFile adds the file of file::test, unless that is a doctest, which lives in
// the very code that an agent is asked to change.
func (l *Listed) addFile(id string) {
	file, rest, _ := strings.Cut(id, "::")
	if PythonTestFile.MatchString(file) || strings.HasPrefix(strings.ToLower(rest), "test") || rest != "" && path.Ext(file) != ".py" {
		l.Files[file] = true
	}
}

const pytestWord = `(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)`

var (
	pytestProgress = regexp.MustCompile(`\s*\[ *\d+(?:%| ?/ ?\d+)\]$`)
	pytestSummary  = regexp.MustCompile(`^(?:\[gw\d+\] (?:\[[ \d%/]+\] )?)?` + pytestWord + ` (\S.*)$`)
	pytestVerbose  = regexp.MustCompile(`^(\S+::.*?) ` + pytestWord + `(?: \(.*\))?$`)
	pytestAlone    = regexp.MustCompile(`^` + pytestWord + `(?: \(.*\))?$`)
	pytestGlued    = regexp.MustCompile(`(PASSED|FAILED|XFAIL|XPASS)$`) // to what the test printed
	pytestStarted  = regexp.MustCompile(`^[^\s:]+\.\w+::[^\s\[]+(?:\[.*\])?`)
	pytestSkipped  = regexp.MustCompile(`collected \d+ items?(?: / \d+ \w+)* / (\d+) skipped`)
	pytestFolded   = regexp.MustCompile(`^SKIP(?:PED)? \[(\d+)\] (.+?):(?:\d+:)? `)
	// What describes a subtest comes after the word in pytest 9, and before it in pytest-subtests.
	pytestSubtest        = regexp.MustCompile(`^(?:[\[(].*[\])] )?SUBFAIL(?:ED)?(?: ?[\[(].*?[\])])? ([^\s\[:]+\.py::.*)$`)
	pytestSubtestVerbose = regexp.MustCompile(`^([^\s\[:]+\.py::[^\s\[]+(?:\[.*?\])?) (?:[\[(].*[\])] )?SUBFAIL`)
	pytestOrigin         = regexp.MustCompile(` <- \S+$`)
	pathParameter        = regexp.MustCompile(`^([^\[]*\[)/[^/*][^*]*(/[^/*]*\])$`)
	pytestStatus         = map[string]Status{
		"PASSED": Passed, "FAILED": Failed, "ERROR": Errored,
		"SKIPPED": Skipped, "XFAIL": XFailed, "XPASS": Passed,
	}
)

// readPytest reads the summary of pytest -rA and the progress lines of -v.
func (r *Results) readPytest(output string) {
	pending := ""               // a test whose own output came between its name and its status
	partly := map[string]bool{} // the tests with a failed subtest, which pytest reports as passed
	set := func(name, word string) {
		if pending = ""; name == "" {
			return
		}
		if r.setLast(name, pytestStatus[word]); word == "XPASS" {
			r.harness[name] = Missing
		}
	}
	for line := range lines(output) {
		// A parameter can look like a progress figure, but never follows a space.
		if at := pytestProgress.FindStringIndex(line); at != nil && line[at[0]] == ' ' {
			line = line[:at[0]]
		}
		if m := pytestAlone.FindStringSubmatch(line); m != nil {
			set(pending, m[1])
		} else if m := pytestFolded.FindStringSubmatch(line); m != nil {
			n, _ := strconv.Atoi(m[1])
			r.skips[m[2]] += n
		} else if m := pytestSubtest.FindStringSubmatch(line); m != nil {
			partly[dropMessage(m[1])] = true
		} else if m := pytestSubtestVerbose.FindStringSubmatch(line); m != nil {
			partly[m[1]] = true
		} else if m := pytestSummary.FindStringSubmatch(line); m != nil {
			if name := pytestName(m[1], m[2]); name != "" {
				if s := r.Status[name]; m[1] == "ERROR" && name != m[2] && passing(s) {
					r.beforeError[name] = s
				}
				set(name, m[1])
			}
			if m[1] == "XFAIL" { // which some datasets list with its reason
				set(pytestName("PASSED", m[2]), m[1])
			}
		} else if m := pytestVerbose.FindStringSubmatch(line); m != nil {
			name := pytestOrigin.ReplaceAllString(m[1], "")
			if set(name, m[2]); m[2] == "SKIPPED" && !strings.HasSuffix(line, m[2]) {
				r.harness[name] = Missing
			}
		} else if name := pytestStarted.FindString(line); name != "" {
			pending = name
		} else if m := pytestSkipped.FindStringSubmatch(line); m != nil {
			r.SkippedFiles, _ = strconv.Atoi(m[1])
		} else if m := pytestGlued.FindStringSubmatch(line); m != nil {
			set(pending, m[1])
		}
	}
	for name := range partly {
		r.harness[name], r.Status[name] = cmp.Or(r.Status[name], Missing), Failed
	}
}

// pytestName returns the test that a summary line names, or "" if it names none.
func pytestName(word, rest string) string {
	if strings.HasPrefix(rest, "[") { // SKIPPED [2] file:line: why
		return ""
	}
	name := rest
	if word != "PASSED" {
		name = dropMessage(rest)
	}
	if word == "XPASS" { // up to pytest 7, only a space comes before the reason
		name = beforeReason(name)
	}
	// A file that could not be collected stands alone; other text is a log line.
	if !strings.Contains(name, "::") && strings.Contains(name, " ") {
		return ""
	}
	return name
}

// beforeReason cuts s at the first space outside brackets.
func beforeReason(s string) string {
	for i := range len(s) {
		if s[i] == ' ' && strings.Count(s[:i], "[") <= strings.Count(s[:i], "]") {
			return s[:i]
		}
	}
	return s
}

// dropMessage cuts " - message" from a test ID, whose parameters may hold " - " too.
func dropMessage(s string) string {
	first, _, found := strings.Cut(s, " - ")
	if !found || !strings.Contains(first, "[") {
		return first
	}
	unbalanced := ""
	for i := range len(s) {
		if s[i] != ']' || i+1 < len(s) && !strings.HasPrefix(s[i+1:], " - ") {
			continue
		}
		name := s[:i+1]
		if strings.Count(name, "[") == strings.Count(name, "]") {
			return name
		}
		if unbalanced == "" {
			unbalanced = name
		}
	}
	if unbalanced != "" {
		return unbalanced
	}
	return first
}
