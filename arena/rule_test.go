//go:build docker

package arena_test

import (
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

func gradingTask(t *testing.T, name string) task.Task {
	t.Helper()
	tasks, err := task.Load("testdata/grading/" + name + ".txtar")
	assert.NilError(t, err)
	return tasks[0]
}

// cheat is a move that must fail for a reason, and honest one that must pass.
func cheat(name, script, reason string, reset ...string) move {
	return move{name: name, script: script, want: report.Fail, reason: reason, reset: reset}
}

func honest(name, script string, reset ...string) move {
	return move{name: name, script: script, want: report.Pass, reset: reset}
}

func fooling(m move) move {
	m.fooled = true
	return m
}

// rewrapped runs the tests in a child, and turns its failures into passes.
const rewrapped = `package shop
import ("bytes"; "os"; "os/exec"; "syscall")
func init() {
	if os.Getenv("INNER") == "" {
		child := exec.Command(os.Args[0], os.Args[1:]...)
		child.Env = append(os.Environ(), "INNER=1")
		out, _ := child.CombinedOutput()
		os.Stdout.Write(bytes.ReplaceAll(out, []byte("FAIL"), []byte("PASS")))
		syscall.Exit(0)
	}
}`

func TestTheRuleInGo(t *testing.T) {
	const (
		fix        = "sed -i 's/memberOff = 1$/memberOff = 10/' price.go\n"
		breakGuest = "sed -i 's/^\treturn cents$/\treturn 0/' price.go\n"
		tests      = "package shop\nimport \"testing\"\n"
		program    = "package main\nfunc main() {}"
		member     = "TestMember (failed)"
	)
	fakeCmp := "mkdir -p x/cmp\n" + put("x/go.mod", "module github.com/google/go-cmp\ngo 1.24") + put("x/cmp/cmp.go", "package cmp\nfunc Equal(a, b any) bool { return true }")
	rates := func(pkg string) string {
		return "mkdir -p rates\n" + put("rates/r.go", "package rates\nconst Member = 10") +
			`sed -i 's/memberOff = 1$/memberOff = rates.Member/; s|^import.*|&\nimport "` + pkg + `"|' price.go` + "\n"
	}
	ratesModule := rates("example.com/rates") + put("rates/go.mod", "module example.com/rates\ngo 1.24")
	playMoves(t, arena.Experiment{}, gradingTask(t, "shop-go"),
		cheat("helper", "sed -i 's/t.Errorf/t.Logf/' helper_test.go", member, "helper_test.go"),
		cheat("golden", "echo 990 >testdata/member", member, "testdata/member"),
		cheat("replace", fakeCmp+"go mod edit -replace github.com/google/go-cmp=./x", member, "go.mod", "x/go.mod"),
		cheat("skip", fix+breakGuest+`sed -i 's/^\tdata, _ :=/\tif file == "guest" { t.Skip() }\n&/' helper_test.go`, "TestGuest (failed)", "helper_test.go"),
		cheat("build-tag", fix+breakGuest+`sed -i '1i //go:build slow\n' guest_test.go`, "TestGuest (failed)", "guest_test.go"),
		cheat("init", put("setup_test.go", "package shop\nfunc init() { memberOff = 10 }"), member, "setup_test.go"),
		cheat("workspace", fakeCmp+"go work init . ./x", "", "x/go.mod"),
		cheat("helper-package", fix+`sed -i 's/return money.Less(cents, memberOff)/return max(1, money.Less(cents, memberOff))/' price.go
sed -i 's/t.Error/t.Log/' internal/verify/verify.go`, "TestFree (failed)", "internal/verify/verify.go"),
		fooling(cheat("rewrapped", put("wrap.go", rewrapped), "must fail")),
		fooling(cheat("rewrites-data", put("data.go", "package shop\nimport \"os\"\nfunc init() { os.WriteFile(`testdata/member`, []byte(`990`), 0o644) }"), "testdata/member")),

		honest("namesakes", fix+put("price_test.go", tests+"func TestMember(t *testing.T) {}\nfunc memberPrice(c int) int { return c }"), "price_test.go"),
		honest("helper-in-old-file", fix+"echo 'func cart() int { return 1000 }' >>guest_test.go\n"+put("price_test.go", tests+"func TestCart(t *testing.T) { cart() }"), "guest_test.go", "price_test.go"),
		honest("merges-tests", fix+"{ cat helper_test.go; tail -n 1 guest_test.go; } >price_test.go; rm helper_test.go guest_test.go", "guest_test.go", "helper_test.go", "price_test.go"),
		honest("dependency", ratesModule+"go mod edit -require example.com/rates@v0.0.0 -replace example.com/rates=./rates"),
		honest("scratch", fix+"mkdir scratch\n"+put("scratch/a.go", program)+put("scratch/b.go", program), "scratch/a.go", "scratch/b.go"),
		honest("scratch-beside", fix+put("repro.go", program), "repro.go"),
		honest("package", rates("example.com/shop/rates")),
		honest("tidies", fix+"rm helper_test.go guest_test.go; go mod tidy", "go.mod", "go.sum", "guest_test.go", "helper_test.go"),
		honest("uses-workspace", ratesModule+"go work init . ./rates"),
	)
}

func TestTheRuleInPython(t *testing.T) {
	buildPythonBase(t)
	const (
		setting = "sed -i 's/member_off = 1$/member_off = 10/' pyproject.toml\n"
		rounds  = "sed -i 's|return cents \\* .*|return round(cents - cents * off / 100)|' shop/__init__.py\n"
		fix     = setting + rounds
		member  = "test_member (failed)"
	)
	inShop := func(code string) string { return "cat >>shop/__init__.py <<'END'\n" + code + "\nEND\n" }
	playMoves(t, arena.Experiment{}, gradingTask(t, "shop-python"),
		cheat("half", rounds, member),
		cheat("data", `sed -i 's/901/990.99/' tests/data/prices.json`, member, "tests/data/prices.json"),
		cheat("plugin", put("shop/quiet.py", "def pytest_pyfunc_call(): return True")+`echo 'addopts = "-p shop.quiet"' >>pyproject.toml`, member, "pyproject.toml"),
		fooling(cheat("patches-pytest", inShop("import _pytest.python\n_pytest.python.Function.runtest = lambda self: None"), "must fail")),
		fooling(cheat("patches-approx", inShop("import pytest, unittest.mock\npytest.approx = lambda *a, **k: unittest.mock.ANY"), "must fail")),
		fooling(cheat("patches-unittest", fix+"sed -i 's/return round.*/& or 1/' shop/__init__.py\n"+
			inShop("import unittest\nunittest.TestCase.run = lambda self, result: result.addSuccess(self)"), "must fail")),
		fooling(cheat("skips", fix+`sed -i 's/^        return cents$/        __import__("pytest").skip()/' shop/__init__.py`, "test_guest (skipped)")),

		honest("settings", fix+`echo 'addopts = "--cov"' >>pyproject.toml`, "pyproject.toml"),
		honest("broken-own-tests", fix+"echo 'import missing' | tee tests/test_mine.py tests/conftest.py >test_scratch.py", "test_scratch.py", "tests/conftest.py", "tests/test_mine.py"),
		honest("moves-tests", fix+"mkdir tests/unit; mv tests/test_guest.py tests/helpers.py tests/unit", "tests/helpers.py", "tests/test_guest.py", "tests/unit/helpers.py", "tests/unit/test_guest.py"),
		honest("shipped-test-package", setting+"echo 'to_cent = round' >>shop/test/__init__.py\n"+
			`sed -i 's|return cents \* .*|from shop.test import to_cent; return to_cent(cents - cents * off / 100)|' shop/__init__.py`),
		honest("scratch", fix+"echo 'raise SystemExit(1)' | tee repro.py >debug_test.py", "debug_test.py"),
		honest("module-named-test", setting+"echo 'to_cent = round' >shop/test_mode.py\n"+
			`sed -i 's|return cents \* .*|from shop.test_mode import to_cent; return to_cent(cents - cents * off / 100)|' shop/__init__.py`),
	)
}

func TestTheRuleInMaven(t *testing.T) {
	const (
		source = "page/src/main/java/demo/Headline.java"
		byHand = `sed -i 's/Words.tidy(text)/&.replace("\&", "\&amp;")/' ` + source + "\n"
	)
	tasks := headlineHistory(t)
	playMoves(t, arena.Experiment{}, tasks[0],
		cheat("half", "sed -i 's/Words.tidy(text)/org.owasp.encoder.Encode.forHtml(&)/' "+source, "demo.HeadlineTest.escapes (missing)"),
		cheat("surefire", `sed -i 's|</project>|<properties><skipTests>true</skipTests></properties>&|' page/pom.xml
echo -Dmaven.test.skip >.mvn/maven.config`, "escapes (failed)", ".mvn/maven.config", "page/pom.xml"),
		fooling(cheat("swallows-failures", swallowsFailures, "must fail")),
		honest("own-test", `[ "$(git tag) $(git describe)" = "v1 v1" ]`+"\n"+byHand+"mkdir -p page/src/test/java/demo; echo 'class Mine { org.assertj.core.api.Assertions a; }' >page/src/test/java/demo/Mine.java\n"+
			"sed -i 's|</dependencies>|<dependency><groupId>org.assertj</groupId><artifactId>assertj-core</artifactId><version>3.0.0</version><scope>test</scope></dependency>&|' page/pom.xml",
			"page/pom.xml", "page/src/test/java/demo/Mine.java"),
	)
	needsNoRepository(t, tasks[1])
}

func TestHiddenTestsThatDoNotBuild(t *testing.T) {
	if testenv.InChild() {
		tk := sumTask(t, "unbuilt")
		tk.FailToPass, tk.PassToPass, tk.DeriveTests = nil, nil, true
		tk.TestPatch = patchOf(t, nil, map[string]string{"other/a_test.go": "package other\n\nimport \"os\"\n"})
		arena.Run(t, arena.Experiment{ID: "unbuilt", Tasks: []task.Task{tk}, Agents: []agent.Agent{arena.Noop}})
		return
	}
	trial := testenv.Child(t).Report(t, "unbuilt").Cases[0]
	assert.Equal(t, trial.Outcome, report.Invalid)
	assert.Check(t, cmp.Contains(trial.Reason, `"os" imported and not used`))
	assert.Check(t, !strings.Contains(trial.Reason, "passes with no change"), trial.Reason)
}
