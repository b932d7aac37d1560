package selftest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agenteval/agenteval/internal/gitx"
)

// bounds are the folders of this machine that a scenario may have copied. A
// scenario's file may be a stranger's, and its setup has the network.
type bounds []string

// boundsOf returns nil, which allows all, for a scenario written in Go.
func boundsOf(s Scenario, root string) bounds {
	if s.File == "" {
		return nil
	}
	b := bounds{filepath.Join(s.File, "..", "..", "..")}
	if within, err := filepath.Rel(root, s.File); root != "" && err == nil && filepath.IsLocal(within) {
		b = bounds{root}
	}
	if loaded, err := readScenario(s.File); err != nil || loaded.Fixture != s.Fixture { // then the test chose it
		if host, err := s.hostFixture(root); err == nil {
			b = append(b, host)
		}
	}
	return slices.DeleteFunc(b, func(folder string) bool { return folder == "" })
}

// admit refuses a folder that is out of bounds, by its name or through a link.
func (b bounds) admit(named string) error {
	if b == nil || gitx.Allowed(named) || slices.ContainsFunc(b, func(top string) bool { return gitx.Within(top, named) }) {
		return nil
	}
	return fmt.Errorf("it asks for a copy of %w", gitx.Refusal(named, "its plugin"))
}

// admitLink refuses a file of a plugin that is a link to some other file of the user's.
func admitLink(root, name string) error {
	ctx, file := context.Background(), filepath.Join(root, name)
	if _, err := os.Stat(file); err != nil {
		return err
	}
	if root = gitx.Real(root); gitx.Within(root, file) || gitx.Allowed(file) || len(gitx.Tracked(ctx, root, gitx.Real(file))) > 0 && gitx.IsTracked(ctx, root) {
		return nil
	}
	return fmt.Errorf("%s is a link to %w", name, gitx.Refusal(file, "its plugin"))
}
