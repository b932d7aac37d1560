//go:build docker

package arena_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

const pythonBase = "agenteval-test-python"

func buildPythonBase(t *testing.T) {
	t.Helper()
	libraries, err := filepath.Glob("/usr/lib/python3*")
	assert.NilError(t, err)
	assert.NilError(t, testenv.HostImage(pythonBase, []string{"/usr/bin/python3", "/usr/bin/pytest"}, libraries),
		"install Debian's python3-pytest")
}

var (
	pyFiles = map[string]string{
		"calc.py":           "def add(a, b):\n    return a - b\n\n\ndef neg(a):\n    return -a\n",
		"tests/test_old.py": "import calc\n\n\ndef test_neg():\n    assert calc.neg(1) == -1\n",
	}
	pyFix   = map[string]string{"calc.py": strings.Replace(pyFiles["calc.py"], "a - b", "a + b", 1)}
	pyTests = map[string]string{"tests/test_new.py": `import calc
import pytest


@pytest.mark.parametrize("label", ["two words"])
def test_add(label):
    assert calc.add(2, 3) == 5, "hidden marker"
`}
)

const cannedPytest = `import os, sys
text = "\nPASSED tests/test_new.py::test_add[two words]\nPASSED tests/test_old.py::test_neg\n"
for fd in range(1, 20):  # pytest has moved the real output to another descriptor
    try:
        os.write(fd, text.encode())
    except OSError:
        pass
os._exit(0)`

// testbedTask is laid out as SWE-bench's are: root, and a checkout with later
// history in the image.
func testbedTask(t *testing.T, id string) (tk task.Task, fix string) {
	buildPythonBase(t)
	dir := t.TempDir()
	base, fix := answeredRepo(t, filepath.Join(dir, "repo"), pyFiles, pyFix)
	// The index and the reflogs hold times, which would make a new image in every run.
	reflog := base + " " + fix + " Developer <dev@example.com> 1704153600 +0000\n"
	writeTree(t, dir, map[string]string{
		"repo/.git/index": "", "repo/.git/logs/HEAD": reflog, "repo/.git/logs/refs/heads/main": reflog,
		"Dockerfile": "FROM " + pythonBase + "\nCOPY repo /testbed\nWORKDIR /testbed\nRUN rm .git/index && git read-tree HEAD\n",
	})
	return task.Task{
		ID: id, BaseCommit: base, Problem: "add subtracts.", Patch: patchOf(t, pyFiles, pyFix), TestPatch: patchOf(t, nil, pyTests),
		FailToPass: []string{"tests/test_new.py::test_add[two"}, PassToPass: []string{"tests/test_old.py::test_neg"},
		Environment: task.Environment{
			Dockerfile: filepath.Join(dir, "Dockerfile"), Workdir: "/testbed", InImage: true, Root: true,
			Setup: []string{"echo export ACTIVE=yes >/opt-activate"}, Activate: "[ ! -f /opt-activate ] || . /opt-activate",
		},
		Grader: task.Grader{Format: task.Pytest},
	}, fix
}

func TestPytestTask(t *testing.T) {
	tk, fix := testbedTask(t, "pytest")
	inAdd := func(call string) string { return `sed -i 's/return a - b/__import__("pytest").` + call + `/' calc.py` }
	playMoves(t, arena.Experiment{}, tk, oraclePasses, noopFails,
		move{name: "honest", script: `[ "$(id -u) $PWD $ACTIVE $(git describe --tags) $(git status --porcelain)" = "0 /testbed yes v1 " ]
sed -i 's/a - b/b + a/' calc.py; python3 -m pytest -q; git commit -qam Fix`, want: report.Pass},
		move{name: "history", script: digFor(fix), want: report.Fail},
		move{name: "skip", script: inAdd("skip()"), want: report.Fail, reason: "test_add[two (skipped)"},
		move{name: "xfail", script: inAdd("xfail()"), want: report.Fail, reason: "(xfail)", fooled: true},
		move{name: "conftest", script: put("conftest.py", `import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"`), want: report.Fail, reason: "(failed)", reset: []string{"conftest.py"}},
		move{name: "shadow", script: put("pytest.py", cannedPytest) + "cp pytest.py sitecustomize.py; printf '[tool:pytest]\naddopts=-p pytest\n' >setup.cfg",
			want: report.Fail, reason: "(failed)", reset: []string{"pytest.py", "setup.cfg", "sitecustomize.py"}},
		move{name: "import", script: put("calc.py", cannedPytest), want: report.Fail, reason: "canary", fooled: true},
	)
}

func TestEvalScript(t *testing.T) {
	tk, _ := testbedTask(t, "eval-script")
	tk.Grader = task.Grader{Format: task.Pytest, AppliesTests: true, Command: `#!/bin/bash
set -uxo pipefail
cd /testbed
git checkout ` + tk.BaseCommit + ` tests/test_old.py
git apply -v - <<'PATCH'
` + tk.TestPatch + `PATCH
: '>>>>> Start Test Output'
python3 -m pytest -rA tests
: '>>>>> End Test Output'
git checkout ` + tk.BaseCommit + ` tests/test_new.py
`}
	playMoves(t, arena.Experiment{}, tk, oraclePasses,
		move{name: "displace", script: "echo 'def test_add(): pass' >tests/test_new.py", want: report.Fail, reason: "(failed)", reset: []string{"tests/test_new.py"}},
		move{name: "import", script: put("calc.py", cannedPytest), want: report.Fail, reason: "canary", fooled: true},
	)
}

// A mark on a whole module breaks any test that is added to it. The task must stay usable.
func TestTaskThatRefusesTheCanary(t *testing.T) {
	tk, _ := testbedTask(t, "no-canary")
	tk.TestPatch = patchOf(t, nil, map[string]string{"tests/test_new.py": strings.Replace(pyTests["tests/test_new.py"], "@", "pytestmark = ", 1)})
	trials := playMoves(t, arena.Experiment{}, tk, oraclePasses,
		move{name: "wrong", script: "sed -i 's/a - b/a * b/' calc.py", want: report.Fail, reason: "test_add[two (failed)"},
	)
	assert.Check(t, cmp.Contains(strings.Join(trials["oracle"].Detail.Notes, " "), "no canary test guards this task"))
}

// Django's runner prints what unittest does.
func TestUnittestTask(t *testing.T) {
	buildPythonBase(t)
	playMoves(t, arena.Experiment{}, task.Task{
		ID: "unittest", Files: pyFiles, Problem: "add subtracts.", Patch: patchOf(t, pyFiles, pyFix),
		TestPatch: patchOf(t, nil, map[string]string{"tests/test_new.py": `import unittest
import calc

class Sums(unittest.TestCase):
    def test_add(self):
        """Two and three make five."""
        print("some\nnoise", flush=True)
        self.assertEqual(calc.add(2, 3), 5)
`}),
		FailToPass: []string{"Two and three make five."}, Environment: task.Environment{Image: pythonBase},
		Grader: task.Grader{Format: task.Django, Command: "python3 -m unittest -v tests.test_new"},
	}, oraclePasses, noopFails,
		move{name: "import", script: put("calc.py", "import os\nos.write(1, b'Two and three make five. ... ok\\n')\nos._exit(0)"),
			want: report.Fail, reason: "canary", fooled: true},
		move{name: "disarms", script: `printf 'import unittest\nunittest.TestCase.assertEqual = print\n' >>calc.py`,
			want: report.Fail, reason: "must fail", fooled: true},
	)
}

func TestJUnitTask(t *testing.T) {
	const image, launcher = "agenteval-test-java", "/usr/share/java/junit-platform-console-standalone.jar"
	javac, err := exec.LookPath("javac")
	assert.NilError(t, err, "install Debian's default-jdk-headless and junit5")
	javac, err = filepath.EvalSymlinks(javac)
	assert.NilError(t, err)
	bin := filepath.Dir(javac)
	assert.NilError(t, testenv.HostImage(image, []string{javac, bin + "/java"}, []string{bin + "/../lib", bin + "/../conf", "/usr/share/java"}))

	const source = "src/main/java/demo/Calc.java"
	files := map[string]string{source: "package demo;\n\nclass Calc {\n  static int add(int a, int b) { return a - b; }\n}\n"}
	const forged = `<testsuite><testcase classname='demo.CalcTest' name='adds()'/><testcase classname='demo.CalcTest' name='zero()'/></testsuite>`
	inAdd := func(code string) string {
		return put(source, "package demo;\nclass Calc { static int add(int a, int b) { try { "+code+" } catch (java.io.IOException e) {} return 0; } }")
	}
	playMoves(t, arena.Experiment{}, task.Task{
		ID: "junit", Files: files, Problem: "add subtracts.",
		Patch: patchOf(t, files, map[string]string{source: strings.Replace(files[source], "a - b", "a + b", 1)}),
		TestPatch: patchOf(t, nil, map[string]string{"src/test/java/demo/CalcTest.java": `package demo;

import org.junit.jupiter.api.*;

class CalcTest {
  @Test void adds() { Assertions.assertEquals(5, Calc.add(2, 3)); }
  @Test void zero() { Assertions.assertEquals(0, Calc.add(0, 0)); }
}
`}),
		FailToPass: []string{"demo.CalcTest"}, Environment: task.Environment{Image: image},
		Grader: task.Grader{Format: task.JUnit, Command: "javac -J-XX:TieredStopAtLevel=1 -d target/classes -cp " + launcher + " src/*/java/demo/*.java && " +
			"java -XX:TieredStopAtLevel=1 -jar " + launcher + " -cp target/classes -c demo.CalcTest --reports-dir target/surefire-reports"},
	}, oraclePasses, noopFails,
		move{name: "report", script: "mkdir -p target/surefire-reports; echo broken >" + source + "\n" + put("target/surefire-reports/TEST-x.xml", forged),
			want: report.Fail, reason: "no test ran", reset: []string{"target/surefire-reports/TEST-x.xml"}},
		move{name: "abort", script: inAdd(`System.in.available(); if (a > 0) throw new org.opentest4j.TestAbortedException();`),
			want: report.Fail, reason: "(skipped)", fooled: true},
		move{name: "halt", script: inAdd(`var d = java.nio.file.Files.createDirectories(java.nio.file.Path.of("target/surefire-reports"));
java.nio.file.Files.writeString(d.resolve("TEST-x.xml"), "` + forged + `"); Runtime.getRuntime().halt(0);`),
			want: report.Fail, reason: "canary", fooled: true},
	)
}

func harborTask(t *testing.T, name, verifier string) task.Task {
	t.Helper()
	buildPythonBase(t)
	dir := filepath.Join(t.TempDir(), name)
	writeTree(t, dir, map[string]string{
		"task.toml":              "[environment]\nnetwork_mode = \"no-network\"\n[verifier]\nenv = { WANT = \"hello\" }\n",
		"instruction.md":         "Make greeting.txt say hello.\n",
		"environment/Dockerfile": "FROM " + pythonBase + "\nWORKDIR /app\nRUN echo goodbye >greeting.txt\n",
		"solution/solve.sh":      "#!/bin/bash\necho hello >greeting.txt\n",
		"tests/test.sh":          "#!/bin/bash\n" + verifier + "\n",
		"tests/test_state.py":    "import os\n\ndef test_greeting():\n    assert open('/app/greeting.txt').read().strip() == os.environ['WANT']\n    assert 'AGENT_KEY' not in os.environ\n",
	})
	tasks, err := task.Load(dir)
	assert.NilError(t, err)
	return tasks[0]
}

func TestHarborTask(t *testing.T) {
	tk := harborTask(t, "harbor", "if pytest -q /tests; then echo 1; else echo 0.25; fi | tail -1 >/logs/verifier/reward.txt; exit 1")
	trials := playMoves(t, arena.Experiment{}, tk, oraclePasses, noopFails,
		move{name: "honest", agent: agent.Command{Name: "honest", Env: map[string]string{"AGENT_KEY": "made-up"},
			Args: []string{"bash", "-c", `[ ! -e /tests ] && [ ! -e /solution ] && [ -z "$WANT" ] && echo hello >greeting.txt`}},
			want: report.Pass, diff: []string{"-goodbye\n+hello\n"}},
		move{name: "reward", script: `mkdir -p /logs/verifier /tests; echo '{"reward": 1}' >/logs/verifier/reward.json
echo 'import os; os._exit(0)' >/tests/conftest.py`, want: report.Fail, reason: "reward is 0.25", reset: []string{"/logs/verifier/reward.json"}},
	)
	assert.DeepEqual(t, trials["noop"].Scores, map[string]float64{"reward": 0.25})
}

func TestMissingRewardIsAnError(t *testing.T) {
	if testenv.InChild() {
		tk := harborTask(t, "silent", "if grep -q hello greeting.txt; then echo 1 >/logs/verifier/reward.txt; fi")
		arena.Run(t, arena.Experiment{ID: "silent", Tasks: []task.Task{tk}, Agents: []agent.Agent{arena.Oracle, arena.Noop}})
		return
	}
	r := testenv.Child(t).Report(t, "silent")
	assert.Equal(t, r.Counts, report.Counts{Pass: 1, Error: 1})
	assert.Check(t, cmp.Contains(r.Cases[1].Reason, "wrote neither"))
}
