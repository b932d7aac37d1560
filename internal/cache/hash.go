package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// HashFolder returns a key for what is below dir: names, contents, links' targets
// and which files are executable, but no times and not dir's own path. If keep
// is not nil, it chooses by slash-separated name what counts and is entered.
func HashFolder(dir string, keep func(name string) bool) (string, error) {
	if name, ok := Name(dir); ok && keep == nil {
		return Key(name), nil // an entry never changes
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	all, root := sha256.New(), os.DirFS(dir)
	err = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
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
			content, err = hashSettled(filepath.Join(dir, name), info)
		}
		fmt.Fprintf(all, "%q %v %q\n", name, info.Mode()&(fs.ModeType|0o100), content)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", dir, err)
	}
	return hex.EncodeToString(all.Sum(nil)[:16]), nil
}

var settled sync.Map

// hashSettled reads a file once, since each sandbox hashes its tools. A file that
// was just written could change again without its time showing that.
func hashSettled(path string, info fs.FileInfo) (string, error) {
	stamp := fmt.Sprint(path, " ", info.Size(), info.ModTime().UnixNano())
	if sum, ok := settled.Load(stamp); ok {
		return sum.(string), nil
	}
	sum, err := HashFile(path)
	if err == nil && time.Since(info.ModTime()) > 2*time.Second {
		settled.Store(stamp, sum)
	}
	return sum, err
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
