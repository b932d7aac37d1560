package arena

import (
	"context"
	"fmt"
	"time"

	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/redact"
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

// Predicted returns an agent whose work is already done: its patches are graded
// as they are. Each run saves its own under predictions/, so this also regrades
// an old run. A task without a patch is not resolved.
func Predicted(name string, predictions []task.Prediction) agent.Agent {
	patches := map[string]string{}
	for _, p := range predictions {
		patches[p.InstanceID] = p.Patch
	}
	return standIn{agent.Command{Name: name}, patches, func(ctx context.Context, b *bout) error {
		patch, err := redact.Restore(patches[b.trial.ID])
		if err != nil {
			return fmt.Errorf("the prediction cannot be graded as it was made: %w", err)
		}
		return b.show(b.work.SavePrediction(ctx, patch))
	}}
}

// A standIn is an agent that runs no program.
type standIn struct {
	agent.Command
	patches map[string]string // by task; they are its inputs
	work    func(context.Context, *bout) error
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
