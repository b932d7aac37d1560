package gitx

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ask is Run for a question whose answer depends on the user's own excludes. It
// runs nothing of the repository's, so that may belong to anyone.
func ask(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := run(ctx, dir, nil, append(environ(), "GIT_NO_LAZY_FETCH=1"), []string{"safe.directory=*", "core.precomposeUnicode=false"}, args)
	return string(out), err
}

func names(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 })
}

// unignored lists the files below dir that git tracks or would add. A repository
// among them is listed by its folder's name alone.
//
// A folder that is in no repository, or that its repository ignores whole, is
// read as if it were a new one.
func unignored(ctx context.Context, dir string) ([]string, error) {
	list := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard"}
	if out, err := ask(ctx, dir, "rev-parse", "--show-toplevel", "--show-prefix"); err == nil {
		top, prefix, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
		if _, err := ask(ctx, dir, "check-ignore", "--quiet", "."); prefix == "" || err != nil {
			out, err := ask(ctx, dir, list...)
			return names(out), err
		}
		for _, pattern := range outerPatterns(top, prefix) {
			list = append(list, "--exclude="+pattern)
		}
	}
	empty, err := os.MkdirTemp("", "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(empty)
	if _, err := Run(ctx, empty, nil, "init", "--quiet", "--template="); err != nil {
		return nil, err
	}
	out, err := ask(ctx, dir, append([]string{"--git-dir=" + filepath.Join(empty, ".git"), "--work-tree=."}, list...)...)
	return names(out), err
}

// outerPatterns returns the patterns above an ignored folder that apply at any
// depth, such as ".env", without those that ignore the folder itself.
func outerPatterns(top, prefix string) (patterns []string) {
	parts := strings.Split(strings.TrimSuffix(prefix, "/"), "/")
	files := []string{".git/info/exclude"}
	for i := range parts {
		files = append(files, path.Join(path.Join(parts[:i]...), ".gitignore"))
	}
	for _, file := range files {
		text, _ := os.ReadFile(filepath.Join(top, file)) // most folders have none
		for line := range strings.Lines(string(text)) {
			pattern := strings.TrimRight(line, " \r\n")
			name := strings.TrimPrefix(strings.TrimSuffix(pattern, "/"), "**/")
			matches := func(part string) bool { ok, _ := path.Match(name, part); return ok }
			if name != "" && name[0] != '#' && !strings.Contains(name, "/") && !slices.ContainsFunc(parts, matches) {
				patterns = append(patterns, pattern)
			}
		}
	}
	return patterns
}
