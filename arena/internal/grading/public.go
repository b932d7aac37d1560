package grading

import (
	"bytes"
	"context"
	"strings"

	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/internal/redact"
)

// Public returns the texts that make a value in patch no secret, for
// [evalkit.Trial.SaveExact]: a value that the task itself holds is none, whatever
// variable has it too. Nor is one that only has the shape of a token.
func (e *Env) Public(ctx context.Context, patch string) []string {
	public := append(redact.Tokens(patch), e.Task.Problem, e.Task.Patch, e.Task.TestPatch)
	suspects := redact.Guessed(patch, public...)
	if len(suspects) == 0 {
		return public
	}
	// In a new sandbox, since the agent may have committed a secret. If the
	// search fails, they all stay secrets.
	var found bytes.Buffer
	_, _ = fresh(ctx, e, func(sb *fixtures.Sandbox) (fixtures.Exit, error) {
		return sb.Run(ctx, fixtures.Cmd{
			Args:  []string{"sh", "-c", "git grep -IhoF -f - HEAD 2>/dev/null | sort -u"},
			Stdin: []byte(strings.Join(suspects, "\n")), Stdout: &found, Timeout: e.timeout(),
		})
	})
	return append(public, found.String())
}
