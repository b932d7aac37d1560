package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
)

// ErrUndecided is returned, wrapped, by an assertion that turns on what the trace
// does not show. From a check, it makes the trial invalid: neither a pass nor a fail.
var ErrUndecided = evalkit.Mark(report.Invalid, errors.New("undecided"))

// Known returns nil if [Trace.Find] gives every call of the run that m selects,
// and otherwise [ErrUndecided] with the reason. Ask it before you count calls.
func (t *Trace) Known(m Match) error {
	if err := m.validate(); err != nil {
		return err
	}
	why := t.lacks(m)
	if why == "" {
		i := slices.IndexFunc(t.Calls, func(c Call) bool { return !m.Matches(c) && m.mightMatch(c) })
		if i < 0 {
			return nil
		}
		why = fmt.Sprintf("too little is known of call %d, %v", i+1, t.Calls[i])
	}
	return fmt.Errorf("%w whether a call matches %v, and one might: %s", ErrUndecided, m, why)
}

func (t *Trace) unseen() string {
	if t == nil || t.Unseen == "" && t.Agent == "" && len(t.Calls) == 0 {
		return "there is no trace, so nothing is known of the agent's calls"
	}
	return t.Unseen
}

// lacks says why a call that matches m may be missing from t, if one may.
func (t *Trace) lacks(m Match) string {
	switch why := t.unseen(); {
	case why != "":
		return why
	case t.Unfinished:
		return "the stream stops before its final event"
	case t.Cut.Events > 0, t.Cut.Calls > 0 && slices.ContainsFunc(t.Calls, Match{Kind: m.Kind, Server: m.Server, Name: m.Name}.mightMatch):
		return fmt.Sprintf("the events were too many to hold, so the trace leaves out %v", t.Cut)
	}
	return ""
}

// mightMatch is Matches without the conditions on what is unknown of c.
func (m Match) mightMatch(c Call) bool {
	if c.Kind == Unknown {
		m.Kind, m.Server = "", ""
		// Either name may have a server's in front.
		if strings.HasSuffix(c.Name, "_"+m.Name) || strings.HasSuffix(strings.ReplaceAll(m.Name, "__", "_"), "_"+strings.ReplaceAll(c.Name, "__", "_")) {
			m.Name = ""
		}
	}
	if c.Kind == Unknown || c.Kind == Shell && c.Command == "" {
		m.Command, m.Where = "", nil
	}
	if strings.Contains(c.Command+string(c.Input), cutMark) {
		m.Command, m.Args, m.Where = "", nil, nil
	}
	if c.Truncated || c.Status == Unknown && !c.Finished {
		m.Output = ""
	}
	if c.Truncated && strings.Contains(c.Output, cutMark) {
		m.Where = nil
	}
	with := func(status string) bool { c.Status = status; return m.Matches(c) }
	return m.Matches(c) || c.Status == Unknown && (with(OK) || with(Failed))
}
