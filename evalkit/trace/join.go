package trace

import (
	"cmp"
	"maps"
	"slices"
)

// Join returns one trace for the turns of a conversation, each parsed by itself.
// It has the calls and messages of all, and the last one's answer and ending.
// Where a CLI counts usage from the start of a session, no turn counts twice.
func Join(turns ...*Trace) *Trace {
	all := &Trace{}
	var bills []*Trace // the turns whose usage no later one includes
	for _, t := range turns {
		t = cmp.Or(t, &Trace{})
		if formatOf(t.Agent).cumulative && t.SessionID != "" && t.Usage != nil && !t.UsagePartial {
			bills = slices.DeleteFunc(bills, func(earlier *Trace) bool { return earlier.SessionID == t.SessionID })
		}
		bills = append(bills, t)
		all.add(t)
	}
	cost, priced := 0.0, len(bills) > 0
	for _, t := range bills {
		if t.Usage != nil {
			all.Usage = all.Usage.Plus(*t.Usage)
		}
		all.UsagePartial = all.UsagePartial || t.UsagePartial || t.Usage == nil
		if priced = priced && t.CostUSD != nil; priced {
			cost += *t.CostUSD
		}
	}
	if all.UsagePartial = all.UsagePartial && all.Usage != nil; priced {
		all.CostUSD = &cost
	}
	return all
}

// add appends a turn, all but its usage.
func (t *Trace) add(turn *Trace) {
	t.Agent, t.Version = cmp.Or(turn.Agent, t.Agent), cmp.Or(turn.Version, t.Version)
	t.Model, t.SessionID = cmp.Or(turn.Model, t.Model), cmp.Or(turn.SessionID, t.SessionID)
	for _, m := range turn.Messages {
		m.After += len(t.Calls)
		t.Messages = append(t.Messages, m)
	}
	t.Calls = append(t.Calls, turn.Calls...)
	t.Answer, t.Complete, t.Ending, t.Limit, t.Error = turn.Answer, turn.Complete, turn.Ending, turn.Limit, turn.Error
	if turn.Tools != nil || turn.Servers != nil {
		t.Tools, t.Servers = slices.Clone(turn.Tools), maps.Clone(turn.Servers)
	}
	t.States = maps.Clone(turn.States)
	t.Unseen, t.Unfinished = cmp.Or(t.Unseen, turn.unseen()), t.Unfinished || turn.Unfinished
	t.Malformed += turn.Malformed
	a, b := t.Cut, turn.Cut
	t.Cut = Cut{a.Texts || b.Texts, a.Messages + b.Messages, a.Calls + b.Calls, a.Events + b.Events}
}
