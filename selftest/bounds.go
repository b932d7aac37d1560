package selftest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agenteval/agenteval/internal/gitx"
)

const allowedFolders = "EVALKIT_FIXTURES"

// bounds are the folders of this machine that a scenario may have copied. A
// scenario's file may be a stranger's, and its setup has the network.
type bounds []string

// boundsOf returns nil, which allows all, for a scenario written in Go.
func boundsOf(s Scenario, root string) bounds {
	if s.File == "" {
		return nil
	}
	b := append(bounds{filepath.Join(s.File, "..", "..", "..")}, filepath.SplitList(os.Getenv(allowedFolders))...)
	if loaded, err := readScenario(s.File); err != nil || loaded.Fixture != s.Fixture { // then the test chose it
		if host, err := s.hostFixture(root); err == nil {
			b = append(b, host)
		}
	}
	return slices.DeleteFunc(b, func(folder string) bool { return folder == "" })
}

// admit refuses a folder that is out of bounds, by its name or through a link.
func (b *bounds) admit(ctx context.Context, named string) error {
	if *b == nil || b.hold(named) {
		return nil
	}
	if b.hold(filepath.Dir(named)) && isOwnLinkToClone(ctx, named) {
		*b = append(*b, named)
		return nil
	}
	return fmt.Errorf("it asks for a copy of %s, which is outside its plugin; to allow that, set %s=%[1]s", resolved(named), allowedFolders)
}

func (b bounds) hold(dir string) bool {
	return slices.ContainsFunc(b, func(top string) bool {
		within, err := filepath.Rel(resolved(top), resolved(dir))
		return err == nil && filepath.IsLocal(within)
	})
}

// isOwnLinkToClone reports whether link leads to a project's repository, and
// did not come with the plugin's.
func isOwnLinkToClone(ctx context.Context, link string) bool {
	home, _ := os.UserHomeDir()
	if _, err := os.Stat(filepath.Join(link, ".git")); err != nil || resolved(link) == resolved(home) {
		return false
	}
	tracked, _ := gitx.Run(ctx, filepath.Dir(link), nil, "ls-files", "--", ":(literal)"+filepath.Base(link))
	return len(tracked) == 0
}

func resolved(name string) string {
	name, _ = filepath.Abs(name)
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return name
}
