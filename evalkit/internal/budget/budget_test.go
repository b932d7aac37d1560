package budget

import (
	"context"
	"testing"

	"gotest.tools/v3/assert"
)

func quote(least, most float64) func() (float64, float64) {
	return func() (float64, float64) { return least, most }
}

func TestShares(t *testing.T) {
	first, second := Shard{1, 2}, Shard{2, 2}
	for name, tc := range map[string]struct {
		accounts map[string]Account
		shard    Shard
		want     float64
	}{
		"a fresh shard":             {nil, first, 6},
		"a shard resumes itself":    {map[string]Account{"a": {4, first}}, first, 2},
		"a shard resumes all":       {map[string]Account{"a": {4, first}, "b": {2, second}}, first, 2},
		"another shard overspent":   {map[string]Account{"b": {10, second}}, first, 1},
		"a whole run is then split": {map[string]Account{"a": {USD: 4}}, first, 4},
		"the merge":                 {map[string]Account{"a": {6, first}, "b": {5, second}}, Shard{}, 1},
	} {
		b := books{Accounts: tc.accounts}
		assert.Equal(t, b.left(Limit{12, tc.shard}), tc.want, name)
	}
}

func TestCallWaitsForAnotherProcess(t *testing.T) {
	dir, limit := t.TempDir(), Limit{USD: 10}
	one, two := Open(dir, "one"), Open(dir, "two")
	first, err := one.Reserve(t.Context(), limit, quote(1, 100), func() { t.Error("a lone call waited") })
	assert.NilError(t, err)

	settled := false
	second, err := two.Reserve(t.Context(), limit, quote(1, 2), func() {
		if !settled {
			assert.Check(t, one.Add("one", Shard{}, 7))
			first.Release()
		}
		settled = true
	})
	assert.NilError(t, err)
	assert.Assert(t, settled)
	assert.Equal(t, second.Room, 3.0)

	ctx, leave := context.WithCancel(t.Context())
	_, err = one.Reserve(ctx, limit, quote(1, 2), leave)
	assert.ErrorIs(t, err, context.Canceled)

	second.Release()
	_, err = one.Reserve(t.Context(), limit, quote(4, 4), func() { t.Error("it waited for nothing") })
	assert.ErrorIs(t, err, ErrSpent)
}

func TestHoldOfADeadProcessIsSpent(t *testing.T) {
	dir, limit := t.TempDir(), Limit{USD: 10}
	dead := Open(dir, "dead")
	_, err := dead.Reserve(t.Context(), limit, quote(1, 8), func() {})
	assert.NilError(t, err)
	assert.NilError(t, dead.shared.alive.Close())

	hold, err := Open(dir, "next").Reserve(t.Context(), limit, quote(1, 5), func() { t.Fatal("it waits for the dead") })
	assert.NilError(t, err)
	assert.Equal(t, hold.Room, 2.0)
}

func TestEarlierRunCountsOnce(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"one", "two"} {
		all, err := Open(dir, name).Merge(map[string]Account{"earlier": {USD: 3}})
		assert.NilError(t, err)
		assert.DeepEqual(t, all, map[string]Account{"earlier": {USD: 3}})
	}
}
