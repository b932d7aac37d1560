package filediff

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
)

// Ignore is a checkout's rules for the files that are no part of a change.
type Ignore struct {
	Rules Set      // its .gitignore files
	Keep  []string // files that count although a rule covers them
	Never []string // the names of folders that count only for their files in Keep
}

// NewIgnore returns the rules of a checkout, given its .gitignore files and the
// content of its .git/index, which may be nil.
func NewIgnore(ctx context.Context, rules Set, index []byte, never []string) (Ignore, error) {
	ig := Ignore{Rules: rules, Never: never}
	if index == nil {
		return ig, nil
	}
	repo, err := newScratch(rules.With(Set{".git/index": NewFile(index, 0o644)}))
	if err != nil {
		return ig, err
	}
	defer repo.remove()
	// An index in a form that git cannot read alone, such as a split one, keeps nothing.
	if out, err := repo.git(ctx, nil, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"); err == nil {
		ig.Keep = records(out)
	}
	return ig, ctx.Err()
}

// Except returns rules under which paths count, unless they are in a folder of Never.
func (ig Ignore) Except(paths []string) Ignore {
	ig.Keep = slices.Concat(ig.Keep, slices.DeleteFunc(slices.Clone(paths), ig.never))
	return ig
}

func (ig Ignore) never(name string) bool {
	return slices.ContainsFunc(ig.Never, func(dir string) bool { return strings.Contains("/"+name, "/"+dir+"/") })
}

// Filter returns the paths that count as part of a change.
func (ig Ignore) Filter(ctx context.Context, paths []string) ([]string, error) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !Trackable(p) })
	if len(paths) == 0 {
		return nil, nil
	}
	ignored := map[string]bool{}
	if len(ig.Rules) > 0 {
		repo, err := newScratch(ig.Rules)
		if err != nil {
			return nil, err
		}
		defer repo.remove()
		// The "./" keeps a name from being read as a pathspec.
		in := "./" + strings.Join(paths, "\x00./") + "\x00"
		out, err := repo.git(ctx, []byte(in), "check-ignore", "--no-index", "--stdin", "-z")
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) { // 1: none is ignored
			return nil, err
		}
		for _, p := range records(out) {
			ignored[strings.TrimPrefix(p, "./")] = true
		}
	}
	for _, p := range paths {
		ignored[p] = ignored[p] || ig.never(p)
	}
	for _, p := range ig.Keep {
		delete(ignored, p)
	}
	return slices.DeleteFunc(paths, func(p string) bool { return ignored[p] }), nil
}
