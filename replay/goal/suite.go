package goal

import (
	"context"
	"embed"
	"fmt"
	"math"
	"reflect"
	"sync/atomic"

	"github.com/google/go-cmp/cmp"

	"github.com/agenteval/agenteval/internal/redact"
	"github.com/agenteval/agenteval/replay"
	"github.com/agenteval/agenteval/replay/goal/evaluator"
	v1 "github.com/agenteval/agenteval/replay/internal/v1"
)

//go:embed testdata/suite.json
var bundle embed.FS

// An Evaluator is the code under test. Of its result, the suite reads Decision,
// Score and Criteria.
type Evaluator interface {
	Evaluate(ctx context.Context, g *evaluator.Goal, answer string) evaluator.Result
}

// Config chooses the cases and the code. Its zero value is the bundled suite
// against [evaluator.Evaluator].
type Config struct {
	Path string // a suite file in this mode's format
	// New makes the evaluator for one case, around that case's stub model.
	New func(evaluator.Model) Evaluator
}

// File is the suite format: schemaVersion 1, a suiteId and 1 to 100 tasks.
type File = v1.File[Task]

// A Task is one case.
type Task struct {
	ID                string      `json:"id" replay:"id"`
	Task              string      `json:"task" replay:"task,nonblank"`
	Source            string      `json:"source" replay:"source,nonblank"`
	Boundary          string      `json:"boundary" replay:"boundary,nonblank"`
	Persistent        bool        `json:"persistent"`
	Criteria          []Criterion `json:"criteria"`
	TerminalAnswer    string      `json:"terminalAnswer"`
	EvaluatorResponse string      `json:"evaluatorResponse"` // the stub's reply
	Expected          Outcome     `json:"expected" replay:"expected"`
}

// A Criterion is one item of the checklist that a case starts from.
type Criterion struct {
	ID       string  `json:"id" replay:"nonblank"`
	Text     string  `json:"text" replay:"nonblank"`
	Passed   bool    `json:"passed" replay:"optional"`
	Evidence *string `json:"evidence" replay:"optional"`
}

// An Outcome is what a case expects, and what it finds.
type Outcome struct {
	Completed    bool               `json:"completed"`
	Score        float64            `json:"score" replay:"min=0,max=1"` // matched within 1e-9
	Decision     evaluator.Decision `json:"decision" replay:"oneof=completed|continue|fallback"`
	RemainingIDs []string           `json:"remainingIds" replay:"unique,nonblank"`
	FixtureCalls int                `json:"fixtureCalls" replay:"oneof=0|1"`
}

// Suite returns a suite for [replay.Run]. With an evaluator of your own, name
// its package in the suite's Packages, so that the report hashes it.
func Suite(c Config) replay.Suite[File, Task, Outcome] {
	s := replay.Suite[File, Task, Outcome]{Validate: validate}
	s.FS, s.Path = v1.Source(c.Path, bundle)
	s.Compare = []cmp.Option{cmp.Comparer(func(a, b float64) bool { return math.Abs(a-b) <= 1e-9 })}
	s.ExecutionMode, s.MockedBoundaries = "offline_synthetic_evaluator_replay", []string{"Model"}
	if c.New == nil {
		c.New = func(m evaluator.Model) Evaluator { return evaluator.Evaluator{Model: m} }
		s.Packages = []string{reflect.TypeFor[evaluator.Evaluator]().PkgPath()}
	}
	s.Subject = c.run
	return s
}

func validate(t Task, refuse func(field, problem string)) {
	seen := map[string]bool{}
	for i, c := range t.Criteria {
		if seen[c.ID] {
			refuse(fmt.Sprintf("criteria[%d].id", i), fmt.Sprintf("duplicate criterion ID %.64q", redact.String(c.ID)))
		}
		seen[c.ID] = true
	}
}

func (c Config) run(ctx context.Context, t Task) (Outcome, error) {
	g := evaluator.Goal{Title: t.Task, Persistent: t.Persistent}
	for _, item := range t.Criteria {
		criterion := evaluator.Criterion{ID: item.ID, Text: item.Text, Passed: item.Passed}
		if item.Evidence != nil {
			criterion.Evidence = *item.Evidence
		}
		g.Criteria = append(g.Criteria, criterion)
	}
	initial := g.Criteria.Remaining()

	var calls atomic.Int64
	stub := evaluator.ModelFunc(func(context.Context, evaluator.Request) (string, error) {
		calls.Add(1)
		return t.EvaluatorResponse, nil
	})
	r := c.New(stub).Evaluate(ctx, &g, t.TerminalAnswer)
	remaining := r.Criteria.Remaining()
	if r.Decision == evaluator.Fallback {
		remaining = initial
	}
	return Outcome{
		Completed: r.Decision == evaluator.Completed, Score: r.Score, Decision: r.Decision,
		RemainingIDs: remaining, FixtureCalls: int(calls.Load()),
	}, nil
}
