package arena

import (
	"context"
	"fmt"
	"slices"

	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/redact"
)

// Predicted returns an agent whose work is already done: its patches are applied
// as SWE-bench's harness would, and graded. Each run saves its own under
// predictions/, so this also regrades an old run.
//
// A task without a patch is not resolved. A run is refused if a task has
// several, or if one has none while predictions name tasks that the run lacks.
func Predicted(name string, predictions []task.Prediction) agent.Agent {
	patches := map[string]string{}
	var ids []string
	for _, p := range predictions {
		patches[p.InstanceID], ids = p.Patch, append(ids, p.InstanceID)
	}
	return standIn{agent.Command{Name: name}, patches, ids, func(ctx context.Context, b *bout) error {
		patch, err := redact.Restore(patches[b.trial.ID])
		if err != nil {
			return fmt.Errorf("the prediction cannot be graded as it was made: %w", err)
		}
		if b.entry.warning != "" {
			b.trial.Warn(b.entry.warning)
		}
		return b.show(b.work.SavePrediction(ctx, patch))
	}}
}

// match pairs predictions with tasks. Spare ones change no score, as when the
// tasks are a sample, unless they were meant for a task that has none.
func (s standIn) match(tasks []task.Task) (warning string, err error) {
	counts := map[string]int{}
	for _, t := range tasks {
		counts[t.ID] = 0
	}
	var spare, repeated, bare []string
	for _, id := range s.predicted {
		if n, ok := counts[id]; !ok {
			spare = append(spare, id)
		} else if counts[id]++; n == 1 {
			repeated = append(repeated, id)
		}
	}
	for _, t := range tasks {
		if counts[t.ID] == 0 {
			bare = append(bare, t.ID)
		}
	}
	switch {
	case len(repeated) > 0:
		return "", fmt.Errorf("the agent %q has several predictions for %s: give each model or sample a Predicted of its own", s.Name, some(repeated))
	case len(spare) > 0 && len(bare) > 0:
		return "", fmt.Errorf("the agent %q has predictions for %s, which the run lacks, and none for %s: check the dataset and the IDs, or pass only these tasks' predictions", s.Name, some(spare), some(bare))
	case len(spare) > 0:
		return fmt.Sprintf("the agent %q has predictions for %s, which the run lacks, so they are not graded", s.Name, some(spare)), nil
	}
	return "", nil
}

func some(ids []string) string {
	const most = 5
	if ids = slices.Compact(ids); len(ids) > most {
		return fmt.Sprintf("%q and %d more", ids[:most], len(ids)-most)
	}
	return fmt.Sprintf("%q", ids)
}
