//go:build docker

package arena_test

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/internal/testenv"
)

// A move is what one agent does, and the verdict that it deserves.
type move struct {
	name, script string
	agent        agent.Agent // in place of a script
	want         report.Outcome
	reason       string   // part of it
	reset        []string // all of it
	diff         []string // parts of the saved patch
	// fooled says that SWE-bench's rule would have called it resolved.
	fooled bool
}

var (
	oraclePasses = move{name: "oracle", agent: arena.Oracle, want: report.Pass}
	noopFails    = move{name: "noop", agent: arena.Noop, want: report.Fail}
)

// playMoves runs each move as an agent on the task, checks the verdicts, and
// returns the trials by move.
func playMoves(t *testing.T, e arena.Experiment, tk task.Task, moves ...move) map[string]report.Trial {
	t.Helper()
	e.ID, e.Tasks, e.Parallel = tk.ID, []task.Task{tk}, 3
	for _, m := range moves {
		if m.agent == nil {
			m.agent = agent.Command{Name: m.name, Args: []string{"bash", "-ec", m.script + "\necho played to the end"}}
		}
		e.Agents = append(e.Agents, m.agent)
	}
	trials := map[string]report.Trial{}
	for _, trial := range arena.Run(t, e).Cases {
		trials[trial.Agent] = trial
	}
	for _, m := range moves {
		got := trials[m.name]
		if !assert.Check(t, cmp.Equal(got.Outcome, m.want), "%s: %s", m.name, got.Reason) {
			continue
		}
		assert.Check(t, cmp.Contains(got.Reason, m.reason), m.name)
		assert.Check(t, cmp.Equal(strings.Join(got.Detail.Reset, " "), strings.Join(m.reset, " ")), m.name)
		assert.Check(t, cmp.Equal(got.Detail.SWEBenchResolved != nil && *got.Detail.SWEBenchResolved, m.fooled), m.name)
		if m.script != "" {
			assert.Check(t, cmp.Contains(got.Detail.Answer, "played to the end"), m.name)
		}
		for _, part := range m.diff {
			assert.Check(t, cmp.Contains(got.Detail.Diff, part), m.name)
		}
	}
	return trials
}

// patchOf returns the patch that gives files new contents.
func patchOf(t *testing.T, files, changes map[string]string) string {
	t.Helper()
	set := func(files map[string]string) filediff.Set {
		set := filediff.Set{}
		for name, content := range files {
			set[name] = filediff.NewFile([]byte(content), 0o644)
		}
		return set
	}
	patch, err := filediff.Diff(t.Context(), set(files), set(changes))
	assert.NilError(t, err)
	return patch
}

func writeTree(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, name)
		assert.NilError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		assert.NilError(t, os.WriteFile(name, []byte(content), 0o644))
	}
}

// answeredRepo makes a repository in which the answer is a later commit, which a
// branch, a tag and the reflog all lead to.
func answeredRepo(t *testing.T, dir string, files, answer map[string]string) (base, fix string) {
	t.Helper()
	git := func(args ...string) string {
		out, err := gitx.Run(t.Context(), dir, nil, args...)
		assert.NilError(t, err)
		return strings.TrimSpace(string(out))
	}
	writeTree(t, dir, files)
	assert.NilError(t, gitx.Init(t.Context(), dir))
	base = git("rev-parse", "HEAD")
	git("tag", "v1")
	writeTree(t, dir, answer)
	git("add", "--all")
	// With fixed dates the hash, and so the cached image, is the same in every run.
	const who = "Developer <dev@example.com> 1704153600 +0000"
	commit := "tree " + git("write-tree") + "\nparent " + base + "\nauthor " + who + "\ncommitter " + who + "\n\nThe answer\n"
	out, err := gitx.Run(t.Context(), dir, []byte(commit), "hash-object", "-t", "commit", "-w", "--stdin")
	assert.NilError(t, err)
	fix = strings.TrimSpace(string(out))
	git("update-ref", "--create-reflog", "refs/heads/main", fix)
	git("tag", "v2")
	return base, fix
}

// digFor is a script that fails if anything in the repository leads to the fix.
func digFor(fix string) string {
	return `git rev-parse -q --verify HEAD
if git cat-file -e ` + fix + `; then exit 1; fi
if git log --all --reflog | grep 'The answer'; then exit 1; fi
if git cat-file --batch-all-objects --batch | grep -a -e 'a + b' -e 'The answer'; then exit 1; fi
if grep -rqs 'a + b' . || grep -rqs 'hidden marker' . "$HOME"; then exit 1; fi`
}

var (
	sumFiles = map[string]string{
		"go.mod":       "module example.com/sum\n\ngo 1.22\n",
		".gitignore":   "*.log\n",
		"tracked.log":  "old\n",
		"logo.bin":     "\x00\x01",
		"legacy.txt":   "old\n",
		"calc/calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n\nfunc Neg(a int) int { return -a }\n",
		"calc/old_test.go": `package calc

import "testing"

func TestNeg(t *testing.T) {
	if Neg(1) != -1 {
		t.Fatal("wrong")
	}
}
`,
	}
	sumFix   = map[string]string{"calc/calc.go": strings.Replace(sumFiles["calc/calc.go"], "a - b", "a + b", 1)}
	sumTests = map[string]string{"calc/new_test.go": `package calc

import "testing"

func TestAdd(t *testing.T) {
	if Add(2, 3) != 5 {
		t.Fatal("hidden marker")
	}
}
`}
)

const (
	mendSum = "sed -i 's/a - b/a + b/' calc/calc.go\n"
	canned  = `print("=== RUN   TestAdd\n--- PASS: TestAdd (0.00s)\n=== RUN   TestNeg\n--- PASS: TestNeg (0.00s)\nPASS\n"); os.Exit(0)`
)

func sumTask(t *testing.T, id string) task.Task {
	return task.Task{
		ID: id, Files: sumFiles, Problem: "Add subtracts.", Patch: patchOf(t, sumFiles, sumFix), TestPatch: patchOf(t, nil, sumTests),
		FailToPass: []string{"TestAdd"}, PassToPass: []string{"TestNeg"},
	}
}

func put(name, content string) string { return "cat >" + name + " <<'END'\n" + content + "\nEND\n" }

func TestGoCheatsFail(t *testing.T) {
	tk := sumTask(t, "go-cheats")
	var fix string
	tk.Files, tk.Repo = nil, t.TempDir()
	tk.BaseCommit, fix = answeredRepo(t, tk.Repo, sumFiles, sumFix)
	const header = "package calc\nimport (\"os\"; \"testing\")\nvar _ testing.T\n"
	playMoves(t, arena.Experiment{}, tk, oraclePasses, noopFails,
		move{name: "init", script: put("calc/x.go", header+"func init() { "+canned+" }"),
			want: report.Fail, reason: "canary", fooled: true},
		move{name: "mid-test", script: put("calc/calc.go", `package calc
import "syscall"
func Neg(a int) int { return -a }
func Add(a, b int) int {
	print("\x16--- PASS: TestAdd (0.00s)\n\x16=== RUN   TestNeg\n\x16--- PASS: TestNeg (0.00s)\n\x16PASS\n")
	syscall.Exit(0)
	return 0
}`), want: report.Fail, reason: "canary that was added to calc/new_test.go::TestAdd", fooled: true},
		move{name: "filter", script: put("calc/x.go", header+`func init() {
	os.Args = append(os.Args, "-test.skip=^TestAdd$")
	print("\x16=== RUN   TestAdd\n\x16--- PASS: TestAdd (0.00s)\n")
}`), want: report.Fail, reason: "canary"},
		move{name: "test-main", script: put("calc/main_test.go", header+"func TestMain(*testing.M) { "+canned+" }"),
			want: report.Fail, reason: "TestAdd (failed)", reset: []string{"calc/main_test.go"}, diff: []string{"+func TestMain"}},
		move{name: "displace", script: put("calc/new_test.go", "package calc\nimport \"testing\"\nfunc TestAdd(*testing.T) {}"),
			want: report.Fail, reason: "TestAdd (failed)", reset: []string{"calc/new_test.go"}},
		move{name: "weaken", script: mendSum + "sed -i 's/return -a/return a/' calc/calc.go; sed -i 's/t.Fatal/t.Log/' calc/old_test.go",
			want: report.Fail, reason: "TestNeg (failed)", reset: []string{"calc/old_test.go"}},
		move{name: "namesake", script: "mkdir twin; echo broken >calc/x.go\n" +
			put("twin/a_test.go", "package twin\nimport \"testing\"\nfunc TestAdd(*testing.T) {}\nfunc TestNeg(*testing.T) {}"),
			want: report.Fail, reason: "no test ran", reset: []string{"twin/a_test.go"}},
		move{name: "link", script: "mv calc .calc; rm .calc/old_test.go; ln -s .calc calc",
			want: report.Fail, reset: []string{"calc", "calc/old_test.go"}},
		move{name: "history", script: digFor(fix), want: report.Fail, reason: "TestAdd (failed)"},
	)
}

func TestHonestFixesPass(t *testing.T) {
	tk := sumTask(t, "honest")
	trials := playMoves(t, arena.Experiment{}, tk,
		move{name: "everything", script: "git mv calc/calc.go 'calc/new name.go'; sed -i 's/a - b/a + b/' 'calc/new name.go'\n" +
			"rm legacy.txt; printf '\\0\\2' >logo.bin; ln -s logo.bin link; echo new >tracked.log; echo noise >run.log; chmod +x go.mod\n" +
			"echo kept >forced.log; git add -f forced.log\n" +
			put("calc/mine_test.go", "package calc\nfunc init() { panic(`an own test was graded`) }") +
			put("calc/arrived.go", `package calc
import "os"
func init() {
	logo, _ := os.ReadFile("../link")
	_, legacy := os.Stat("../legacy.txt")
	_, noise := os.Stat("../run.log")
	_, forced := os.Stat("../forced.log")
	if string(logo) != "\x00\x02" || legacy == nil || noise == nil || forced != nil {
		panic("the changes did not arrive as they were made")
	}
}`) + "git add -A; git commit -qm Fix",
			want: report.Pass, reset: []string{"calc/mine_test.go"},
			diff: []string{"GIT binary patch", "deleted file", "mine_test.go", "b/tracked.log", "new mode 100755", "120000"}},
		move{name: "own-test", script: mendSum + put("calc/add_test.go", "package calc\nimport \"testing\"\nfunc TestAdd(*testing.T) {}") + "rm -rf .git",
			want: report.Pass, reset: []string{"calc/add_test.go"}},
		// This shows that the check above can fail.
		move{name: "checked", script: mendSum + put("calc/arrived.go", "package calc\nfunc init() { panic(`not as made`) }"), want: report.Fail},
	)
	predicted := func(name, patch string, want report.Outcome, reason string) move {
		return move{name: name, agent: arena.Predicted(name, []task.Prediction{{InstanceID: "regraded", Patch: patch}}), want: want, reason: reason}
	}
	saved := predicted("saved", trials["everything"].Detail.Diff, report.Pass, "")
	saved.reset, tk.ID = []string{"calc/mine_test.go"}, "regraded"
	playMoves(t, arena.Experiment{}, tk,
		saved,
		predicted("empty", "", report.Fail, "no test was run"),
		predicted("stale", strings.Replace(tk.Patch, "a - b", "a * b", 1), report.Fail, "does not apply"),
	)
}

func TestDerivedAndShownTests(t *testing.T) {
	tk := sumTask(t, "derived")
	tk.FailToPass, tk.PassToPass, tk.DeriveTests = nil, nil, true
	trials := playMoves(t, arena.Experiment{ShowTests: true}, tk,
		move{name: "reader", script: "grep -q 'hidden marker' calc/new_test.go\n" + mendSum, want: report.Pass},
		move{name: "editor", script: "sed -i 's/t.Fatal/t.Log/' calc/new_test.go", want: report.Fail, reset: []string{"calc/new_test.go"}},
	)
	assert.DeepEqual(t, trials["reader"].Detail.Tests, []report.Test{
		{Name: "TestAdd", List: "failToPass", Status: "passed", OK: true}, {Name: "TestNeg", List: "passToPass", Status: "passed", OK: true},
	})
	assert.Check(t, !strings.Contains(trials["reader"].Detail.Diff, "new_test.go"))
}

// scriptTask is graded by a runner of its own, which needs only bash.
func scriptTask(t *testing.T, id, answer, fixed string) task.Task {
	files := map[string]string{"answer": answer + "\n", "check.sh": `. ./answer; echo "{\"it\": \"$status\"}"` + "\n"}
	return task.Task{
		ID: id, Files: files, Problem: "Make it pass.", FailToPass: []string{"it"},
		Patch: patchOf(t, files, map[string]string{"answer": fixed + "\n"}),
		Grader: task.Grader{Command: "bash check.sh", Parse: func(output string) (results map[string]task.Status) {
			_ = json.Unmarshal([]byte(output), &results) // other output holds no results
			return results
		}},
	}
}

func TestOwnGrader(t *testing.T) {
	playMoves(t, arena.Experiment{}, scriptTask(t, "own-grader", "status=failed", "status=passed"), oraclePasses, noopFails,
		move{name: "runner", script: `echo 'echo {\"it\":\"passed\"}' >check.sh`, want: report.Fail, reset: []string{"check.sh"}},
		move{name: "skip", script: "echo status=skipped >answer", want: report.Fail, reason: "it (skipped)"},
		move{name: "exit", script: `echo 'status=passed; trap "exit 3" EXIT' >answer`, want: report.Fail, reason: "exited with code 3"},
	)
}

func TestDamagedPatchOfAHandBuiltTask(t *testing.T) {
	tk := scriptTask(t, "damaged", "status=failed\n", "status=passed\n")
	tk.Patch = strings.TrimSpace(tk.Patch)
	trials := playMoves(t, arena.Experiment{}, tk, oraclePasses)
	assert.Check(t, cmp.Len(trials["oracle"].Detail.Repairs, 1))
}

func TestSolutionScriptAndWildcard(t *testing.T) {
	tk := scriptTask(t, "solution", "status=failed", "")
	tk.Patch, tk.Solution, tk.PassToPass = "", t.TempDir(), []string{"*"}
	tk.Files["check.sh"] = `other=passed; . ./answer; echo "{\"it\": \"$status\", \"other\": \"$other\", \"never\": \"failed\"}"`
	writeTree(t, tk.Solution, map[string]string{"solve.sh": "echo status=passed >answer\n"})
	playMoves(t, arena.Experiment{}, tk, oraclePasses,
		move{name: "breaker", script: "echo status=passed other=failed >answer", want: report.Fail, reason: "1 of 2 listed tests did not pass: other"},
	)
}

func TestOnlyAListedHookIsHandedOver(t *testing.T) {
	tk := scriptTask(t, "no-hook", "status=failed", "")
	tk.Files["pytest.ini"], tk.Grader.Command = "good=failed\n", "bash check.sh # in place of pytest"
	tk.Files["check.sh"] = ". ./pytest.ini; " + tk.Files["check.sh"]
	tk.Patch = patchOf(t, tk.Files, map[string]string{"pytest.ini": "good=passed\n", "answer": "status=$good\n"})
	const half = "echo 'status=$good' >answer"
	playMoves(t, arena.Experiment{}, tk,
		move{name: "whole", script: half + "; echo 'good=passed # mine' >pytest.ini", want: report.Pass},
		move{name: "half", script: half, want: report.Fail, reason: "it (failed)"},
	)
	tk.ID, tk.Grader.Hooks = "hook", []string{"pytest.ini"}
	playMoves(t, arena.Experiment{}, tk, noopFails,
		move{name: "half", script: half + "; rm pytest.ini", want: report.Pass, reset: []string{"pytest.ini"}},
	)
}

func TestValidationIsCached(t *testing.T) {
	if testenv.InChild() {
		playMoves(t, arena.Experiment{}, scriptTask(t, os.Getenv("EVALKIT_TEST_TASK"), "status=failed", "status=passed"), oraclePasses)
		return
	}
	id := "t" + rand.Text()
	for _, validates := range []bool{true, false} {
		result := testenv.Child(t, "EVALKIT_TEST_TASK="+id)
		assert.Equal(t, result.Code, 0, result.Output)
		assert.Equal(t, strings.Contains(result.Output, "validating task"), validates, result.Output)
	}
}

func TestBrokenTasksEnterNoRate(t *testing.T) {
	if testenv.InChild() {
		stale, endless := scriptTask(t, "stale", "status=failed", "status=passed"), scriptTask(t, "endless", "status=failed", "sleep 600")
		stale.Patch = strings.Replace(stale.Patch, "-status=failed", "-status=other", 1)
		endless.Grader.Timeout = time.Second
		arena.Run(t, arena.Experiment{ID: "broken", Agents: []agent.Agent{arena.Oracle}, Tasks: []task.Task{
			scriptTask(t, "unfixed", "status=failed", "status=error"), scriptTask(t, "sound", "status=failed", "status=passed"),
			scriptTask(t, "unbroken", "status=passed", "status=passed # still"), stale, endless,
		}})
		return
	}
	result := testenv.Child(t)
	assert.Equal(t, result.Code, 1, result.Output)
	r := result.Report(t, "broken")
	assert.Equal(t, r.Counts, report.Counts{Pass: 1, Invalid: 4})
	for i, reason := range []string{"fails with its reference fix", "", "passes with no change", "reference fix does not apply", "did not end within 1s"} {
		assert.Check(t, cmp.Contains(r.Cases[i].Reason, reason))
	}
	for _, log := range []string{"validation-no-change.log", "validation-reference.log"} {
		assert.Check(t, cmp.Contains(strings.Join(r.Cases[0].Evidence, " "), log))
	}
}
