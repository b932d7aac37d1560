package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/agenteval/agenteval/evalkit/trace"
)

// Values holds, by name, what steps have taken from results.
type Values map[string]string

// A Sequence is calls that must begin in a given order.
//
// A step can take values from its result for later steps to use. If the agent
// repeats such a step, the most recent value is the one that counts.
type Sequence struct {
	CLI   CLI // for the steps that have Argv
	Steps []Step
	// Exact allows no call besides the steps'. Otherwise any may come before,
	// between and after them, failed attempts included.
	Exact bool
}

// A Proof is how a run met a Sequence.
type Proof struct {
	Calls  []trace.Call // one for each step
	Values Values
}

// Check returns an error unless t holds the sequence. With an error, the proof
// has the steps that were met.
func (s Sequence) Check(t *trace.Trace) (Proof, error) {
	proof := Proof{Values: Values{}}
	t = cmp.Or(t, &trace.Trace{})
	if err := s.validate(); err != nil {
		return proof, err
	}
	var misses []string // why the calls since the last step were not the next one
	var doubt error     // set if one of them might have been
	last := 0
	for i, call := range t.Calls {
		n := len(proof.Calls)
		if n == len(s.Steps) {
			if s.Exact {
				return proof, fmt.Errorf("call %d, %v, comes after the last of the %d steps", i+1, call, n)
			}
			break
		}
		values, err := s.Steps[n].try(s.CLI, call, proof.Values)
		if err == nil {
			proof.Calls, proof.Values, misses, last = append(proof.Calls, call), values, nil, i+1
			continue
		}
		miss := fmt.Errorf("call %d, %v: %w", i+1, call, err)
		if errors.Is(err, trace.ErrUndecided) {
			doubt = trace.ErrUndecided
		}
		if s.Exact {
			return proof, undecidedBy(upTo(t, i+1).Known(trace.Match{}), fmt.Errorf("%s is not met by %w", s.name(n), miss))
		}
		misses = append(misses, miss.Error())
		proof.Values = s.refresh(n, call, proof.Values)
	}
	if n := len(proof.Calls); n < len(s.Steps) {
		doubt = cmp.Or(s.Steps[n].known(t), doubt)
		return proof, undecidedBy(doubt, fmt.Errorf("%s %s", s.name(n), explain(last, misses)))
	}
	if s.Exact {
		return proof, t.Known(trace.Match{})
	}
	return proof, nil
}

// known returns an error if t may lack a call that would meet the step.
func (s Step) known(t *trace.Trace) error {
	err := t.Known(trace.Match{Kind: s.Call.Kind, Server: s.Call.Server, Name: s.Call.Name})
	for _, other := range s.Or {
		err = cmp.Or(err, other.known(t))
	}
	return err
}

func undecidedBy(doubt, err error) error {
	if doubt == nil {
		return err
	}
	return fmt.Errorf("%w: %w", doubt, err)
}

// refresh takes newer values from a call that repeats one of the first n steps.
func (s Sequence) refresh(n int, call trace.Call, values Values) Values {
	for _, step := range s.Steps[:n] {
		if newer, err := step.try(s.CLI, call, values); err == nil {
			values = newer
		}
	}
	return values
}

func (s Sequence) validate() error {
	if len(s.Steps) == 0 {
		return errors.New("the sequence has no steps, so it proves nothing")
	}
	for i, step := range s.Steps {
		if err := step.validate(s.CLI); err != nil {
			return fmt.Errorf("%s: %w", s.name(i), err)
		}
	}
	return nil
}

func (s Sequence) name(i int) string {
	step := s.Steps[i]
	name := step.Name
	switch {
	case name != "":
	case len(step.Argv) > 0:
		name = strings.Join(step.Argv, " ")
	default:
		name = step.Call.String()
	}
	return fmt.Sprintf("step %d of %d (%s)", i+1, len(s.Steps), name)
}

func explain(after int, misses []string) string {
	const limit = 20
	text := "is met by no call"
	if after > 0 {
		text += fmt.Sprintf(" after call %d", after)
	}
	if len(misses) == 0 {
		return text + ": the agent made none"
	}
	if more := len(misses) - limit; more > 0 {
		misses = append(misses[:limit], fmt.Sprintf("and %d more", more))
	}
	return text + ":\n  " + strings.Join(misses, "\n  ")
}
