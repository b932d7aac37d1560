package ecosystem

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/internal/plain"
)

func init() {
	register(Ecosystem{
		Name: "python", rank: 40, invoked: regexp.MustCompile(`\b(pytest|unittest|tox)\b`),
		manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements.txt"},
		Implied: func(_ func(string) bool, ids []string) bool {
			return slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(id, ".py::") })
		},
		Formats: []testlog.Format{testlog.Pytest, testlog.Django, testlog.SymPy},
		Command: pytestCommand,
		settings: []string{
			"conftest.py", "conftest.pyc", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py",
			"sitecustomize", "sitecustomize.*", "usercustomize", "usercustomize.*", "*.pth",
			"**/*.dist-info/entry_points.txt", "**/*.egg-info/entry_points.txt",
			"runtests.py", "bin/test", "tests/test_sqlite.py",
		},
		steers: shadowsRunner, own: ownRunner, putBack: putBackPytest,
		caches: []string{"__pycache__", ".pytest_cache"}, // a compiled file could stand in for a test
		language: &language{
			source:  regexp.MustCompile(`\.py$`),
			test:    regexp.MustCompile(`(^|/)(test_[^/]*|conftest|tests)\.py$|_test\.py$`),
			mayHold: mayHoldPython, holds: holdsPython, plant: plantPython,
		},
	})
}

func pytestCommand(ids []string) string {
	files := map[string]bool{}
	for _, id := range ids {
		if file, _, ok := strings.Cut(id, "::"); ok {
			files[" "+plain.ShellWord("./"+file)] = true
		}
	}
	// The first form is for an image that has pytest but not its launcher.
	return `run=(python3 -m pytest)
if command -v pytest >/dev/null; then run=(pytest); fi
PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}" "${run[@]}" -rA --continue-on-collection-errors` + strings.Join(slices.Sorted(maps.Keys(files)), "")
}

// A module of one of these names, near the top of the checkout, is imported in place of the runner's.
var pythonRunner = regexp.MustCompile(`^((?:src/|tests?/|bin/)?(?:_?pytest|pluggy|py|iniconfig|unittest|tox))(?:/|\.[\w.-]*(?:py|pyc|so)$)`)

func shadowsRunner(name string, f filediff.File, own []string) bool {
	m := pythonRunner.FindStringSubmatch(name)
	if m == nil && opaque(f) { // a link to a folder
		m = pythonRunner.FindStringSubmatch(name + "/")
	}
	return m != nil && !slices.Contains(own, m[1])
}

// ownRunner lists the runner's modules that are the project's own code, as in pytest's repository.
func ownRunner(files []string) (own []string) {
	for _, name := range files {
		if m := pythonRunner.FindStringSubmatch(name); m != nil && !slices.Contains(own, m[1]) {
			own = append(own, m[1])
		}
	}
	return own
}

// putBackPytest puts back all of a project's settings if they say anything to pytest.
func putBackPytest(name string, v Versions) filediff.File {
	steers := func(f filediff.File) bool {
		// A TOML key can spell pytest with escapes.
		return opaque(f) || bytes.Contains(f.Data, []byte("pytest")) || bytes.Contains(bytes.ToLower(f.Data), []byte(`\u00`))
	}
	switch base := path.Base(name); {
	case base != "pyproject.toml" && base != "setup.cfg":
	case steers(v.Start) || steers(v.Reference):
		return v.Reference
	case steers(v.Agent):
		return v.Start
	}
	return v.Agent
}

func mayHoldPython(listed testlog.Listed, name string) bool {
	return namesModule(listed, name) || len(listed.Funcs)+len(listed.Titles) > 0 && strings.HasPrefix(path.Base(name), "test")
}

var pythonTestFunc = regexp.MustCompile(`(?m)^def (test_\w*)`)

func holdsPython(listed testlog.Listed, name string, f filediff.File) bool {
	return f.OnDisk() || namesModule(listed, name) || len(listed.Titles) > 0 && hasDocstring(listed, string(f.Data)) ||
		slices.ContainsFunc(pythonTestFunc.FindAllSubmatch(f.Data, -1), func(m [][]byte) bool { return listed.Funcs[string(m[1])] })
}

// namesModule reports whether an ID names the module of tests at name, seen from
// the checkout or from one of its top folders.
func namesModule(listed testlog.Listed, name string) bool {
	module := strings.ReplaceAll(strings.TrimSuffix(name, ".py"), "/", ".")
	_, below, _ := strings.Cut(module, ".")
	return (listed.Scopes[module] || listed.Scopes[below]) && testlog.PythonTestFile.MatchString(name)
}

func hasDocstring(listed testlog.Listed, source string) bool {
	for line := range strings.Lines(source) {
		line = strings.TrimSpace(line)
		for _, quotes := range []string{`"""`, `'''`, `"`, `'`} {
			if text := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(line, quotes), quotes)); strings.Contains(text, " ") && listed.Titles[text] {
				return true
			}
		}
	}
	return false
}

func plantPython(c *Canaries, sites filediff.Set) {
	if !c.runner.Known() { // who knows what it takes for a test
		return
	}
	canary := "\n\ndef test_%s():\n    pass\n"
	if c.runner.Classes { // the canary must come last
		canary = "\n\nclass zTest%[1]s(__import__(\"unittest\").TestCase):\n    def test_%[1]s(self):\n        pass\n"
	}
	for site, f := range sites {
		c.Files[site] = filediff.NewFile(fmt.Appendf(bytes.Clone(f.Data), canary, c.word(site)), f.Mode)
	}
}
