package ecosystem

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
)

// Hooks recognises the files, and the parts of files, that can change what a runner reports.
type Hooks struct {
	Patterns []string // as in .gitignore
	// Own holds, for each of the task's ecosystems by name, what its own func gave.
	Own map[string][]string
}

var (
	makeCommand = regexp.MustCompile(`(?m)(^|[;&|(])\s*make\b`)
	scriptWord  = regexp.MustCompile(`(?:^|[\s;&|(])(\./[\w./-]*[\w-]|[\w./-]+\.sh)\b`)
)

// NewHooks returns the hooks of a task whose tests command runs, whose checkout
// holds files, and whose reference fix changes the paths in fixed.
func NewHooks(format testlog.Format, command string, files, fixed []string) Hooks {
	h := Hooks{Own: map[string][]string{}}
	if testlog.For(format).Verifier { // such a task may well ask for a build file or a conftest.py
		return h
	}
	for _, e := range all {
		if slices.Contains(e.Formats, format) || e.invoked.MatchString(command) {
			if h.Patterns, h.Own[e.Name] = append(h.Patterns, e.settings...), nil; e.own != nil {
				h.Own[e.Name] = e.own(slices.Concat(files, fixed))
			}
		}
	}
	// So are the scripts that the command runs, unless one is what the task is about.
	var scripts []string
	for _, m := range scriptWord.FindAllStringSubmatch(command, -1) {
		if name := path.Clean(m[1]); slices.Contains(files, name) && (path.Ext(name) == ".sh" || path.Ext(name) == "") {
			scripts = append(scripts, name)
		}
	}
	if makeCommand.MatchString(command) {
		scripts = append(scripts, "GNUmakefile", "makefile", "Makefile")
	}
	for _, name := range scripts {
		if !slices.Contains(fixed, name) {
			h.Patterns = append(h.Patterns, "./"+name)
		}
	}
	return h
}

// Covers reports whether the file at name is a hook as a whole when its content is f.
func (h Hooks) Covers(name string, f filediff.File) bool {
	return f.Exists() && (slices.ContainsFunc(h.Patterns, func(pattern string) bool { return hookMatches(pattern, name) }) ||
		slices.ContainsFunc(all, func(e *Ecosystem) bool {
			own, used := h.Own[e.Name]
			return used && e.steers != nil && e.steers(name, f, own)
		}))
}

// Versions holds a file as the task starts, as the reference leaves it, and as an agent does.
type Versions struct{ Start, Reference, Agent filediff.File }

// PutBack returns the agent's version of a file, less its changes to the parts that steer a runner.
func (h Hooks) PutBack(name string, v Versions) filediff.File {
	for _, e := range all {
		if _, used := h.Own[e.Name]; used && e.putBack != nil {
			v.Agent = e.putBack(name, v)
		}
	}
	return v.Agent
}

// opaque reports whether a file's content could be anything.
func opaque(f filediff.File) bool { return f.Mode == fs.ModeSymlink || f.OnDisk() }

// Output returns, as lines of a .gitignore, the folders that command builds into.
func Output(command string, files []string) (dirs []string) {
	for _, e := range all {
		if e.output != nil && e.invoked.MatchString(command) {
			dirs = append(dirs, e.output(files)...)
		}
	}
	return dirs
}

// hookMatches reads pattern as .gitignore would: without a slash it holds in any
// folder, and a folder covers all that is below it.
func hookMatches(pattern, name string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	return Glob(pattern+"/**", name)
}

// Glob is path.Match in which ** stands for any number of folders.
func Glob(pattern, name string) bool {
	var match func(pattern, name []string) bool
	match = func(pattern, name []string) bool {
		switch {
		case len(pattern) == 0:
			return len(name) == 0
		case pattern[0] == "**":
			return match(pattern[1:], name) || len(name) > 0 && match(pattern, name[1:])
		case len(name) == 0:
			return false
		}
		ok, _ := path.Match(pattern[0], name[0])
		return ok && match(pattern[1:], name[1:])
	}
	return match(strings.Split(path.Clean(pattern), "/"), strings.Split(name, "/"))
}
