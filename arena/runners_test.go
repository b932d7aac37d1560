//go:build docker

package arena_test

import (
	"fmt"
	"os"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

// published returns sayYes with tests in the shape of a dataset's eval_script.
func published(format task.Format, tests string, ids ...string) task.Task {
	tk := sayYes()
	script := "set -uxo pipefail\n: '>>>>> Start Test Output'\n" + tests + "\n: '>>>>> End Test Output'\ntrue\n"
	tk.FailToPass, tk.Grader = ids, task.Grader{Format: format, Command: script, AppliesTests: true}
	return tk
}

func TestAPublishedScriptsExitCodeCounts(t *testing.T) {
	tk := published("tap", `(grep -q yes answer && echo "ok 1 it"; ! grep -q crash answer) | cat`, "it")
	r := arena.Run(t, arena.Experiment{ID: "exit", Tasks: []task.Task{tk}, Agents: []agent.Agent{script("crash", "echo yes crash >answer")}})
	assert.DeepEqual(t, outcomes(r), []string{"yes/crash: fail"})
	assert.Check(t, is.Contains(r.Cases[0].Reason, "exited with code 1"))
}

func TestEachBuildsReportsCount(t *testing.T) {
	// It cleans first, and fails the method that the answer names.
	tk := published(task.JUnit, `mvn() { rm -rf target; mkdir -p target/surefire-reports; local m=${1#*#} result=
grep -qw -e no -e "$m" answer && result='<failure/>'
echo "<testcase classname='p.A' name='$m'>$result</testcase>" >target/surefire-reports/TEST-p.A.xml; }
(for m in one two three; do mvn -Dtest=p.A#$m; done) | cat`, "p.A#one", "p.A#two", "p.A#three")
	r := arena.Run(t, arena.Experiment{ID: "builds", Tasks: []task.Task{tk}, Agents: []agent.Agent{script("most", "echo one >answer")}})
	assert.DeepEqual(t, outcomes(r), []string{"yes/most: fail"})
	assert.Check(t, is.Contains(r.Cases[0].Reason, "1 of 3 listed tests did not pass: p.A#one (failed)"))
}

func TestAFailedDownloadIsNotTheAgentsFailure(t *testing.T) {
	if !testenv.InChild() { // a file stands for the registry, so the sandbox must share this machine's
		child := testenv.Child(t, "EVALKIT_SANDBOX=process")
		assert.Check(t, is.Contains(child.Output, "outcomes: [yes/brief: pass yes/lasting: error yes/feigned: fail]"))
		return
	}
	down := t.TempDir() + "/down"
	tk := published("tap", fmt.Sprintf(`if [ -e %[1]s ] || grep -q feign answer; then
  grep -q once answer && rm %[1]s; echo 'npm error code E503'; false
else grep -q yes answer && echo 'ok 1 it'; fi`, down), "it")
	tk.Grader.Network = true
	var all []string
	for _, a := range []agent.Agent{
		script("brief", "touch "+down+"; echo yes once >answer"),
		script("lasting", "touch "+down+"; echo yes >answer"),
		script("feigned", "echo feign >answer"),
	} {
		t.Run("", func(t *testing.T) {
			all = append(all, outcomes(arena.Run(t, arena.Experiment{ID: fmt.Sprint("outage", len(all)), Tasks: []task.Task{tk}, Agents: []agent.Agent{a}}))...)
		})
		assert.NilError(t, os.RemoveAll(down))
	}
	fmt.Println("outcomes:", all)
}
