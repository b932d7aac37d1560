package arena

import (
	"context"
	"errors"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures"
)

// probeServers starts an arm's MCP servers in the first of its tasks that is sound.
func (r *runner) probeServers(ctx context.Context, cells []evalkit.Cell) error {
	for _, cell := range cells {
		env, err := r.prepare(ctx, cell.Case)
		if err != nil {
			continue // its trials report it
		}
		e := r.entries[cell.Variant]
		spec, activate := r.spec(e, env), env.Task.Environment.Activate
		if r.IDE != nil { // a server may need it
			lease, err := fixtures.Borrow(ctx, *r.IDE, spec, r.FreshIDE)
			if err != nil {
				return err
			}
			return errors.Join(e.Kit.Probe(ctx, lease.Sandbox, activate), lease.Release(ctx))
		}
		sb, err := fixtures.Start(ctx, spec)
		if err != nil {
			return err
		}
		defer sb.Close()
		return e.Kit.Probe(ctx, sb, activate)
	}
	return nil
}
