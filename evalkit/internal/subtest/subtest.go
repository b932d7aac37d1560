// Package subtest names subtests, and knows which of them go test will run.
package subtest

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Element returns id as one level of a test's name, in a form that package
// testing leaves alone. A slash is escaped, or "a" would also select "a/b".
func Element(id string) string {
	if !strings.ContainsFunc(id, needsEscape) {
		return id
	}
	var name strings.Builder
	for _, r := range id {
		switch {
		case r == ' ':
			name.WriteByte('_')
		case needsEscape(r):
			for _, b := range []byte(string(r)) {
				fmt.Fprintf(&name, "%%%02X", b)
			}
		default:
			name.WriteRune(r)
		}
	}
	return name.String()
}

func needsEscape(r rune) bool {
	return r == '/' || r == unicode.ReplacementChar || unicode.IsSpace(r) || !strconv.IsPrint(r)
}

// Pattern returns the -run value that selects exactly the test of that name.
func Pattern(name string) string {
	levels := strings.Split(name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

// A Filter tells, before any subtest starts, which ones -run and -skip select.
type Filter struct{ run, skip [][]*regexp.Regexp }

// FromFlags returns the filter of the running test binary.
func FromFlags() Filter {
	return NewFilter(flag.Lookup("test.run").Value.String(), flag.Lookup("test.skip").Value.String())
}

// NewFilter returns the filter for the values of -run and -skip.
func NewFilter(run, skip string) Filter { return Filter{compile(run), compile(skip)} }

// Selects reports whether the test of that full name will run.
func (f Filter) Selects(name string) bool {
	if f.run == nil && f.skip == nil {
		return true
	}
	levels := strings.Split(name, "/")
	if matched, _ := match(f.run, levels); f.run != nil && !matched {
		return false
	}
	skipped, partly := match(f.skip, levels)
	return !skipped || partly
}

// match finds the first alternative that fits, and says if it goes deeper than the name.
func match(alternatives [][]*regexp.Regexp, levels []string) (matched, partly bool) {
next:
	for _, patterns := range alternatives {
		for i := range min(len(patterns), len(levels)) {
			if !patterns[i].MatchString(levels[i]) {
				continue next
			}
		}
		return true, len(levels) < len(patterns)
	}
	return false, false
}

func spaceToUnderscore(r rune) rune {
	if unicode.IsSpace(r) {
		return '_'
	}
	return r
}

// compile splits at each | and / that stands outside brackets.
func compile(value string) [][]*regexp.Regexp {
	if value == "" {
		return nil
	}
	alternatives := make([][]*regexp.Regexp, 1)
	add := func(text string) {
		pattern, err := regexp.Compile(strings.Map(spaceToUnderscore, text))
		if err != nil { // package testing has refused it already
			pattern = regexp.MustCompile("")
		}
		last := len(alternatives) - 1
		alternatives[last] = append(alternatives[last], pattern)
	}
	var start, square, round int
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '[':
			square++
		case c == ']':
			square = max(square-1, 0)
		case square > 0:
		case c == '(':
			round++
		case c == ')':
			round--
		case round == 0 && (c == '/' || c == '|'):
			add(value[start:i])
			start = i + 1
			if c == '|' {
				alternatives = append(alternatives, nil)
			}
		}
	}
	add(value[start:])
	return alternatives
}
