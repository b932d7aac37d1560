package grading

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/internal/redact"
)

// public returns the texts that make a value in changes no secret, for
// [evalkit.Trial.SaveExact]: a value that the task itself holds is none, whatever
// variable has it too. Nor is one that only has the shape of a token.
func (w *Work) public(ctx context.Context, changes io.Reader) ([]string, error) {
	const window, overlap, maxTokens = 1 << 20, 64 << 10, 10_000
	t := w.env.Task
	public := []string{t.Problem, t.Patch, t.TestPatch}
	tokens, suspects := map[string]bool{}, map[string]bool{}
	for r := bufio.NewReaderSize(changes, window); ; {
		data, err := r.Peek(window)
		text := string(data)
		for _, token := range redact.Tokens(text) {
			if len(tokens) < maxTokens {
				tokens[strings.Clone(token)] = true
			}
		}
		for _, suspect := range redact.Guessed(text, public...) {
			suspects[suspect] = true
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		_, _ = r.Discard(window - overlap)
	}
	if public = slices.AppendSeq(public, maps.Keys(tokens)); len(suspects) == 0 {
		return public, nil
	}
	// Not in the agent's sandbox, where it may have committed a secret. If the
	// search fails, they all stay secrets.
	var found bytes.Buffer
	if clean, err := w.clean(); err == nil {
		_, _ = clean.Run(ctx, fixtures.Cmd{
			Args:  []string{"sh", "-c", "git grep -IhoF -f - HEAD 2>/dev/null | sort -u"},
			Stdin: []byte(strings.Join(slices.Collect(maps.Keys(suspects)), "\n")), Stdout: &found, Timeout: w.env.timeout(),
		})
	}
	return append(public, found.String()), nil
}
