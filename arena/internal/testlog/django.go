package testlog

import (
	"bytes"
	"regexp"
	"strings"
)

// Django is unittest's verbose output, which Django's runner prints too.
const Django Format = "django"

func init() {
	register(Runner{
		Format: Django, Classes: true, read: (*Results).readDjango,
		keep: func(line []byte) bool {
			word := bytes.TrimSpace(line)
			return len(word) <= len("unexpected success") && djangoStatus(string(word)) != "" ||
				holdsAny(line, " ... ") || startsWithAny(line, "test_", "FAIL: test", "ERROR: test", "Ran ", "skipped '")
		},
		locate: func(listed *Listed, id string) {
			if m := djangoID.FindStringSubmatch(id); m != nil {
				listed.addScopes(m[2])
			} else {
				listed.Titles[id] = true
			}
		},
		alias: func(name string) string { // Python 3.11 repeats the method after the class
			if m := djangoID.FindStringSubmatch(name); m != nil {
				return m[1] + " (" + strings.TrimSuffix(m[2], "."+m[1]) + ")"
			}
			return name
		},
	})
}

var (
	djangoID      = regexp.MustCompile(`^(\w+) \(([\w.]+)\)$`)
	djangoName    = regexp.MustCompile(`\w+ \(\w+(?:\.\w+)+\)$`)
	djangoFailure = regexp.MustCompile(`^(FAIL|ERROR): (\w+ \([\w.]+\))`)
)

func djangoStatus(word string) Status {
	switch {
	case word == "ok" || word == "OK":
		return Passed
	case word == "FAIL" || word == "unexpected success":
		return Failed
	case word == "ERROR":
		return Errored
	case word == "expected failure":
		return XFailed
	case word == "skipped" || strings.HasPrefix(word, "skipped '") || strings.HasPrefix(word, `skipped "`):
		return Skipped
	}
	return ""
}

// readDjango reads unittest's verbose output. A test with a docstring prints its
// name on one line and the docstring on the next, and is recorded under both.
func (r *Results) readDjango(output string) {
	var (
		header  string   // the name on the line before
		pending []string // the names of the test whose status is still to come
		docs    = map[string]string{}
	)
	settle := func(word string) {
		if s := djangoStatus(word); s != "" {
			for _, name := range pending {
				r.setLast(name, s)
			}
			pending = nil
		}
	}
	for line := range lines(output) {
		above := header
		header = ""
		if m := djangoFailure.FindStringSubmatch(line); m != nil {
			pending = []string{m[2]}
			if doc, ok := docs[m[2]]; ok {
				pending = append(pending, doc)
			}
			settle(m[1])
			continue
		}
		if name := djangoName.FindString(line); name != "" {
			header = name
			continue
		}
		title, rest, ok := cutDots(line)
		if !ok {
			if strings.HasPrefix(line, "Ran ") { // the OK that follows is the suite's
				pending = nil
			}
			settle(line)
			continue
		}
		switch name := djangoName.FindString(title); {
		case name != "" && (above == "" || name == title):
			pending = []string{name}
			// A test whose subtest failed prints no status, so the next shares its line.
			if name != title && strings.Contains(title, " ... ") {
				pending = append(pending, title)
			}
		case above != "":
			docs[above] = title
			pending = []string{above, title}
		case pending == nil || djangoStatus(rest) != "" && rest != "OK":
			pending = []string{title}
		default: // the pending test's own output
			continue
		}
		settle(rest)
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
