package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agenteval/agenteval/evalkit/trace"
)

// upTo returns the run as far as its first n calls, which a lost end does not touch.
func upTo(t *trace.Trace, n int) *trace.Trace {
	head := *t
	head.Calls, head.Unfinished = t.Calls[:n], false
	return &head
}

// knownUpTo is t.Known as far as the first call that m selects and that is final.
func knownUpTo(t *trace.Trace, m trace.Match, final func(trace.Call) bool) error {
	t = cmp.Or(t, &trace.Trace{})
	if i := slices.IndexFunc(t.Calls, func(c trace.Call) bool { return m.Matches(c) && final(c) }); i >= 0 {
		t = upTo(t, i+1)
	}
	return t.Known(m)
}

// unlessCut makes err, which says what the output of c lacks, undecided if that is not whole.
func unlessCut(c trace.Call, err error) error {
	if err != nil && c.Truncated {
		return fmt.Errorf("%w: %w, since the CLI cut its output or the trace did", err, trace.ErrUndecided)
	}
	return err
}
