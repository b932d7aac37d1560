package grading

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/arena/task"
)

// holders recognises the files that hold listed tests.
type holders struct {
	format task.Format
	// names holds what the IDs name: functions, classes, modules or docstrings.
	names map[string]bool
	files map[string]bool // the paths that IDs name outright
}

var (
	djangoID       = regexp.MustCompile(`^\w+ \(([\w.]+)\)$`)
	pythonTestFile = regexp.MustCompile(`(^|/)(test[^/]*|[^/]*_tests?|unittest_[^/]*)\.py$|(^|/)tests?/`)
	pythonTestFunc = regexp.MustCompile(`(?m)^def (test_\w*)`)
	jvmSource      = regexp.MustCompile(`\.(java|kt|groovy|scala)$`)
	jvmPackage     = regexp.MustCompile(`(?m)^\W*package\s+([\w.]+)`)
	jvmClass       = regexp.MustCompile(`(?m)(?:^|;)[ \t]*(?:(?:@?\w+)\s+)*(?:class|record|object)\s+(\w+)`)
)

func newHolders(format task.Format, ids []string) holders {
	h := holders{format, map[string]bool{}, map[string]bool{}}
	for _, id := range ids {
		switch format {
		case task.Go:
			name, _, _ := strings.Cut(id, "/")
			h.names[name] = true
		case task.JUnit:
			name, _, _ := strings.Cut(testlog.JUnitName(id), "(")
			h.addPrefixes(name)
		case task.Django:
			if m := djangoID.FindStringSubmatch(id); m != nil {
				h.addPrefixes(m[1])
			} else {
				h.names[id] = true
			}
		case task.SymPy:
			h.names[id] = true
		default:
			// A doctest lives in the very code that an agent is asked to change.
			file, rest, _ := strings.Cut(id, "::")
			if pythonTestFile.MatchString(file) || strings.HasPrefix(strings.ToLower(rest), "test") || rest != "" && path.Ext(file) != ".py" {
				h.files[file] = true
			}
		}
	}
	return h
}

// addPrefixes adds a.b.c, a.b and a.
func (h holders) addPrefixes(name string) {
	for name != "" {
		h.names[name] = true
		name = name[:max(strings.LastIndex(name, "."), 0)]
	}
}

// candidate reports whether a file of that name could hold a listed test.
func (h holders) candidate(name string) bool {
	switch h.format {
	case task.Go:
		return strings.HasSuffix(name, "_test.go") && goVisits(name)
	case task.JUnit:
		return jvmSource.MatchString(name) || strings.HasSuffix(name, ".py") && pythonTestFile.MatchString(name)
	case task.Django, task.SymPy:
		return strings.HasSuffix(name, ".py") && (strings.HasPrefix(path.Base(name), "test") || h.namesModule(name) && pythonTestFile.MatchString(name))
	}
	return h.files[name]
}

// holds reports whether the file at name holds a listed test when its content is f.
func (h holders) holds(name string, f filediff.File) bool {
	if !f.Exists() || !h.candidate(name) {
		return false
	}
	switch {
	case f.OnDisk(): // too large to look into
		return h.format != task.JUnit || strings.Contains(strings.ToLower(name), "test")
	case h.format == task.Go:
		_, funcs := goDeclarations(f.Data)
		return slices.ContainsFunc(funcs, func(fn string) bool { return h.names[fn] })
	case h.format == task.SymPy:
		return slices.ContainsFunc(pythonTestFunc.FindAllSubmatch(f.Data, -1), func(m [][]byte) bool { return h.names[string(m[1])] })
	case h.format == task.Django:
		return h.namesModule(name) || h.hasDocstring(string(f.Data))
	case h.format == task.JUnit && strings.HasSuffix(name, ".py"):
		return h.namesModule(name)
	case h.format == task.JUnit:
		pkg := ""
		if m := jvmPackage.FindSubmatch(f.Data); m != nil {
			pkg = string(m[1]) + "."
		}
		return slices.ContainsFunc(jvmClass.FindAllSubmatch(f.Data, -1), func(m [][]byte) bool {
			return h.names[pkg+string(m[1])] || h.names[string(m[1])]
		})
	}
	return true
}

// namesModule reports whether an ID names the Python module at name, seen from
// the checkout or from one of its top folders.
func (h holders) namesModule(name string) bool {
	module := strings.ReplaceAll(strings.TrimSuffix(name, ".py"), "/", ".")
	_, below, _ := strings.Cut(module, ".")
	return h.names[module] || h.names[below]
}

func (h holders) hasDocstring(source string) bool {
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		for _, quotes := range []string{`"""`, `'''`, `"`, `'`} {
			if text := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(line, quotes), quotes)); strings.Contains(text, " ") && h.names[text] {
				return true
			}
		}
	}
	return false
}
