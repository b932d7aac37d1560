package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/internal/redact"
)

// A Set scores the names that an agent found, such as the implementations of an
// interface. Give it an Oracle if you can compute one: a Minimum cannot tell
// which of a tool's names are wrong.
type Set struct {
	// Query selects the calls that ask for the names.
	Query trace.Match
	// Markers start the lines that hold one name each, as in "SUBTYPE: a.B".
	// Case and Markdown are ignored, and so are all other lines.
	Markers []string
	// Extract, if set, finds the names in a call's output in place of Markers,
	// which then serve for the answer alone.
	Extract func(output string) []string

	// Excluded names, such as the interface and those that extend it, are set
	// apart in a query's result, and are an error in the answer.
	Excluded []string
	// Unnamed tells which names stand for types without one. They are set apart.
	Unnamed func(name string) bool

	Oracle   []string // exactly the right names
	Minimum  int      // the fewest distinct names that will do
	Required []string // names that must be among them
}

// A Score sorts what was found. Each list is in order and without repeats.
type Score struct {
	Names    []string // all that count, right or wrong
	Missing  []string // in Oracle or Required, but not in Names
	Invented []string // in Names, but not in Oracle
	Excluded []string
	Unnamed  []string
	// Precision and Recall are measured only if HasOracle is set. With no names,
	// both are 0.
	Precision, Recall float64
	HasOracle         bool
}

// ScoreQuery scores the first query that has a result and did not fail. Later
// ones cannot rescue it. If it falls short, the score comes with an error.
func (s Set) ScoreQuery(t *trace.Trace) (Score, error) {
	call, names, err := s.query(t)
	if err != nil {
		return Score{}, err
	}
	score := s.score(names)
	err = shortfall(fmt.Sprintf("the first successful query, %v,", call), s.faults(score))
	if len(score.Invented) == 0 {
		err = unlessCut(call, err)
	}
	return score, err
}

// ScoreAnswer holds the final answer to the same bar, and lets it list no
// excluded name. Without an Oracle, a name that no query returned is invented,
// and is an error.
func (s Set) ScoreAnswer(t *trace.Trace) (Score, error) {
	if _, _, err := s.query(t); err != nil {
		return Score{}, err
	}
	if len(s.Markers) == 0 {
		return Score{}, errors.New("set Markers to read names from the answer")
	}
	score := s.score(s.marked(t.Answer))
	if !score.HasOracle {
		var returned []string
		doubt := t.Known(s.Query)
		for _, call := range t.Find(s.Query) {
			if answered(call) {
				returned = append(returned, s.output(call)...)
			}
			if call.Truncated || !call.Finished {
				doubt = trace.ErrUndecided
			}
		}
		score.Invented = without(score.Names, returned)
		if len(score.Invented) > 0 && len(s.faults(score)) == 1 && len(score.Excluded) == 0 && doubt != nil {
			return score, fmt.Errorf("%w: no query is known to have returned %s", doubt, some(score.Invented))
		}
	}
	faults := s.faults(score)
	if len(score.Excluded) > 0 {
		faults = append(faults, "it lists the excluded "+some(score.Excluded))
	}
	return score, shortfall("the answer", faults)
}

func answered(c trace.Call) bool { return c.Finished && c.Status != trace.Failed }

func (s Set) query(t *trace.Trace) (trace.Call, []string, error) {
	if len(s.Oracle) == 0 && s.Minimum <= 0 && len(s.Required) == 0 {
		return trace.Call{}, nil, errors.New("the set would accept anything: set Oracle, Minimum or Required")
	}
	if len(s.Markers) == 0 && s.Extract == nil {
		return trace.Call{}, nil, errors.New("set Markers or Extract to read names from a result")
	}
	if err := cmp.Or(t.Called(s.Query), knownUpTo(t, s.Query, answered)); err != nil {
		return trace.Call{}, nil, fmt.Errorf("no query to score: %w", err)
	}
	calls := t.Find(s.Query)
	i := slices.IndexFunc(calls, answered)
	if i < 0 {
		last := calls[len(calls)-1]
		if !last.Finished {
			return trace.Call{}, nil, fmt.Errorf("%w: no query succeeded, and %v has no result", trace.ErrUndecided, last)
		}
		return trace.Call{}, nil, fmt.Errorf("no query succeeded; the last, %v, gave %.200q", last, redact.String(last.Output))
	}
	return calls[i], s.output(calls[i]), nil
}

func (s Set) output(c trace.Call) []string {
	text := c.Output
	if c.Truncated { // half a name is no name
		text = text[:strings.LastIndexByte(text, '\n')+1]
	}
	if s.Extract != nil {
		return s.Extract(text)
	}
	return s.marked(text)
}

// marked returns the first word of each marker's value; a remark may follow it.
func (s Set) marked(text string) []string {
	var names []string
	for _, value := range markerValues(text, s.Markers...) {
		if words := strings.Fields(value); s.unnamed(value) {
			names = append(names, value)
		} else if len(words) > 0 && !placeholder(value) {
			names = append(names, unwrapEmphasis(strings.TrimRight(words[0], ",;.")))
		}
	}
	return names
}

func (s Set) unnamed(name string) bool { return s.Unnamed != nil && s.Unnamed(name) }

func (s Set) score(found []string) Score {
	score := Score{HasOracle: len(s.Oracle) > 0}
	for _, name := range without(found, []string{""}) {
		switch {
		case slices.Contains(s.Excluded, name):
			score.Excluded = append(score.Excluded, name)
		case s.unnamed(name):
			score.Unnamed = append(score.Unnamed, name)
		default:
			score.Names = append(score.Names, name)
		}
	}
	oracle := slices.DeleteFunc(without(s.Oracle, s.Excluded), s.unnamed)
	score.Missing = without(slices.Concat(oracle, s.Required), score.Names)
	if score.HasOracle {
		score.Invented = without(score.Names, oracle)
		right := float64(len(score.Names) - len(score.Invented))
		score.Precision, score.Recall = right/float64(max(len(score.Names), 1)), right/float64(max(len(oracle), 1))
	}
	return score
}

func (s Set) faults(score Score) []string {
	var faults []string
	if len(score.Names) < s.Minimum {
		faults = append(faults, fmt.Sprintf("it has %d names and needs %d", len(score.Names), s.Minimum))
	}
	if len(score.Missing) > 0 {
		faults = append(faults, "it misses "+some(score.Missing))
	}
	if len(score.Invented) > 0 {
		faults = append(faults, "it invents "+some(score.Invented))
	}
	return faults
}

func shortfall(what string, faults []string) error {
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("%s falls short: %s", what, strings.Join(faults, "; "))
}

// without returns, in order and once each, the names that are not in others.
func without(names, others []string) []string {
	seen := make(map[string]bool, len(others))
	for _, name := range others {
		seen[name] = true
	}
	var rest []string
	for _, name := range names {
		if !seen[name] {
			seen[name], rest = true, append(rest, name)
		}
	}
	slices.Sort(rest)
	return rest
}

func some(names []string) string {
	const limit = 10
	if len(names) > limit {
		return fmt.Sprintf("%.100q and %d more", redact.Strings(names[:limit]), len(names)-limit)
	}
	return fmt.Sprintf("%.100q", redact.Strings(names))
}
