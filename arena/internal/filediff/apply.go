package filediff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/agenteval/agenteval/internal/redact"
)

// ErrRejected marks a patch that git refuses, as opposed to a fault in running git.
var ErrRejected = errors.New("does not apply")

func (s scratch) apply(ctx context.Context, patch string, args ...string) ([]byte, error) {
	if !strings.HasSuffix(patch, "\n") {
		patch += "\n"
	}
	out, err := s.git(ctx, []byte(patch), append([]string{"apply", "--whitespace=nowarn"}, args...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && !strings.Contains(err.Error(), "No space left") {
		err = fmt.Errorf("%w: %s", ErrRejected, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return out, err
}

// Touched returns, in order, the paths that patch reads or writes.
func Touched(ctx context.Context, patch string) ([]string, error) {
	if strings.TrimSpace(patch) == "" {
		return nil, nil
	}
	repo, err := newScratch(nil)
	if err != nil {
		return nil, err
	}
	defer repo.remove()
	var paths []string
	for _, direction := range []string{"--no-reverse", "--reverse"} { // each names one side of a rename
		out, err := repo.apply(ctx, patch, "--numstat", "-z", direction)
		if err != nil {
			return nil, err
		}
		for _, record := range records(out) {
			fields := strings.SplitN(record, "\t", 3)
			path := fields[len(fields)-1]
			if !Trackable(path) {
				return nil, fmt.Errorf("%w: the path %q is outside the repository's files", ErrRejected, path)
			}
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// Apply returns the changes that patch makes to old, which must hold those of
// the Touched paths that exist.
func Apply(ctx context.Context, old Set, patch string) (Set, error) {
	if strings.TrimSpace(patch) == "" {
		return Set{}, nil
	}
	changes, err := apply(ctx, old, patch, nil)
	if !errors.Is(err, ErrRejected) {
		return changes, err
	}
	// A file with eol=crlf is checked out with CRLF, while git's patches of it have LF.
	crlf, lf := []byte("\r\n"), []byte("\n")
	converted := Set{}
	for path, f := range old {
		if n := bytes.Count(f.Data, crlf); n > 0 && n == bytes.Count(f.Data, lf) {
			converted[path] = NewFile(bytes.ReplaceAll(f.Data, crlf, lf), f.Mode)
		}
	}
	if len(converted) == 0 {
		return nil, err
	}
	changes, again := apply(ctx, old.With(converted), patch, nil)
	if again != nil {
		return nil, err
	}
	for path, f := range changes {
		if converted[path].Exists() {
			changes[path] = NewFile(bytes.ReplaceAll(f.Data, lf, crlf), f.Mode)
		}
	}
	return changes, nil
}

// apply merges three ways if it is given a pack of the versions that patch was made from.
func apply(ctx context.Context, old Set, patch string, pack []byte) (Set, error) {
	repo, err := newScratch(nil)
	if err != nil {
		return nil, err
	}
	defer repo.remove()
	if err := repo.store(ctx, map[string]Set{"before": old}); err != nil {
		return nil, err
	}
	if _, err := repo.git(ctx, nil, "read-tree", "refs/sets/before"); err != nil {
		return nil, err
	}
	args := []string{"--cached"}
	if len(pack) > 0 {
		if _, err := repo.git(ctx, pack, "unpack-objects", "-q"); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRejected, err) // as when its hashes are of another kind
		}
		args = append(args, "--3way")
	}
	if _, err := repo.apply(ctx, patch, args...); err != nil {
		return nil, err
	}
	files, err := repo.staged(ctx)
	if err != nil {
		return nil, err
	}
	for path := range old {
		if !files[path].Exists() {
			files[path] = File{}
		}
	}
	return files.Without(old), nil
}

// staged returns the files in the index. Submodules are left out.
func (s scratch) staged(ctx context.Context) (Set, error) {
	out, err := s.git(ctx, nil, "ls-files", "--stage", "-z")
	if err != nil {
		return nil, err
	}
	files := Set{}
	var paths []string
	var hashes []byte
	for _, record := range records(out) { // mode hash stage\tpath
		head, path, _ := strings.Cut(record, "\t")
		for mode, name := range gitModes {
			if fields := strings.Fields(head); fields[0] == name {
				files[path] = File{Mode: mode}
				paths = append(paths, path)
				hashes = fmt.Appendln(hashes, fields[1])
			}
		}
	}
	if out, err = s.git(ctx, hashes, "cat-file", "--batch=%(objectsize)"); err != nil {
		return nil, err
	}
	for _, path := range paths {
		head, rest, _ := bytes.Cut(out, []byte("\n"))
		size, err := strconv.Atoi(string(head))
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("git cat-file gave %.80q for %s", redact.Bytes(head), path)
		}
		files[path], out = NewFile(rest[:size:size], files[path].Mode), rest[size+1:]
	}
	return files, nil
}
