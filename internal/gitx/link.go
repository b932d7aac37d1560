package gitx

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A skill or plugin may be a stranger's, and nothing on disk tells a link that
// came with it from one that the user made: an archive can even bring its own .git.

// AllowedFolders is the variable that lists, as PATH does, where such links may lead.
const AllowedFolders = "EVALKIT_FIXTURES"

// Allowed reports whether the user has listed name, or a folder that holds it.
func Allowed(name string) bool {
	return slices.ContainsFunc(filepath.SplitList(os.Getenv(AllowedFolders)), func(top string) bool { return top != "" && Within(top, name) })
}

// Refusal says that name lies outside what is asking for it, and how to allow that.
func Refusal(name, outside string) error {
	return fmt.Errorf("%s, which is outside %s; to allow that, set %s=%[1]s", Real(name), outside, AllowedFolders)
}

// Within reports whether name, with its links followed, is top or lies below it.
func Within(top, name string) bool {
	rel, err := filepath.Rel(Real(top), Real(name))
	return err == nil && filepath.IsLocal(rel)
}

// Real returns the absolute path of name, without links if it exists.
func Real(name string) string {
	name, _ = filepath.Abs(name)
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return name
}

// Tracked lists the files at or below target that the repository around dir
// tracks. All paths are real. With no such repository, or a target outside it,
// there are none.
func Tracked(ctx context.Context, dir, target string) []string {
	// Git is not asked for the top, since a repository's settings can name any folder.
	top := dir
	for _, err := os.Lstat(filepath.Join(top, ".git")); err != nil; _, err = os.Lstat(filepath.Join(top, ".git")) {
		if top == filepath.Dir(top) {
			return nil
		}
		top = filepath.Dir(top)
	}
	if !Within(top, target) {
		return nil
	}
	out, _ := ask(ctx, dir, "--literal-pathspecs", "ls-files", "-z", "--recurse-submodules", "--", target)
	files := names(out)
	for i, name := range files {
		files[i] = filepath.Join(dir, name)
	}
	return files
}

// IsTracked reports whether dir is part of the repository around it, and was not just unpacked there.
func IsTracked(ctx context.Context, dir string) bool { return len(Tracked(ctx, dir, dir)) > 0 }
