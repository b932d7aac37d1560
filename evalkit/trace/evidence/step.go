package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/internal/redact"
)

// A Step is one call of a Sequence. Every field that is set must hold.
//
// In Argv, Output and the values of Call.Args, ${name} stands for a value that
// an earlier step took.
type Step struct {
	Name string // for messages

	// Call selects the call. Its Status defaults to "ok".
	Call trace.Match
	// AnyStatus accepts any call that has a result. Gemini's shell calls need
	// it, since their status is never shown: check their Output instead.
	AnyStatus bool

	// Argv is a command of the sequence's CLI, program first. The call must have
	// the same words, and these flags in any place and either form. A word or a
	// flag's value that is "*" allows anything. Other flags are allowed, bar help
	// flags and those in Without, where "*" means all of them.
	Argv    []string
	Without []string

	Output []string // texts that the result must contain
	// Pattern must match the result. Its named groups become values.
	Pattern *regexp.Regexp
	// Capture maps names of values to paths, in gjson's syntax, that must be in
	// the result, which must be JSON.
	Capture map[string]string
	// Check runs last. It may read the values and add to them.
	Check func(trace.Call, Values) error

	// Or lists whole steps that will do instead, such as an alias.
	Or []Step
}

func (s Step) validate(cli CLI) error {
	if len(s.Argv) > 0 && s.Argv[0] != cli.Program {
		return fmt.Errorf("its Argv starts with %q, but the sequence's CLI.Program is %q", s.Argv[0], cli.Program)
	}
	if err := new(trace.Trace).Known(s.Call); !errors.Is(err, trace.ErrUndecided) { // a misspelt match
		return err
	}
	for _, other := range s.Or {
		if err := other.validate(cli); err != nil {
			return err
		}
	}
	return nil
}

// try returns the values after call, or the reasons why call is not this step.
func (s Step) try(cli CLI, call trace.Call, before Values) (Values, error) {
	values := maps.Clone(before)
	err := s.request(cli, call, values)
	if err == nil {
		err = s.result(call, values)
	}
	if err == nil {
		return values, nil
	}
	for _, other := range s.Or {
		values, otherErr := other.try(cli, call, before)
		if otherErr == nil {
			return values, nil
		}
		if otherErr.Error() != err.Error() {
			err = fmt.Errorf("%w; or else %w", err, otherErr)
		}
	}
	return nil, err
}

// request checks what the agent asked for.
func (s Step) request(cli CLI, call trace.Call, values Values) error {
	m := s.Call
	m.Status, m.Args = "", maps.Clone(m.Args)
	for path, text := range m.Args {
		var err error
		if m.Args[path], err = values.expand(text); err != nil {
			return err
		}
	}
	if err := (&trace.Trace{Calls: []trace.Call{call}}).Known(m); err != nil {
		return err
	}
	if !m.Matches(call) {
		return fmt.Errorf("it does not match %v", m)
	}
	if len(s.Argv) == 0 {
		return nil
	}
	got, err := cli.Parse(call)
	if err != nil {
		return err
	}
	return s.command(cli.split(s.Argv[1:]), got, values)
}

func (s Step) command(want, got Command, values Values) error {
	if len(got.Words) != len(want.Words) {
		return fmt.Errorf("its words are %.80q, not %q", redact.Strings(got.Words), want.Words)
	}
	for i, word := range want.Words {
		if err := values.compare(got.Words[i], word); err != nil {
			return fmt.Errorf("its word %d %w", i+1, err)
		}
	}
	for _, flag := range slices.Sorted(maps.Keys(want.Flags)) {
		value, ok := got.Flags[flag]
		if !ok {
			return fmt.Errorf("it lacks %s", flag)
		}
		if err := values.compare(value, want.Flags[flag]); err != nil {
			return fmt.Errorf("its %s %w", flag, err)
		}
	}
	for _, flag := range slices.Sorted(maps.Keys(got.Flags)) {
		// With a help flag a command succeeds without doing anything.
		banned := slices.Contains(helpFlags, flag) || slices.Contains(s.Without, flag) || slices.Contains(s.Without, "*")
		if _, wanted := want.Flags[flag]; banned && !wanted {
			return fmt.Errorf("it has %q", flag)
		}
	}
	return nil
}

// result checks what came back, and adds what it takes to values.
func (s Step) result(call trace.Call, values Values) error {
	doubt := s.status(call)
	if doubt != nil && (!call.Finished || call.Status != trace.Unknown) {
		return doubt
	}
	for _, text := range s.Output {
		text, err := values.expand(text)
		if err != nil {
			return err
		}
		if !strings.Contains(call.Output, text) {
			return unlessCut(call, fmt.Errorf("its output lacks %q: %.200q", text, redact.String(call.Output)))
		}
	}
	if s.Pattern != nil {
		groups := s.Pattern.FindStringSubmatch(call.Output)
		if groups == nil {
			return unlessCut(call, fmt.Errorf("its output does not match %#q: %.200q", s.Pattern, redact.String(call.Output)))
		}
		for i, name := range s.Pattern.SubexpNames() {
			if name != "" {
				values[name] = groups[i]
			}
		}
	}
	if err := s.capture(call, values); err != nil {
		return err
	}
	if s.Check != nil {
		return cmp.Or(s.Check(call, values), doubt)
	}
	return doubt
}

func (s Step) status(call trace.Call) error {
	want := cmp.Or(s.Call.Status, trace.OK)
	switch {
	case call.Status == want:
		return nil
	case !call.Finished:
		return fmt.Errorf("%w: it has no result", trace.ErrUndecided)
	case s.AnyStatus:
		return nil
	case call.Status == trace.Unknown:
		return fmt.Errorf("%w: the stream does not show whether it succeeded; set AnyStatus and check its output", trace.ErrUndecided)
	}
	return fmt.Errorf("its status is %s, not %s: %.200q", call.Status, want, redact.String(call.Output))
}

func (s Step) capture(call trace.Call, values Values) error {
	if len(s.Capture) == 0 {
		return nil
	}
	doc, err := jsonOutput(call)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Capture)) {
		// Read as an argument is, so that the two compare equal.
		value, ok := trace.Call{Input: doc}.Arg(s.Capture[name])
		if !ok || value == "" || value == "null" {
			return fmt.Errorf("its output has nothing at %s: %.200q", s.Capture[name], redact.Bytes(doc))
		}
		values[name] = value
	}
	return nil
}

var reference = regexp.MustCompile(`\$\{\w+\}`)

func (v Values) expand(text string) (string, error) {
	var err error
	text = reference.ReplaceAllStringFunc(text, func(ref string) string {
		value, ok := v[ref[2:len(ref)-1]]
		if !ok {
			err = fmt.Errorf("cannot be checked: no earlier step takes the value %s", ref)
		}
		return value
	})
	return text, err
}

func (v Values) compare(got, pattern string) error {
	want, err := v.expand(pattern)
	if err == nil && pattern != "*" && got != want {
		return fmt.Errorf("is %.80q, not %q", redact.String(got), want)
	}
	return err
}
