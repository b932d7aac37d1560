package arena

import (
	"context"
	"time"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
)

var (
	// Oracle applies the task's reference fix, so it passes every sound task.
	Oracle agent.Agent = standIn{Command: agent.Command{Name: "oracle"}, work: func(ctx context.Context, b *bout) error {
		return b.edit(ctx, b.env.Solve)
	}}
	// Noop changes nothing, so it fails every sound task.
	Noop agent.Agent = standIn{Command: agent.Command{Name: "noop"}, work: func(ctx context.Context, b *bout) error {
		return b.edit(ctx, func(context.Context, *fixtures.Sandbox) error { return nil })
	}}
)

// A standIn is an agent that runs no program.
type standIn struct {
	agent.Command
	patches   map[string]string // by task; they are its inputs
	predicted []string          // the tasks of those, with repeats
	work      func(context.Context, *bout) error
}

// edit makes an attempt whose changes are those of change.
func (b *bout) edit(ctx context.Context, change func(context.Context, *fixtures.Sandbox) error) error {
	if err := b.enter(ctx); err != nil {
		return err
	}
	if err := b.work.Watch(ctx, b.sandbox); err != nil {
		return err
	}
	began := time.Now()
	if err := change(ctx, b.sandbox); err != nil {
		return err
	}
	b.detail.AgentSeconds = report.Measured(time.Since(began).Seconds())
	return b.show(b.work.Save(ctx))
}
