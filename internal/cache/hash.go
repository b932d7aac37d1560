package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// HashFolder returns a key for what is below dir: names, contents, links' targets
// and which files are executable, but no times and not dir's own path. If keep
// is not nil, it chooses by slash-separated name what counts and is entered.
func HashFolder(dir string, keep func(name string) bool) (string, error) {
	if name, ok := Name(dir); ok && keep == nil {
		return Key(name), nil // an entry never changes
	}
	all, root := sha256.New(), os.DirFS(dir)
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name != "." && keep != nil && !keep(name):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := fs.ReadLink(root, name)
		if info.Mode().IsRegular() {
			content, err = HashFile(filepath.Join(dir, name))
		}
		fmt.Fprintf(all, "%q %v %q\n", name, info.Mode()&(fs.ModeType|0o100), content)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", dir, err)
	}
	return hex.EncodeToString(all.Sum(nil)[:16]), nil
}

// HashFile returns a file's SHA-256, in hex.
func HashFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), err
}
