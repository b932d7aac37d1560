package roster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/agenteval/agenteval/evalkit"
)

// A ServerCheck keeps a live run from paying for any trial while an arm's MCP
// server cannot start. The zero value checks nothing.
type ServerCheck struct{ once func() error }

// Begin calls probe for all arms with servers at once, with the cells of each.
// If every cell may be reused, it leaves that to the first trial that runs.
func (c *ServerCheck) Begin(ctx context.Context, cells []evalkit.Cell, entry func(evalkit.Cell) *Entry, probe func(context.Context, []evalkit.Cell) error) error {
	if !evalkit.Env().Live() {
		return nil
	}
	var arms []string
	byArm := map[string][]evalkit.Cell{}
	for _, cell := range cells {
		if kit, arm := entry(cell).Kit, cell.Variant.Arm; kit != nil && kit.HasServers() {
			if byArm[arm] == nil {
				arms = append(arms, arm)
			}
			byArm[arm] = append(byArm[arm], cell)
		}
	}
	c.once = sync.OnceValue(func() error {
		problems := make([]error, len(arms))
		var probes sync.WaitGroup
		for i, arm := range arms {
			probes.Go(func() {
				if problems[i] = probe(ctx, byArm[arm]); problems[i] != nil && arm != "" {
					problems[i] = fmt.Errorf("arm %s: %w", arm, problems[i])
				}
			})
		}
		probes.Wait()
		if err := errors.Join(problems...); err != nil {
			return fmt.Errorf("no agent was started: %w", err)
		}
		return nil
	})
	if slices.ContainsFunc(cells, func(cell evalkit.Cell) bool { return !cell.Resumed }) {
		return c.once()
	}
	ctx = context.WithoutCancel(ctx) // it may end with the set-up
	return nil
}

// Admit is called as a trial starts. It stops the run if a server does not.
func (c *ServerCheck) Admit(trial *evalkit.Trial) error {
	if c.once == nil {
		return nil
	}
	err := c.once()
	if err != nil {
		trial.Stop(err)
	}
	return err
}
