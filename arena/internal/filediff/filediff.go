// Package filediff makes and applies git patches on files that are held in memory
// or, when they are large, in an Archive.
//
// The files' names, links and attributes may come from an agent, so they only
// ever enter the object store and index of a scratch repository, and never the
// host's file system.
package filediff

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// A File is a regular file or a symbolic link. The zero File stands for one
// that does not exist.
type File struct {
	Data []byte      // the content, or the link's target; empty if it is OnDisk
	Mode fs.FileMode // 0o644, 0o755 or fs.ModeSymlink

	stored *io.SectionReader
}

// NewFile returns a File with as much of mode as git keeps.
func NewFile(data []byte, mode fs.FileMode) File {
	switch {
	case mode&fs.ModeSymlink != 0:
		return File{Data: data, Mode: fs.ModeSymlink}
	case mode&0o100 != 0:
		return File{Data: data, Mode: 0o755}
	}
	return File{Data: data, Mode: 0o644}
}

// Exists reports whether f is not the zero File.
func (f File) Exists() bool { return f.Mode != 0 }

// Equal reports whether f and g have the same content and mode.
func (f File) Equal(g File) bool { return f.Mode == g.Mode && sameContent(f, g) }

// A Set holds files by slash-separated path. As a set of changes, it holds the
// zero File for a deletion.
type Set map[string]File

// Paths returns the set's paths in order.
func (s Set) Paths() []string { return slices.Sorted(maps.Keys(s)) }

// With returns a copy of s with changes made.
func (s Set) With(changes Set) Set {
	out := Set{}
	maps.Copy(out, s)
	maps.Copy(out, changes)
	return out
}

// Without returns the entries of s that differ from those of old.
func (s Set) Without(old Set) Set {
	out := Set{}
	for path, f := range s {
		if !f.Equal(old[path]) {
			out[path] = f
		}
	}
	return out
}

// WriteDir makes the changes in dir, on this machine. A link is only removed. It
// is for a task's own files, never for an agent's.
func (s Set) WriteDir(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, f := range s {
		if err = errors.Join(err, root.RemoveAll(name)); f.Exists() && f.Mode.IsRegular() {
			err = errors.Join(err, root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, f.Data, f.Mode))
		}
	}
	return err
}

// Trackable reports whether git can hold a file at path.
func Trackable(path string) bool {
	for part := range strings.SplitSeq(path, "/") {
		if part == "" || part == "." || part == ".." || strings.EqualFold(part, ".git") {
			return false
		}
	}
	return true
}

// Diff returns the patch that makes changes to old. It is valid UTF-8, so that
// it survives JSON: text in another encoding is written as binary. No file
// may be OnDisk: see Patch.
func Diff(ctx context.Context, old, changes Set) (string, error) {
	if len(changes) == 0 {
		return "", nil
	}
	repo, err := newScratch(nil)
	if err != nil {
		return "", err
	}
	defer repo.remove()
	parts := map[string]Set{"!diff": {}, "-diff": {}} // by the attribute that makes git take them for text, or not
	for path, f := range changes {
		if utf8.Valid(f.Data) && utf8.Valid(old[path].Data) {
			parts["!diff"][path] = f
		} else {
			parts["-diff"][path] = f
		}
	}
	var patch []byte
	for _, attribute := range []string{"!diff", "-diff"} {
		part := parts[attribute]
		if len(part) == 0 {
			continue
		}
		before := Set{}
		for path := range part {
			before[path] = old[path]
		}
		if err := attributes(attribute).WriteDir(repo.dir); err != nil {
			return "", err
		}
		if err := repo.store(ctx, map[string]Set{"before": before, "after": part}); err != nil {
			return "", err
		}
		out, err := repo.git(ctx, nil, "diff-tree", "-r", "-p", "--binary", "refs/sets/before", "refs/sets/after")
		if err != nil {
			return "", err
		}
		patch = append(patch, out...)
	}
	return string(patch), nil
}
