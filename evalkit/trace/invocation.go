package trace

import (
	"fmt"

	"github.com/agenteval/agenteval/evalkit/trace/internal/shell"
	"github.com/agenteval/agenteval/internal/redact"
)

// Invocation returns the words that bash would pass, program first, if command
// is exactly one direct and literal invocation of program. One "/bin/bash -lc"
// around it, as Codex logs it, is removed.
//
// Anything else is an error that says why: another path or a wrapper such as
// env, an assignment, an operator, a redirection, a comment, a line break even
// in quotes, a "$" or backtick that is neither escaped nor in single quotes,
// and an unquoted * ? [ { ( ) or ~.
func Invocation(command, program string) ([]string, error) {
	argv, err := shell.Invocation(command, program, shell.Transport)
	if err != nil {
		return nil, fmt.Errorf("%.200q is not one literal invocation of %s: %w", redact.String(command), program, err)
	}
	return argv, nil
}
