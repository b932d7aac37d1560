package gitx

import (
	"context"
	"errors"
	"os/exec"
	"strings"
)

// Grep returns what git grep prints, given flags, for extended patterns in the text files of a commit that match glob.
func Grep(ctx context.Context, dir, commit string, patterns []string, glob, flags string) ([]string, error) {
	// As one pattern: with several, git searches the rest of a file again after each match.
	out, err := Run(ctx, dir, []byte(strings.Join(patterns, "|")),
		"grep", flags, "-Ih", "--no-color", "--no-line-number", "--no-column", "-f", "-", commit, "--", ":(top)"+glob)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 { // no match
		return nil, nil
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' }), err
}
