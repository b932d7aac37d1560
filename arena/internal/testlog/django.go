package testlog

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
)

// Django is unittest's verbose output, which Django's runner prints too.
const Django Format = "django"

func init() {
	register(Runner{
		Format: Django, Classes: true, read: (*Results).readDjango,
		keep: func(line []byte) bool {
			return holdsAny(line, " ... ", "skipped '", `skipped "`) || startsWithAny(line, "test_", "FAIL: test", "ERROR: test", "Ran ") ||
				djangoEnd.Match(bytes.TrimSpace(line[max(len(line)-24, 0):]))
		},
		locate: func(listed *Listed, id string) {
			if m := djangoID.FindStringSubmatch(id); m != nil {
				listed.addScopes(m[2])
			} else {
				listed.Titles[id] = true
			}
		},
		aliases: func(name string) []string { // Python 3.11 repeats the method after the class
			if m := djangoID.FindStringSubmatch(name); m != nil {
				class := strings.TrimSuffix(m[2], "."+m[1])
				return []string{m[1] + " (" + class + ")", m[1] + " (" + class + "." + m[1] + ")"}
			}
			return nil
		},
	})
}

var (
	djangoID      = regexp.MustCompile(`^(\w+) \(([\w.]+)\)$`)
	djangoName    = regexp.MustCompile(`\w+ \(\w+(?:\.\w+)+\)$`)
	djangoFailure = regexp.MustCompile(`^(FAIL|ERROR): ([\w.]+ \([\w.]+\))`)
	djangoSubtest = regexp.MustCompile(`^  \w+ \([\w.]+\) [\[(]`)
	djangoSummary = regexp.MustCompile(`^Ran \d+ tests? in `)
	// A test's own output can leave the line unfinished, so the status may start anywhere.
	djangoEnd    = regexp.MustCompile(`(?:(ok|^OK|FAIL|ERROR|expected failure|unexpected success|^skipped)|(skipped) ['"].*['"])$`)
	djangoStatus = map[string]Status{
		"ok": Passed, "OK": Passed, "FAIL": Failed, "ERROR": Errored, "skipped": Skipped,
		"expected failure": XFailed, "unexpected success": Failed,
	}
)

// A djangoTest is one that has started. Any line up to the next test may hold its status.
type djangoTest struct {
	names   []string // a test with a docstring is recorded under that too
	status  Status
	alone   bool   // the status had no output before it on its line
	harness Status // what SWE-bench's parser has read
}

// hear takes what follows the test's dots, or a later line.
func (t *djangoTest) hear(text string, afterDots bool) {
	m := djangoEnd.FindStringSubmatch(text)
	if m == nil {
		return
	}
	word, alone := m[1]+m[2], m[0] == text
	if t.alone && !failure(t.status) && (!alone || word == "OK" || word == "ERROR") {
		return // a tear-down's output. A real error is named in the summary.
	}
	t.status, t.alone = djangoStatus[word], alone
	if alone && (afterDots || word == "ok") && !strings.Contains(word, "expected") {
		t.harness = t.status
	}
}

// readDjango reads unittest's verbose output.
func (r *Results) readDjango(output string) {
	var (
		header string // the name on the line before
		test   djangoTest
		docs   = map[string]string{}
	)
	next := func(names ...string) {
		for _, name := range test.names {
			if test.status != "" {
				r.setLast(name, test.status)
				r.harness[name] = cmp.Or(test.harness, Missing)
			}
		}
		test = djangoTest{names: names}
	}
	for line := range lines(output) {
		above := header
		header = ""
		title, rest, dotted := cutDots(line)
		name := djangoName.FindString(title)
		switch failed := djangoFailure.FindStringSubmatch(line); {
		case failed != nil:
			next()
			status := djangoStatus[failed[1]]
			r.Status[failed[2]], r.harness[failed[2]] = status, cmp.Or(r.harness[failed[2]], Missing)
			if doc, ok := docs[failed[2]]; ok {
				r.Status[doc], r.harness[doc] = status, cmp.Or(r.harness[doc], Missing)
			}
			r.harness[strings.Fields(failed[2])[0]] = status // it takes only the first word
		case djangoSummary.MatchString(line): // the OK that follows is the suite's
			next()
		case djangoSubtest.MatchString(line): // the summary names the test if this failed
		case djangoName.MatchString(line):
			header = djangoName.FindString(line)
		case !dotted:
			test.hear(line, false)
		case name != "" && (above == "" || name == title):
			next(name)
			// A test whose subtest failed prints no status, so the next shares its line.
			if name != title && strings.Contains(title, " ... ") {
				test.names = append(test.names, title)
			}
			test.hear(rest, true)
		case above != "":
			docs[above] = title
			next(above, title)
			test.hear(rest, true)
		case test.names == nil || test.alone || rest != "OK" && rest != "" && djangoEnd.FindString(rest) == rest:
			next(title)
			test.hear(rest, true)
		default: // the test's own output
			test.hear(line, false)
		}
	}
	if test.alone { // or else the runner may have died in the middle of a test's output
		next()
	}
}

// cutDots splits "title ... rest" at the dots that come before the status.
func cutDots(line string) (title, rest string, ok bool) {
	line += " "
	at := strings.Index(line, " ... skipped ")
	if at < 0 {
		at = strings.LastIndex(line, " ... ")
	}
	if at < 0 {
		return "", "", false
	}
	return strings.TrimSpace(line[:at]), strings.TrimSpace(line[at+len(" ... "):]), true
}
