package guest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// maxRead bounds what one request takes into memory.
const maxRead = 512 << 20

// resolve returns the path of name below dir, if only real folders lead to it.
// With create it makes them, in place of whatever else stands there.
func resolve(dir, name string, create bool) (path string, ok bool, err error) {
	if !filepath.IsLocal(name) || filepath.Clean(name) == "." {
		return "", false, fmt.Errorf("%q is not a path below %s", name, dir)
	}
	parts := strings.Split(filepath.Clean(name), "/")
	path = dir
	for _, part := range parts[:len(parts)-1] {
		path = filepath.Join(path, part)
		info, err := os.Lstat(path)
		switch {
		case err == nil && info.IsDir():
			openUp(path, info)
		case !create:
			return "", false, nil
		default:
			_ = os.Remove(path)
			// Another request may be making the same folder.
			if err := os.MkdirAll(path, 0o755); err != nil {
				return "", false, err
			}
		}
	}
	return filepath.Join(path, parts[len(parts)-1]), true, nil
}

// openUp undoes a chmod that locks the owner out of a folder.
func openUp(dir string, info fs.FileInfo) {
	if info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(dir, info.Mode()|0o700)
	}
}

func openTop(dir string) {
	if info, err := os.Stat(dir); err == nil && info.IsDir() && dir != "/" {
		openUp(dir, info)
	}
}

// place puts a file, link or folder at path, replacing what is there. A zero
// time means now.
func place(path string, mode fs.FileMode, modified time.Time, content io.Reader) error {
	if info, err := os.Lstat(path); err == nil && (!info.IsDir() || !mode.IsDir()) {
		if err := removeAll(path); err != nil {
			return err
		}
	}
	switch {
	case mode.IsDir():
		if err := os.MkdirAll(path, 0o755); err != nil {
			return err
		}
		return os.Chmod(path, mode|0o700)
	case mode&fs.ModeSymlink != 0:
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), path)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err := errors.Join(err, f.Chmod(mode.Perm()), f.Close()); err != nil || modified.IsZero() {
		return err
	}
	return os.Chtimes(path, modified, modified)
}

func writeFiles(dir string, files map[string]File) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	openTop(dir)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path, _, err := resolve(dir, name, true)
		if err != nil {
			return err
		}
		f := files[name]
		if f.Mode == 0 {
			f.Mode = 0o644
		}
		if err := place(path, f.Mode, time.Time{}, bytes.NewReader(f.Data)); err != nil {
			return err
		}
	}
	return nil
}

func readFiles(dir string, names []string) (map[string]File, error) {
	openTop(dir)
	files := map[string]File{}
	var total int64
	for _, name := range names {
		path, ok, err := resolve(dir, name, false)
		if err != nil {
			return nil, err
		}
		info, err := os.Lstat(path)
		if !ok || err != nil || !storable(info) || info.IsDir() {
			continue
		}
		if total += info.Size(); total > maxRead {
			return nil, fmt.Errorf("with %s the files exceed %d MiB", path, maxRead>>20)
		}
		r, err := open(path, info)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(r, maxRead))
		if err := errors.Join(err, r.Close()); err != nil {
			return nil, err
		}
		files[name] = File{Data: data, Mode: info.Mode() & (fs.ModePerm | fs.ModeSymlink)}
	}
	return files, nil
}

// storable leaves out sockets, pipes and devices.
func storable(info fs.FileInfo) bool { return info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 }

// open returns the content that place takes.
func open(path string, info fs.FileInfo) (io.ReadCloser, error) {
	if info.IsDir() {
		return io.NopCloser(strings.NewReader("")), nil
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		return io.NopCloser(strings.NewReader(target)), err
	}
	if info.Mode()&0o400 == 0 && os.Chmod(path, info.Mode()|0o400) == nil {
		defer os.Chmod(path, info.Mode()) //nolint:errcheck // it just worked
	}
	return os.Open(path)
}

func removeFiles(dir string, names []string) error {
	openTop(dir)
	for _, name := range names {
		path, ok, err := resolve(dir, name, false)
		if ok {
			err = removeAll(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeAll also removes read-only folders, such as Go's module cache.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// walk visits what is below dir, parents first, with paths relative to dir.
// What vanishes meanwhile is passed over.
func walk(dir string, visit func(name, path string, info fs.FileInfo) error) error {
	top := strings.TrimSuffix(filepath.Clean(dir), "/") + "/" // the slash follows a link at dir
	return filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		if path == top {
			return err
		}
		var info fs.FileInfo
		if err == nil {
			info, err = d.Info()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		name, err := filepath.Rel(top, path)
		if err != nil {
			return err
		}
		return visit(name, path, info)
	})
}

// stamp changes whenever the file does: no program can set the change time.
func stamp(info fs.FileInfo) string {
	st := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d %o %d %d %d", info.Size(), info.Mode(), info.ModTime().UnixNano(), changeTime(st), st.Ino)
}
