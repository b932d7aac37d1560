package grading

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
)

func text(s string) filediff.File { return filediff.NewFile([]byte(s), 0o644) }
func link(s string) filediff.File { return filediff.NewFile([]byte(s), fs.ModeSymlink) }

func TestCheck(t *testing.T) {
	sound := task.Task{ID: "t", Repo: "r", Patch: "p", FailToPass: []string{"TestA"}}
	assert.NilError(t, Check(sound))
	for want, spoil := range map[string]func(*task.Task){
		"gpus is not supported":              func(t *task.Task) { t.Unusable = "gpus is not supported" },
		"TestPatch is damaged: a.go, hunk 1": func(t *task.Task) { t.TestPatch = "+++ b/a.go\n@@ -0,0 +1,2 @@\n+x\n" },
		"lists no tests":                     func(t *task.Task) { t.FailToPass = nil },
		"no repository":                      func(t *task.Task) { t.Repo = "" },
		"no reference fix":                   func(t *task.Task) { t.Patch = "\n" },
		"both Repo and Files":                func(t *task.Task) { t.Files = map[string]string{"a": ""} },
		"not a clean":                        func(t *task.Task) { t.Repo, t.Files = "", map[string]string{"../a": ""} },
		"names no image":                     func(t *task.Task) { t.Environment.InImage = true },
		"set Grader.Parse":                   func(t *task.Task) { t.Grader.Format = "jest" },
		"no default command":                 func(t *task.Task) { t.BuildSystem = "gradle" },
		"needs a test.sh":                    func(t *task.Task) { t.Grader.Tests = "nowhere" },
		"not a pattern":                      func(t *task.Task) { t.Grader.Hooks = []string{"["} },
	} {
		spoilt := sound
		spoil(&spoilt)
		err := Check(spoilt)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, evalkit.OutcomeOf(err), report.Invalid)
	}
}

func TestHooks(t *testing.T) {
	files := listing{"src/_pytest/main.py": "1", "ci/test.sh": "1", "tool.sh": "1"}
	fix := filediff.Set{"tool.sh": text("")}
	for _, tc := range []struct {
		grader        task.Grader
		hooks, others filediff.Set
	}{
		{task.Grader{Format: task.Go, Hooks: []string{"testdata/golden/", "*.snap"}},
			filediff.Set{"a/x_test.go": text("package a\nfunc /* hi */ TestMain\n(m *M) {"), "y_test.go": link("z"), "go.work": text(""),
				"testdata/golden/a/b": text(""), "a/b.snap": text("")},
			filediff.Set{"a/x_test.go": text("package a\n// func TestMain(m)"), "go.mod": text(""), "conftest.py": text(""), "a/testdata/golden/b": text("")}},
		{task.Grader{Format: task.Pytest},
			filediff.Set{"a/b/conftest.py": text(""), "pytest.py": text(""), "pytest.pyc": text(""), "pluggy/__init__.py": text(""), "_pytest": link("x"),
				"sitecustomize/__init__.py": text(""), "x.pth": text(""), "a/setup.cfg": text("[tool:pytest]"), "x.dist-info/entry_points.txt": text("")},
			filediff.Set{"src/_pytest/main.py": text(""), "src/_pytest/new.py": text(""), "setup.cfg": text("[metadata]"), "lib/pytest.py": text(""), "pyx.py": text("")}},
		{task.Grader{Format: task.JUnit},
			filediff.Set{"mvnw": text(""), ".mvn/maven.config": text(""), "core/pom.xml": text(""), "build.gradle.kts": text(""),
				"src/main/resources/META-INF/services/org.junit.jupiter.api.extension.Extension": text("")},
			filediff.Set{"src/main/resources/META-INF/services/java.sql.Driver": text(""), "src/main/java/A.java": text("")}},
		{task.Grader{Command: "make all && bash ci/test.sh ./tool.sh"},
			filediff.Set{"Makefile": text(""), "ci/test.sh": text("")},
			filediff.Set{"tool.sh": text(""), "docs/Makefile": text("")}},
	} {
		h := newHooks(tc.grader, tc.grader.Format, files, fix)
		for name, f := range tc.hooks {
			assert.Check(t, h.covers(name, f), name)
		}
		for name, f := range tc.others {
			assert.Check(t, !h.covers(name, f), name)
		}
	}
}

func TestHolders(t *testing.T) {
	for _, tc := range []struct {
		format          task.Format
		ids             []string
		holders, others map[string]string
	}{
		{task.Go, []string{"TestA/sub"},
			map[string]string{"p/a_test.go": "package p\nfunc TestA(t *T) {}"},
			map[string]string{"b_test.go": "package p\nfunc TestAB(t *T) {}", "testdata/a_test.go": "package p\nfunc TestA() {}"}},
		{task.Pytest, []string{"tests/a.py::test_x[a::b]", "lib/m.py::lib.m.f"},
			map[string]string{"tests/a.py": ""}, map[string]string{"lib/m.py": "", "tests/b.py": ""}},
		{task.Django, []string{"test_x (auth_tests.test_a.T)", "Saving works."},
			map[string]string{"tests/auth_tests/test_a.py": "", "tests/b/tests.py": `    """Saving works."""`},
			map[string]string{"tests/auth_tests/test_b.py": "", "django/db.py": `"""Saving works."""`}},
		{task.SymPy, []string{"test_x"},
			map[string]string{"s/tests/test_a.py": "def test_x():"}, map[string]string{"s/tests/test_b.py": "def test_xy():", "s/a.py": "def test_x():"}},
		{task.JUnit, []string{"core:a.b.ATest$In#x"},
			map[string]string{"t/ATest.java": "package a.b;\npublic final class ATest {", "m/Other.java": "package a.b; class ATest {"},
			map[string]string{"m/A.java": "package a.b;\n// see class ATest\nclass A {", "c/ATest.java": "package c;\nclass ATest {"}},
	} {
		h := newHolders(tc.format, tc.ids)
		for name, content := range tc.holders {
			assert.Check(t, h.holds(name, text(content)), name)
		}
		for name, content := range tc.others {
			assert.Check(t, !h.holds(name, text(content)), name)
		}
	}
}

func TestProtect(t *testing.T) {
	listed := text("package p\nfunc TestOld(t *T) {}")
	p := &plan{
		Hooks: hooks{Go: true, Patterns: goHooks}, Reports: []string{"out/*.xml"},
		Pinned: filediff.Set{"a/new_test.go": text("hidden"), "gone_test.go": {}, "go.work": text("reference"), "data": text("hidden")},
	}
	old := filediff.Set{"b/old_test.go": listed, "b/code.go": text("old"), "gone_test.go": text("old")}
	graded, reset := p.protect(newHolders(task.Go, []string{"TestOld"}), old, filediff.Set{
		"a": link("/tmp"), "b": link("/tmp"), "b/old_test.go": {}, "b/code.go": {}, "data/x": text("x"), "gone_test.go": text("kept"),
		"go.work": text("reference"), "copy_test.go": listed, "out/forged.xml": text("x"), "mine_test.go": text("package p"),
	})
	assert.DeepEqual(t, reset, []string{"a", "b", "b/old_test.go", "copy_test.go", "data/x", "gone_test.go", "out/forged.xml"})
	assert.DeepEqual(t, graded, p.Pinned.With(filediff.Set{"b/code.go": {}, "mine_test.go": text("package p")}))
}

func TestGoCanaries(t *testing.T) {
	const source = "//go:build linux\npackage a_test\nfunc TestA(x *T) { // why\n}\nfunc TestB(_ *T) {}\nfunc TestUnlisted(t *T) {}\n"
	sites := filediff.Set{"a/x_test.go": text(source), "a/y_test.go": text(source), "z_test.go": text(source)}
	files, words := plantCanaries(newHolders(task.Go, []string{"TestA/sub", "TestB"}), "go test", sites)
	places := slices.Sorted(maps.Keys(words))
	assert.DeepEqual(t, places, []string{"a/x_test.go", "a/x_test.go::TestA", "a/y_test.go::TestA", "z_test.go", "z_test.go::TestA"})
	assert.DeepEqual(t, canarySites(places), sites.Paths())
	assert.Equal(t, len(files), 5)
	for name, f := range files {
		parsed, err := parser.ParseFile(token.NewFileSet(), name, f.Data, 0)
		assert.NilError(t, err)
		assert.Equal(t, parsed.Name.Name, "a_test")
	}
	assert.Equal(t, strings.Count(string(files["z_test.go"].Data), "\n"), strings.Count(source, "\n"), "a line moved")

	log := "canary " + words["z_test.go::TestA"] + "\n--- PASS: TestA (0s)\n--- PASS: TestQueueingWithLongName" + words["a/x_test.go"] +
		" (0s)\n--- SKIP: TestA" + words["z_test.go"] + " (0s)\n"
	results := testlog.Parse(task.Go, log)
	assert.DeepEqual(t, takeCanaries(results, []byte(log), words), []string{"a/x_test.go", "z_test.go::TestA"})
	assert.DeepEqual(t, results.Status, map[string]task.Status{"TestA": task.Passed})
}

func TestEvalScriptLogs(t *testing.T) {
	const start, end = testlog.StartMarker + "\n", ">>>>> End Test Output\n"
	e := &Env{Task: task.Task{Grader: task.Grader{Command: ": '" + testlog.StartMarker + "'"}}}
	rules := testlog.Rules{FailToPass: []string{"t.py::a"}, Reference: testlog.NewResults(task.Pytest)}
	for _, tc := range []struct {
		out    output
		reason string
	}{
		{output{Log: []byte(start + "PASSED t.py::a\n" + end + "FAILED t.py::a\n"), Code: 1}, ""},
		{output{Log: []byte("PASSED t.py::a\n" + start + end)}, ""},
		{output{Log: []byte(start + "PASSED t.py::a\n")}, "markers"},
		{output{Log: []byte(start + "PASSED t.py::a\n" + end + ">>>>> Test Exit Code: 2\n")}, "exited with code 2"},
		{output{Log: []byte(start + "PASSED t.py::a\n" + end), TimedOut: true}, "did not end"},
	} {
		v := judge(rules, e.parse(&plan{Format: task.Pytest}, &run{Output: tc.out}), nil)
		assert.Equal(t, v.Resolved, tc.reason == "", "%s", tc.out.Log)
		assert.Assert(t, strings.Contains(v.Reason, tc.reason), v.Reason)
	}
}
