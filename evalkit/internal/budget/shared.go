package budget

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/gofrs/flock"
)

var builtByGoTest = regexp.MustCompile(`^(.*[/\\]go-build\d+)[/\\]b\d+[/\\][^/\\]+$`)

// CommandDir returns the folder that the go test command which started this
// process builds all its packages in, and removes when it ends. It is empty for
// a binary that something else started, even one of those.
func CommandDir() string {
	m := builtByGoTest.FindStringSubmatch(os.Args[0])
	if m == nil || !slices.Contains(os.Args[1:], "-test.paniconexit0") { // which go test always passes
		return ""
	}
	return m[1]
}

// A sharedFile holds the books of several processes.
type sharedFile struct {
	dir, name string
	alive     *flock.Flock // locked for as long as this process lives
}

func (s *sharedFile) path(suffix string) string { return filepath.Join(s.dir, "evalkit-budget"+suffix) }

// update reads b, calls change and writes b. It calls change whatever fails.
func (s *sharedFile) update(b *books, change func()) error {
	lock := flock.New(s.path(".lock"))
	defer lock.Close()
	err := lock.Lock()
	if err == nil {
		err = s.read(b)
	}
	change()
	if err == nil {
		err = s.write(b)
	}
	if err != nil {
		return fmt.Errorf("cannot share the budget with the command's other packages: %w", err)
	}
	return nil
}

func (s *sharedFile) read(b *books) error {
	if s.alive == nil {
		alive := flock.New(s.path("-" + s.name))
		if err := alive.Lock(); err != nil {
			return err
		}
		s.alive = alive
	}
	data, err := os.ReadFile(s.path(".json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(data, b); err != nil {
		return err
	}
	// The vendor may bill what a process had in flight when it died.
	for name, usd := range b.Held {
		if name != s.name && usd > 0 && s.died(name) {
			a := b.Accounts[name]
			a.USD += usd
			b.Accounts[name], b.Held[name] = a, 0
		}
	}
	return nil
}

func (s *sharedFile) died(name string) bool {
	lock := flock.New(s.path("-" + name))
	defer lock.Close()
	free, _ := lock.TryLock()
	return free
}

func (s *sharedFile) write(b *books) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.path(".new"), data, 0o600); err != nil {
		return err
	}
	return os.Rename(s.path(".new"), s.path(".json"))
}
