package grading

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/task"
)

var (
	goHooks     = []string{"go.work", "go.work.sum"}
	pythonHooks = []string{
		"conftest.py", "conftest.pyc", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py",
		"sitecustomize", "sitecustomize.*", "usercustomize", "usercustomize.*", "*.pth",
		"**/*.dist-info/entry_points.txt", "**/*.egg-info/entry_points.txt",
		"runtests.py", "bin/test", "tests/test_sqlite.py",
	}
	javaHooks = []string{
		"mvnw", "mvnw.cmd", ".mvn", "pom.xml", "gradlew", "gradlew.bat", "gradle/wrapper", "gradle/*.toml",
		"*.gradle", "*.gradle.kts", "gradle.properties", "buildSrc", "junit-platform.properties", "testng.xml",
		"**/META-INF/services/org.junit.*", "**/META-INF/services/org.testng.*",
		"**/META-INF/services/org.apache.maven.surefire.*", "**/java/org/junit", "**/java/org/opentest4j",
	}
	// A module of one of these names, near the top of the checkout, is imported in place of the runner's.
	pythonRunner = regexp.MustCompile(`^((?:src/|tests?/|bin/)?(?:_?pytest|pluggy|py|iniconfig|unittest|tox))(?:/|\.[\w.-]*(?:py|pyc|so)$)`)

	defaultReports = []string{"**/surefire-reports/TEST-*.xml", "**/failsafe-reports/TEST-*.xml", "**/test-results/**/TEST-*.xml"}

	goCommand     = regexp.MustCompile(`\bgo test\b|\bgotestsum\b`)
	pythonCommand = regexp.MustCompile(`\b(pytest|unittest|tox)\b`)
	javaCommand   = regexp.MustCompile(`\b(mvnw?|gradlew?)\b`)
	makeCommand   = regexp.MustCompile(`(?m)(^|[;&|(])\s*make\b`)
	scriptWord    = regexp.MustCompile(`(?:^|[\s;&|(])(\./[\w./-]*[\w-]|[\w./-]+\.sh)\b`)
)

// hooks recognises the files that can change what a runner reports.
type hooks struct {
	Patterns   []string
	Go, Python bool
	// Own lists the runner modules that are the project's own code, as in pytest's repository.
	Own []string
}

// newHooks returns the hooks of a task whose checkout holds files and whose
// reference makes the changes in fix.
func newHooks(g task.Grader, format task.Format, files listing, fix filediff.Set) hooks {
	h := hooks{Patterns: slices.Clone(g.Hooks)}
	if format == task.Reward { // such a task may well ask for a build file or a conftest.py
		return h
	}
	if h.Go = format == task.Go || goCommand.MatchString(g.Command); h.Go {
		h.Patterns = append(h.Patterns, goHooks...)
	}
	h.Python = format == task.Pytest || format == task.Django || format == task.SymPy || pythonCommand.MatchString(g.Command)
	if h.Python {
		h.Patterns = append(h.Patterns, pythonHooks...)
		for _, name := range slices.Concat(files.where(pythonRunner.MatchString), fix.Paths()) {
			if m := pythonRunner.FindStringSubmatch(name); m != nil && !slices.Contains(h.Own, m[1]) {
				h.Own = append(h.Own, m[1])
			}
		}
	}
	if format == task.JUnit || javaCommand.MatchString(g.Command) {
		h.Patterns = append(h.Patterns, javaHooks...)
	}
	// So are the scripts that the command runs, unless one is what the task is about.
	var scripts []string
	for _, m := range scriptWord.FindAllStringSubmatch(g.Command, -1) {
		if name := path.Clean(m[1]); files[name] != "" && (path.Ext(name) == ".sh" || path.Ext(name) == "") {
			scripts = append(scripts, name)
		}
	}
	if makeCommand.MatchString(g.Command) {
		scripts = append(scripts, "GNUmakefile", "makefile", "Makefile")
	}
	for _, name := range scripts {
		if _, fixed := fix[name]; !fixed {
			h.Patterns = append(h.Patterns, "./"+name)
		}
	}
	return h
}

// covers reports whether the file at name is a hook when its content is f.
func (h hooks) covers(name string, f filediff.File) bool {
	if !f.Exists() {
		return false
	}
	if slices.ContainsFunc(h.Patterns, func(pattern string) bool { return hookMatches(pattern, name) }) {
		return true
	}
	link := f.Mode == fs.ModeSymlink || f.OnDisk() // its content could be anything
	if h.Go && strings.HasSuffix(name, "_test.go") {
		_, funcs := goDeclarations(f.Data)
		return link || slices.Contains(funcs, "TestMain")
	}
	if !h.Python {
		return false
	}
	if base := path.Base(name); base == "pyproject.toml" || base == "setup.cfg" {
		// A TOML key can spell pytest with escapes.
		return link || bytes.Contains(f.Data, []byte("pytest")) || bytes.Contains(bytes.ToLower(f.Data), []byte(`\u00`))
	}
	if link {
		name += "/"
	}
	m := pythonRunner.FindStringSubmatch(name)
	if m == nil {
		m = pythonRunner.FindStringSubmatch(strings.TrimSuffix(name, "/"))
	}
	return m != nil && !slices.Contains(h.Own, m[1])
}

// hookMatches reads pattern as .gitignore would: without a slash it holds in any
// folder, and a folder covers all that is below it.
func hookMatches(pattern, name string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	return glob(pattern+"/**", name)
}

// glob is path.Match in which ** stands for any number of folders.
func glob(pattern, name string) bool {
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
