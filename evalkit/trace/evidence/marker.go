package evidence

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/internal/redact"
)

// A Marker is a line "NAME: value" that a prompt asks for in the answer. Case
// and Markdown are ignored. It is the agent's claim, so compare it with what a
// tool returned.
type Marker struct {
	Name   string // without the colon
	Equals string // the whole value, if set
	// Mentions holds groups of synonyms: the value must contain one of each.
	Mentions [][]string
	Forbid   []string // phrases that the value must not contain
}

// Value returns the marker's last value that is not a placeholder, such as
// "<your answer>", and whether there is one.
func (m Marker) Value(answer string) (string, bool) {
	values := slices.DeleteFunc(markerValues(answer, m.Name), placeholder)
	if len(values) == 0 {
		return "", false
	}
	return values[len(values)-1], true
}

// Check returns an error unless the answer has the marker, with a value that fits.
func (m Marker) Check(answer string) error {
	value, ok := m.Value(answer)
	if !ok {
		return fmt.Errorf("the answer has no line %q with a value", m.Name+":")
	}
	if m.Equals != "" && !strings.EqualFold(value, m.Equals) {
		return fmt.Errorf("%s is %.200q, not %q", m.Name, redact.String(value), m.Equals)
	}
	said := func(phrase string) bool { return mentions(value, phrase) }
	for _, group := range m.Mentions {
		if !slices.ContainsFunc(group, said) {
			return fmt.Errorf("%s is %.200q, which mentions none of %q", m.Name, redact.String(value), group)
		}
	}
	if i := slices.IndexFunc(m.Forbid, said); i >= 0 {
		return fmt.Errorf("%s is %.200q, which must not mention %q", m.Name, redact.String(value), m.Forbid[i])
	}
	return nil
}

// OnlyMarkers returns an error unless the answer is these markers, one to a
// line and in this order. Blank lines and code fences do not count.
func OnlyMarkers(answer string, markers ...Marker) error {
	if lines := contentLines(answer); len(lines) > len(markers) {
		return fmt.Errorf("the answer must be %d marker lines and nothing else, but has %d: %.200q", len(markers), len(lines), redact.String(answer))
	}
	return EndsWithMarkers(answer, markers...)
}

// EndsWithMarkers is like OnlyMarkers, but allows any text before the markers.
func EndsWithMarkers(answer string, markers ...Marker) error {
	lines := contentLines(answer)
	if len(lines) < len(markers) {
		return fmt.Errorf("the answer must end with %d marker lines, but has %d lines: %.200q", len(markers), len(lines), redact.String(answer))
	}
	var errs []error
	for i, line := range lines[len(lines)-len(markers):] {
		if _, ok := markers[i].Value(line); !ok {
			errs = append(errs, fmt.Errorf("the answer has %.200q where %q and a value belong", redact.String(line), markers[i].Name+":"))
			continue
		}
		errs = append(errs, markers[i].Check(line))
	}
	return errors.Join(errs...)
}

var fence = regexp.MustCompile("^(```+|~~~+)\\w*$")

func contentLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !fence.MatchString(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// bullets matches the Markdown that can start a line: quotes, headings, lists.
const bullets = `^(?:\s|[>#]|[-+*•]\s|\d+[.)]\s)*`

// markerValues returns the values of all lines that start with one of names.
func markerValues(text string, names ...string) []string {
	var patterns []string
	for _, name := range names {
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(name, ":")), "_", `\\?_`))
	}
	const marks = "([*_`]*)"
	re := regexp.MustCompile(`(?i)` + bullets + marks + `(?:` + strings.Join(patterns, "|") + `)` + marks + `\s*:(.*)`)
	var values []string
	for line := range strings.Lines(text) {
		m := re.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		value := strings.TrimSpace(m[3])
		if opened, closed := m[1], m[2]; closed == "" && opened != "" {
			// The emphasis ends after the colon, or else with the line.
			closing := []byte(opened)
			slices.Reverse(closing)
			if rest, ok := strings.CutPrefix(m[3], string(closing)); ok {
				value = strings.TrimSpace(rest)
			} else {
				value = strings.TrimSuffix(value, string(closing))
			}
		}
		values = append(values, unwrapEmphasis(value))
	}
	return values
}

// unwrapEmphasis removes marks around the whole of s. Those within, as in *p or
// a_b, and all within a code span, are content.
func unwrapEmphasis(s string) string {
	for _, mark := range []string{"***", "**", "*", "_", "`"} {
		inner, opened := strings.CutPrefix(s, mark)
		inner, closed := strings.CutSuffix(inner, mark)
		if opened && closed && !strings.Contains(inner, mark) {
			s = strings.TrimSpace(inner)
		}
	}
	return s
}

var template = regexp.MustCompile(`(?i)^(?:<[^<>]*>|\{\{.*\}\}|[.…]*|todo|tbd|placeholder|yes ?(?:/|\||or) ?no|` +
	`[\[({]?(?:your|insert|write|put|add)\b.* here[.\])}]*|[\[({]your [^\])}]*[\])}])$`)

// placeholder reports whether s is what a prompt writes where a value belongs.
func placeholder(s string) bool {
	return s != "<nil>" && template.MatchString(s)
}
