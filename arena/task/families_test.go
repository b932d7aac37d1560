package task

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

func TestListsAsPythonPrintsThem(t *testing.T) {
	for text, want := range map[string][]string{
		`['TestA', 'TestB/x']`:           {"TestA", "TestB/x"},
		`["it's", 'a, "b"', 'c\'d"']`:    {"it's", `a, "b"`, `c'd"`},
		"['a[1]' 'b'\n 'c']":             {"a[1]", "b", "c"},
		`('a',)`:                         {"a"},
		`{u'a\\b', '\xe9\u00e9é\n', ''}`: {`a\b`, "ééé\n", ""},
		`t.py::a[1, 2]`:                  {"t.py::a[1, 2]"},
		`[100%]`:                         {"[100%]"},
	} {
		assert.Check(t, is.DeepEqual(loadInstance(t, "x", fields{"FAIL_TO_PASS": text}).FailToPass, want))
	}
	for _, text := range []string{`['a', 'b`, `['a' ... 'z']`, `["a", "b"`, `[a, b]`, `['a'] 'b'`, `['a', 3]`} {
		_, err := Load(writeFile(t, "d.json", instance("x", fields{"PASS_TO_PASS": text})))
		assert.Check(t, is.ErrorContains(err, "PASS_TO_PASS must be a list of strings"), text)
	}
}

func TestRelativesOfSWEBench(t *testing.T) {
	const config = `{"test_cmd": "pytest -rA", "log_parser": "parse_log_pytest"}`
	for _, image := range []string{"docker_image", "image_name"} {
		got := loadInstance(t, "x", fields{"repo": "sympy/sympy", image: "own:1", "install_config": config,
			"test_patch": touch("t/test_a.py"), "requirements": "mpmath==1.3"})
		assert.Equal(t, got.Environment.Image, "own:1")
		assert.DeepEqual(t, got.Grader, Grader{Format: Pytest, Command: "pytest -rA t/test_a.py", HarnessParser: "pytest"})
		assert.Assert(t, got.Unusable == "" && !strings.Contains(got.Problem, "mpmath"))
	}
	got := loadInstance(t, "x", fields{"image_name": "own:1", "language": "go", "interface": "func A()",
		"install_config": fields{"test_cmd": []string{"go generate", "go test -v ./..."}, "log_parser": "parse_log_gotest"}})
	assert.DeepEqual(t, got.Environment, Environment{Image: "own:1", Workdir: "/project", InImage: true, Root: true})
	assert.DeepEqual(t, got.Grader, Grader{Format: Go, Command: "go generate\ngo test -v ./...", HarnessParser: "gotest"})
	got = loadInstance(t, "x", fields{"requirements": "Must add.", "interface": "func A()"})
	assert.Equal(t, got.Problem, "Fix it.\r\nCafé\n\nRequirements:\nMust add.\n\nInterface:\nfunc A()")

	_, err := Load(writeFile(t, "d.json", `{"instance_id": "multi", "fix_patch": "x", "f2p_tests": {}}`))
	assert.ErrorContains(t, err, "task multi: fix_patch and f2p_tests")
}

func TestRecordThatCouldNotBeGradedIsUnusable(t *testing.T) {
	for want, changes := range map[string]fields{
		`dockerhub_tag "a.b-1"`:      {"dockerhub_tag": "a.b-1", "repo": "django/django"},
		"built from install_config":  {"install_config": fields{"test_cmd": "pytest"}},
		"not one of SWE-bench's own": {"repo": "pylint-dev/pylint", "created_at": "2025-02-01T00:00:00Z"},
		"names no image":             {"test_cmds": []string{"pytest -rA"}, "log_parser": "pytest"},
		"SWE-smith":                  {"image_name": "own:1", "base_commit": nil, "test_patch": nil},
		`"parse_log_cobol"`:          {"image": "own:1", "eval_script": "make", "log_parser": "parse_log_cobol"},
		"no default command":         {"image": "own:1", "log_parser": "parse_log_django"},
		"it has no patch":            {"patch": ""},
	} {
		got := loadInstance(t, "x", changes)
		assert.Check(t, is.Contains(got.Unusable, want))
		assert.Check(t, !strings.HasPrefix(got.Environment.Image, "swebench/"), "an image was invented")
	}
}

func TestNetworkOnlyWhereARecordNeedsIt(t *testing.T) {
	const requires = "--- a/setup.cfg\n+++ b/setup.cfg\n@@ -1,2 +1,3 @@\n install_requires =\n     a\n+    appdirs>=1.4\n"
	script := func(line string) fields {
		return fields{"image": "own:1", "eval_script": "cd /testbed\n" + line + "\n"}
	}
	for i, tc := range []struct {
		fields
		want bool
	}{
		{fields{"repo": "psf/requests"}, true},
		{fields{"repo": "pylint-dev/pylint"}, false},
		{fields{"repo": "pylint-dev/pylint", "patch": requires}, true},
		{fields{"repo": "sphinx-doc/sphinx", "PASS_TO_PASS": "tests/test_build_linkcheck.py::test_defaults"}, true},
		{fields{"repo": "sphinx-doc/sphinx", "PASS_TO_PASS": "tests/test_build_linkcheck.py::test_invalid_ssl"}, false},
		{script("python -m pip install -q 'pytest<7.2'"), true},
		{script("npm install"), true},
		{script("python -m pip install -v --no-build-isolation -e .[test] --verbose"), false},
		{script("git apply - <<'EOF_1'\nnpm install\nEOF_1"), false},
	} {
		got := loadInstance(t, "x", tc.fields)
		assert.Check(t, is.Equal(got.Environment.Network || got.Grader.Network, tc.want), "case %d", i)
		assert.Check(t, tc.fields["patch"] == nil || strings.Contains(got.Grader.Command, "pip install --quiet -e ."))
	}
}

func TestCompiledCodeIsBuiltAgainWhenItChanges(t *testing.T) {
	for _, changes := range []fields{
		{"repo": "astropy/astropy", "version": "5.1"},
		{"repo": "matplotlib/matplotlib", "eval_script": "source /opt/miniconda3/bin/activate\npytest"},
	} {
		command := loadInstance(t, "x", changes).Grader.Command
		for file, want := range map[string]bool{"lib/a.py": false, "src/a.c": true, "src/new/b.h": true, "lib/c.pyx": true} {
			dir := writeTree(t, newRepo(t, tree{"src/a.c": "", "lib/a.py": ""}), tree{file: "changed"})
			cmd := exec.CommandContext(t.Context(), "bash", "-c", `python() { echo "$*"; }; pytest() { :; }; source() { :; }; `+command)
			cmd.Dir = dir
			out, err := cmd.CombinedOutput()
			assert.NilError(t, err, string(out))
			assert.Check(t, is.Equal(strings.Contains(string(out), "pip install"), want), file)
		}
	}
}

func TestDownloadedRecordNamesNoFolderOfOurs(t *testing.T) {
	t.Setenv("EVALKIT_CACHE", t.TempDir())
	private := writeTree(t, t.TempDir(), tree{"near/by/f": ""})
	t.Chdir(private)
	body := instance("good", nil)
	for i, repo := range []string{private, ".", "..", "near/by", "FILE://" + filepath.ToSlash(private), "file:///a%zz/.."} {
		body += "\n" + instance(fmt.Sprint("bad", i), fields{"repo": repo})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
	defer server.Close()
	tasks, err := Load(fmt.Sprintf("%s/d.jsonl#sha256=%x", server.URL, sha256.Sum256([]byte(body))))
	assert.Equal(t, ids(tasks), "good")
	assert.Equal(t, strings.Count(err.Error(), "a downloaded record may not name"), 6)
}
