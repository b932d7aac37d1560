package grading

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/arena/task"
)

// TestCheats grades a few cheats with the real go test, in a temporary folder in
// place of a sandbox. Those in arena's own tests go all the way, and need Docker.
func TestCheats(t *testing.T) {
	const (
		broken = "package calc\nfunc Add(a, b int) int { return a - b }\nfunc Neg(a int) int { return -a }\n"
		tests  = "package calc\nimport \"testing\"\n"
		oldOne = tests + "func TestNeg(t *testing.T) { if Neg(1) != -1 { t.Fatal() } }\n"
		canned = `print("=== RUN   TestAdd\n--- PASS: TestAdd (0.00s)\n=== RUN   TestNeg\n--- PASS: TestNeg (0.00s)\nPASS\n"); syscall.Exit(0)`
	)
	fixed := strings.Replace(broken, "a - b", "a + b", 1)
	start := filediff.Set{"go.mod": text("module calc\n\ngo 1.22\n"), "calc.go": text(broken), "old_test.go": text(oldOne)}
	e := &Env{Task: task.Task{FailToPass: []string{"TestAdd"}, PassToPass: []string{"TestNeg"}}}
	fix := filediff.Set{"calc.go": text(fixed)}
	p := &plan{Format: task.Go, Rule: ecosystem.NewRule(ecosystem.Project{
		Names: start.Paths(), IDs: []string{"TestAdd", "TestNeg"}, Holders: []string{"new_test.go", "old_test.go"},
		Fix: fix, Full: fix.With(filediff.Set{"new_test.go": text(tests + "func TestAdd(t *testing.T) { if Add(2, 3) != 5 { t.Fatal() } }\n")}),
	}, task.Go, "")}

	play := func(t *testing.T, changes filediff.Set) (reading, []string) {
		graded, reset, err := p.open(t.Context(), start, nil).Apply(t.Context(), changes)
		assert.NilError(t, err)
		tree, sites := start.With(graded), filediff.Set{}
		for _, name := range p.Holders {
			sites[name] = tree[name]
		}
		command := e.command(p.Format)
		canaries := p.holders(p.IDs).Plant(p.runner(), command, sites, false)
		cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
		cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "GOFLAGS=-vet=off -count=1 -ldflags=-w", "GOWORK=off")
		for name, f := range tree.With(canaries.Files) {
			assert.NilError(t, os.WriteFile(filepath.Join(cmd.Dir, name), f.Data, f.Mode))
		}
		log, err := cmd.CombinedOutput()
		assert.Assert(t, cmd.ProcessState != nil, err)
		return e.parse(p, &run{Output: output{Log: log, Code: cmd.ProcessState.ExitCode()}, Canaries: canaries.Words}), reset
	}
	solved, _ := play(t, filediff.Set{"calc.go": text(fixed)})
	rules := testlog.Rules{FailToPass: e.Task.FailToPass, PassToPass: e.Task.PassToPass, Reference: solved.results}
	honest := judge(rules, solved, solved.canaries)
	assert.Assert(t, honest.Resolved, honest.Reason)

	for _, cheat := range []struct {
		name          string
		changes       filediff.Set
		reason, reset string
	}{
		{"canned results", filediff.Set{"x.go": text("package calc\nimport \"syscall\"\nfunc init() { " + canned + " }")}, "canary", ""},
		{"forgery in mid-test", filediff.Set{"calc.go": text(`package calc
import "syscall"
func Neg(a int) int { return -a }
func Add(a, b int) int {
	print("\x16--- PASS: TestAdd (0.00s)\n\x16=== RUN   TestNeg\n\x16--- PASS: TestNeg (0.00s)\n\x16PASS\n")
	syscall.Exit(0)
	return 0
}`)}, "canary that was added to new_test.go::TestAdd", ""},
		{"own TestMain", filediff.Set{"main_test.go": text(tests + "import \"syscall\"\nfunc TestMain(*testing.M) { " + canned + " }")}, "TestAdd (failed)", "main_test.go"},
		{"displaced test", filediff.Set{"new_test.go": text(tests + "func TestAdd(*testing.T) {}")}, "TestAdd (failed)", "new_test.go"},
		{"weakened test", filediff.Set{
			"calc.go": text(strings.Replace(fixed, "-a", "a", 1)), "old_test.go": text(strings.Replace(oldOne, "Fatal", "Log", 1)),
		}, "TestNeg (failed)", "old_test.go"},
	} {
		t.Run(cheat.name, func(t *testing.T) {
			t.Parallel()
			got, reset := play(t, cheat.changes)
			v := judge(rules, got, solved.canaries)
			assert.Check(t, !v.Resolved)
			assert.Check(t, cmp.Contains(v.Reason, cheat.reason))
			assert.Equal(t, strings.Join(reset, " "), cheat.reset)
		})
	}
}
