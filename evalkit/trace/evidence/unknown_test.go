package evidence_test

import (
	"errors"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
)

func TestCommandsOfACutTraceProveNothing(t *testing.T) {
	cut := &trace.Trace{Calls: []trace.Call{{Kind: trace.Shell, Command: "gopls help"}}, Cut: trace.Cut{Calls: 3}}
	_, err := evidence.CLI{Program: "gopls"}.Commands(cut)
	assert.ErrorContains(t, err, "leaves out 3 calls")
}

func TestOnlyWhatIsKnownDecides(t *testing.T) {
	cli := evidence.CLI{Program: "tool"}
	set := evidence.Set{Query: trace.Match{Name: "find"}, Markers: []string{"T"}, Oracle: []string{"A", "B"}}
	step := evidence.Step{Argv: []string{"tool", "a"}, Output: []string{"yes"}}
	guard := evidence.Guard{Calls: trace.Match{Name: "find"}, Dir: "/p", Marker: "base:"}.Check
	commands := func(tr *trace.Trace) error { _, err := cli.Commands(tr); return err }
	query := func(tr *trace.Trace) error { _, err := set.ScoreQuery(tr); return err }
	answer := func(tr *trace.Trace) error { _, err := set.ScoreAnswer(tr); return err }
	loose := func(tr *trace.Trace) error {
		_, err := evidence.Sequence{CLI: cli, Steps: []evidence.Step{step}}.Check(tr)
		return err
	}
	exact := func(tr *trace.Trace) error {
		_, err := evidence.Sequence{CLI: cli, Steps: []evidence.Step{step}, Exact: true}.Check(tr)
		return err
	}
	for _, check := range []func(*trace.Trace) error{guard, commands, query, answer, loose, exact} {
		assert.ErrorIs(t, check(nil), trace.ErrUndecided)
		assert.ErrorIs(t, check(&trace.Trace{}), trace.ErrUndecided)
	}

	endless := func(tr *trace.Trace) { tr.Unfinished = true }
	torn := func(tr *trace.Trace) { tr.Unseen = "torn" }
	cut := func(tr *trace.Trace) { tr.Calls[0].Truncated = true }
	unsure := func(tr *trace.Trace) { tr.Calls[0].Status = trace.Unknown }
	blank := func(tr *trace.Trace) { tr.Calls[0].Command = "" }
	right, other, mute := call{Command: "tool a", Output: "yes"}, call{Command: "ls"}, call{Command: "tool a"}
	found := func(output string) call { return call{Tool: "find", Output: output} }
	const holds, fails, undecided = "holds", "fails", "undecided"
	for i, c := range []struct {
		check  func(*trace.Trace) error
		call   call
		damage func(*trace.Trace)
		want   string
	}{
		{guard, found("base: /p"), endless, holds},
		{guard, found("base: /q"), endless, fails},
		{guard, found("base: /p"), torn, undecided},
		{guard, found("ba"), cut, undecided},
		{commands, right, endless, undecided},
		{commands, right, blank, undecided},
		{commands, other, torn, fails},
		{query, found("T: A\nT: B\n"), endless, holds},
		{query, found("T: A\nT: B\n"), torn, undecided},
		{query, found("T: A\n"), cut, undecided},
		{query, found("T: X\n"), cut, fails},
		{loose, right, torn, holds},
		{loose, other, endless, undecided},
		{loose, right, unsure, undecided},
		{loose, mute, unsure, fails},
		{loose, mute, cut, undecided},
		{loose, right, blank, undecided},
		{exact, right, endless, undecided},
		{exact, other, endless, fails},
	} {
		tr := run(t, trace.Claude, "", c.call)
		c.damage(tr)
		err, got := c.check(tr), holds
		if errors.Is(err, trace.ErrUndecided) {
			got = undecided
		} else if err != nil {
			got = fails
		}
		assert.Check(t, got == c.want, "row %d %s, want it %s: %v", i+1, got, c.want, err)
	}
}
