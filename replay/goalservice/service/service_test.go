package service

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/replay/goal/evaluator"
)

type memoryFunc func(context.Context, Goal) error

func (f memoryFunc) GoalCompleted(ctx context.Context, g Goal) error { return f(ctx, g) }

type fixture struct {
	*Service
	t    *testing.T
	path string
}

func open(t *testing.T, memory Memory) fixture {
	path := filepath.Join(t.TempDir(), "goals #1 100%.db")
	s, err := Open(t.Context(), path, memory)
	assert.NilError(t, err)
	t.Cleanup(func() { assert.Check(t, s.Close()) })
	return fixture{s, t, path}
}

func (f fixture) must(g Goal, err error) Goal {
	f.t.Helper()
	assert.NilError(f.t, err)
	return g
}

func (f fixture) conflicts(_ Goal, err error) {
	f.t.Helper()
	assert.ErrorIs(f.t, err, ErrConflict)
}

func (f fixture) create(n NewGoal) string {
	f.t.Helper()
	n.Conversation, n.Title, n.Criteria = "c", "t", []string{" report ", ""}
	return f.must(f.Create(f.t.Context(), n)).ID
}

func (f fixture) events(id string) []Event {
	events, err := f.Events(f.t.Context(), id)
	assert.NilError(f.t, err)
	return events
}

// pass is a result that passes every criterion that g has.
func pass(g Goal) evaluator.Result {
	r := evaluator.Result{Decision: evaluator.Completed, Score: 1, Revision: g.Revision}
	for _, c := range g.Criteria {
		r.Verdicts = append(r.Verdicts, evaluator.Verdict{ID: c.ID, Passed: true, Evidence: "revision " + strconv.Itoa(g.Revision)})
	}
	return r
}

func TestCreateAndReopen(t *testing.T) {
	f, ctx := open(t, nil), t.Context()
	made := f.must(f.Create(ctx, NewGoal{Conversation: "c", Title: "'); DROP TABLE goals; --", Criteria: []string{" a ", "", "b"}}))
	assert.DeepEqual(t, made.Criteria, evaluator.Checklist{{ID: "C1", Text: "a"}, {ID: "C2", Text: "b"}})
	assert.Assert(t, made.Status == Active && made.Revision == 0 && made.Score == nil && made.TurnBudget == 20 && made.CallBudget == 200)

	again, err := Open(ctx, f.path, nil)
	assert.NilError(t, err)
	defer again.Close()
	assert.DeepEqual(t, f.must(again.Get(ctx, made.ID)), made)
	var file string
	var applied int
	assert.NilError(t, again.db.QueryRow(`SELECT file, (SELECT max(version_id) FROM goose_db_version) FROM pragma_database_list`).Scan(&file, &applied))
	assert.Equal(t, filepath.Base(file), filepath.Base(f.path))
	assert.Assert(t, strings.HasPrefix(strings.TrimLeft(LatestMigration(), "0"), strconv.Itoa(applied)+"_"))

	_, err = f.Create(ctx, NewGoal{Conversation: "d"})
	assert.ErrorIs(t, err, ErrInvalid)
	_, err = f.Pause(ctx, "absent")
	assert.ErrorIs(t, err, ErrNotFound)
	_, err = f.Events(ctx, "absent")
	assert.ErrorIs(t, err, ErrNotFound)
}

func TestTransitions(t *testing.T) {
	f, ctx := open(t, nil), t.Context()
	first := f.create(NewGoal{})
	f.conflicts(f.Create(ctx, NewGoal{Conversation: "c", Title: "second"}))
	f.conflicts(f.Resume(ctx, first))
	f.must(f.Pause(ctx, first))
	f.conflicts(f.Pause(ctx, first))
	second := f.create(NewGoal{})
	f.conflicts(f.Resume(ctx, first))
	ended := f.must(f.Abandon(ctx, second))
	f.must(f.Resume(ctx, first))

	for _, move := range []func(context.Context, string) (Goal, error){f.Pause, f.Resume, f.Abandon, f.Exhaust, f.CompleteManually} {
		f.conflicts(move(ctx, second))
	}
	f.conflicts(f.Edit(ctx, second, Edit{Title: new("x")}))
	f.conflicts(f.Append(ctx, second, "x"))
	assert.DeepEqual(t, f.must(f.Record(ctx, second, pass(ended), Calls{1, 1})), ended)
	assert.Equal(t, len(f.events(second)), 2)
}

func TestEdit(t *testing.T) {
	f, ctx := open(t, nil), t.Context()
	id := f.create(NewGoal{})
	for i, e := range []Edit{{Title: new("x")}, {Description: new("x")}, {SuccessCheck: new("x")}, {Persistent: new(true)}} {
		passed := f.must(f.Record(ctx, id, pass(f.must(f.Get(ctx, id))), Calls{}))
		assert.Equal(t, *passed.Score, 1.0)
		g := f.must(f.Edit(ctx, id, e))
		assert.Assert(t, g.Revision == i+1 && *g.Score == 0)
		assert.DeepEqual(t, g.Criteria, evaluator.Checklist{{ID: "C1", Text: "report"}})
		assert.DeepEqual(t, f.must(f.Edit(ctx, id, e)), g)
	}
	assert.Equal(t, f.must(f.Edit(ctx, id, Edit{TurnBudget: new(3)})).Revision, 4)
	assert.Equal(t, len(f.must(f.Edit(ctx, id, Edit{ExitText: new("done")})).Criteria), 0)
	assert.Equal(t, f.must(f.Append(ctx, id, " more ")).ExitText, "done\nmore")
}

func TestRecord(t *testing.T) {
	f, ctx := open(t, nil), t.Context()
	id := f.create(NewGoal{})
	good := pass(f.must(f.Pause(ctx, id)))
	for i, c := range []struct {
		result         evaluator.Result
		stale, applied bool
		score          float64
	}{
		{good, false, true, 1}, // paused, but not persistent
		{evaluator.Result{Revision: 1, Verdicts: []evaluator.Verdict{{ID: "C1"}}}, true, false, 1},
		{evaluator.Result{Verdicts: []evaluator.Verdict{{ID: "C1"}, {ID: "C1"}}}, false, false, 1},
		{evaluator.Result{Decision: evaluator.Fallback, Score: math.NaN()}, false, false, 1},
		{evaluator.Result{Decision: evaluator.Fallback}, false, true, 0},
		{evaluator.Result{Decision: evaluator.Continue}, false, true, 1},
	} {
		g := f.must(f.Record(ctx, id, c.result, Calls{Agent: -5, Evaluator: 2}))
		e := f.events(id)[g.Version]
		assert.Assert(t, *g.Score == c.score && e.Stale == c.stale && e.Applied == c.applied, "row %d: %v, %+v", i, *g.Score, e)
		assert.Assert(t, g.TurnsUsed == i+1 && g.CallsUsed == Calls{Evaluator: 2 * (i + 1)})
	}
	f.conflicts(f.Complete(ctx, id, good))

	f.must(f.Edit(ctx, id, Edit{ExitText: new("new")}))
	draft := evaluator.Result{Revision: 1, Drafted: true, Criteria: evaluator.Checklist{{ID: "x", Text: "drafted", Passed: true, Evidence: "e"}}}
	assert.DeepEqual(t, f.must(f.Record(ctx, id, draft, Calls{})).Criteria, evaluator.Checklist{{ID: "C1", Text: "drafted"}})
}

func TestCompletion(t *testing.T) {
	var f fixture
	var seen []Status
	f = open(t, memoryFunc(func(ctx context.Context, g Goal) error {
		seen = append(seen, f.must(f.Get(ctx, g.ID)).Status)
		return errors.New("memory is down")
	}))
	ctx := t.Context()
	id := f.create(NewGoal{Persistent: true})
	result := pass(f.must(f.Get(ctx, id)))
	f.conflicts(f.Complete(ctx, id, result))
	f.conflicts(f.CompleteManually(ctx, id))
	f.must(f.Record(ctx, id, result, Calls{}))
	f.conflicts(f.Complete(ctx, id, evaluator.Result{Decision: evaluator.Continue}))
	result.Score = 0.9
	done := f.must(f.Complete(ctx, id, result))
	assert.Equal(t, *done.Score, 0.9)
	result.Revision = 7
	assert.DeepEqual(t, f.must(f.Complete(ctx, id, result)), done)
	assert.DeepEqual(t, seen, []Status{Completed})

	forced := f.must(f.CompleteManually(ctx, f.create(NewGoal{})))
	assert.Assert(t, forced.Status == Completed && forced.Criteria.Satisfied())
}

func TestBudgets(t *testing.T) {
	f, ctx := open(t, nil), t.Context()
	id := f.create(NewGoal{TurnBudget: 1})
	f.conflicts(f.Exhaust(ctx, id))
	f.must(f.Record(ctx, id, evaluator.Result{}, Calls{}))
	assert.Equal(t, f.must(f.Exhaust(ctx, id)).Status, Exhausted)

	id = f.create(NewGoal{Persistent: true})
	assert.Assert(t, !f.must(f.Record(ctx, id, evaluator.Result{}, Calls{300, 1})).budgetSpent())
	f.must(f.Edit(ctx, id, Edit{CallBudget: new(301)}))
	assert.Equal(t, f.must(f.Exhaust(ctx, id)).Status, Paused)
	f.conflicts(f.Resume(ctx, id))
	f.must(f.Edit(ctx, id, Edit{CallBudget: new(302)}))
	assert.Equal(t, f.must(f.Resume(ctx, id)).Status, Active)
}

func TestGoalAndEventCommitTogether(t *testing.T) {
	f, ctx := open(t, nil), t.Context()
	id := f.create(NewGoal{})
	_, err := f.db.Exec(`CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'no room'); END`)
	assert.NilError(t, err)
	_, err = f.Pause(ctx, id)
	assert.ErrorContains(t, err, "no room")
	assert.Equal(t, f.must(f.Get(ctx, id)).Status, Active)
}
