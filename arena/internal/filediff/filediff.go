// Package filediff makes and applies git patches on files that are held in memory
// or, when they are large, in an Archive.
//
// The files' names, links and attributes may come from an agent, so they only
// ever enter the object store and index of a scratch repository, and never the
// host's file system.
package filediff

import (
	"context"
	"io"
	"io/fs"
	"maps"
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
	repo, err := newScratch()
	if err != nil {
		return "", err
	}
	defer repo.remove()
	text, binary := Set{}, Set{}
	for path, f := range changes {
		if utf8.Valid(f.Data) && utf8.Valid(old[path].Data) {
			text[path] = f
		} else {
			binary[path] = f
		}
	}
	var patch []byte
	for _, part := range []struct {
		changes   Set
		attribute string
	}{{text, "!diff"}, {binary, "-diff"}} {
		if len(part.changes) == 0 {
			continue
		}
		before := Set{}
		for path := range part.changes {
			before[path] = old[path]
		}
		if err := repo.setAttribute(part.attribute); err != nil {
			return "", err
		}
		if err := repo.store(ctx, map[string]Set{"before": before, "after": part.changes}); err != nil {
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
