package gitx

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// each calls visit with every name, and the content of those that are no folder.
func (f *Folder) each(ctx context.Context, visit func(name string, info fs.FileInfo, data []byte) error) error {
	for _, name := range f.Names {
		var data []byte
		info, err := os.Lstat(f.path(name))
		if err == nil && !info.IsDir() {
			data, err = f.Read(ctx, name)
		}
		if err == nil {
			err = visit(name, info, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Hash changes when a copy would, apart from the folder named except.
func (f *Folder) Hash(ctx context.Context, except string) (string, error) {
	hash := sha256.New()
	err := f.each(ctx, func(name string, info fs.FileInfo, data []byte) error {
		if !strings.HasPrefix(name+"/", except+"/") {
			fmt.Fprintf(hash, "%q %o %x\n", name, info.Mode()&(fs.ModeType|0o100), sha256.Sum256(data))
		}
		return nil
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// CopyTo fills the empty folder dir, with the files' modes and times.
func (f *Folder) CopyTo(ctx context.Context, dir string) error {
	return f.each(ctx, func(name string, info fs.FileInfo, data []byte) error {
		file := filepath.Join(dir, name)
		switch {
		case info.IsDir():
			return os.Mkdir(file, info.Mode().Perm()|0o700)
		case info.Mode()&fs.ModeSymlink != 0:
			return os.Symlink(string(data), file)
		}
		return errors.Join(os.WriteFile(file, data, 0o600), os.Chmod(file, info.Mode().Perm()), os.Chtimes(file, time.Time{}, info.ModTime()))
	})
}
