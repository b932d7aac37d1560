package cache

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// temps holds a lock on each of this process's temporary folders, by path.
var temps sync.Map

// TempDir makes a temporary folder for the caller to remove. If the process is
// killed first, a later one's [SweepTemp] does.
func TempDir(kind string) (string, error) {
	for dir, lock := range temps.Range {
		if _, err := os.Stat(dir.(string)); err != nil {
			lock.(*flock.Flock).Close()
			temps.Delete(dir)
		}
	}
	for {
		dir, err := os.MkdirTemp("", "evalkit-"+kind+"-*.held")
		if err != nil {
			return "", err
		}
		lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
		_ = lock.Lock() // what cannot be locked is not swept either
		if _, err := os.Stat(dir); err == nil {
			temps.Store(dir, lock)
			return dir, nil
		}
		lock.Close() // a sweep came between
	}
}

// SweepTemp removes the folders from [TempDir] whose process has ended.
func SweepTemp() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), "evalkit-*.held"))
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			continue
		}
		lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			_ = RemoveAll(dir) // it may be another user's
		}
		lock.Close()
	}
}
