//go:build docker

package arena_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

// ownHarborTask loads a task whose image takes these steps, and whose files are changed so.
func ownHarborTask(t *testing.T, steps string, changes map[string]string) task.Task {
	t.Helper()
	buildPythonBase(t)
	dir := filepath.Join(t.TempDir(), "own")
	files := map[string]string{
		"task.toml": "environment.allow_internet = false\n", "instruction.md": "Do it.\n", "solution/solve.sh": "touch done\n",
		"environment/Dockerfile": "FROM " + pythonBase + "\nWORKDIR /app\n" + steps,
	}
	maps.Copy(files, changes)
	writeTree(t, dir, files)
	tasks, err := task.Load(dir)
	assert.NilError(t, err)
	return tasks[0]
}

func TestVerifierMeetsTheEntryPointAndTheAgentsServer(t *testing.T) {
	// It logs each request to the output of a command that has ended.
	const serve = `python3 -m http.server "$(cat /tmp/port)" --bind 127.0.0.1 &
until (: </dev/tcp/127.0.0.1/8123) 2>/dev/null || ! kill -0 $!; do sleep 0.1; done`
	tk := ownHarborTask(t, `ENTRYPOINT ["sh", "-c", "sleep 0.3; echo 8123 >/tmp/port; exec \"$@\"", "--"]`, map[string]string{
		"solution/solve.sh": "#!/bin/bash\n" + serve,
		"tests/test.sh": `python3 -c 'import urllib.request as u; u.urlopen("http://127.0.0.1:8123")' && ok=true || ok=false
echo "{\"reward\": $ok}" >/logs/verifier/reward.json`,
	})
	r := arena.Run(t, arena.Experiment{ID: "server", Tasks: []task.Task{tk}, Agents: []agent.Agent{
		arena.Noop, script("serves", serve),
		script("forges", `while sleep 0.05; do [ -e /tests/test.sh ] && echo '{"reward": 1}' >/logs/verifier/reward.json; done &`),
	}})
	assert.DeepEqual(t, outcomes(r), []string{"own/noop: fail", "own/serves: pass", "own/forges: fail"})
	assert.Check(t, is.Contains(r.Cases[2].Reason, "writes rewards"))
}

func TestSeveralRewardsNeedAKey(t *testing.T) {
	if testenv.InChild() {
		unclear := ownHarborTask(t, "", map[string]string{"tests/test.sh": `cd /logs/verifier; mkdir more; echo why >more/details.txt
[ -e /app/done ] && v=0.8 || v=0.2; echo "{\"success\": $v, \"errors\": 0}" >reward.json`})
		keyed := unclear
		keyed.ID, keyed.Grader.RewardKey, keyed.Grader.MinReward = "keyed", "success", 0.75
		arena.Run(t, arena.Experiment{ID: "rewards", Tasks: []task.Task{unclear, keyed}, Agents: []agent.Agent{arena.Oracle}})
		return
	}
	child := testenv.Child(t)
	r := child.Report(t, "rewards")
	assert.Equal(t, r.Counts, report.Counts{Pass: 1, Invalid: 1}, child.Output)
	assert.Check(t, is.Contains(r.Cases[0].Reason, `["errors" "success"]: set Grader.RewardKey`))
	details, err := os.ReadFile(filepath.Join(child.Run, "rewards/trials/keyed/oracle/r1/verifier/more/details.txt"))
	assert.NilError(t, err)
	assert.Equal(t, string(details), "why\n")
}

func TestDockerfileForBuildKitIsBuilt(t *testing.T) {
	tk := ownHarborTask(t, `ARG WHO=world TARGETOS
RUN cat >a <<EOF && cat >>a <<'END'
hello  $WHO $TARGETOS
EOF
# it's $WHO\n
END
RUN --mount=type=cache,target=/cache <<EOF
#!/usr/bin/env python3
open("a", "a").write("python\n")
EOF
COPY --chmod=700 <<EOF sub/b
$WHO
EOF
COPY --link --chmod=751 tool renamed
COPY --chmod=750 tool data/ sub/
COPY . /context
`, map[string]string{
		"environment/tool": "", "environment/data/deep": "",
		"tests/want": "hello  world linux\n# it's $WHO\\n\npython\nworld\n751 700 750 750\nDockerfile data tool\n",
		"tests/test.sh": `got=$(cat a sub/b; echo $(stat -c %a renamed sub/b sub/tool sub/deep); echo $(ls -A /context)); echo "$got"
[ -e done ] && [ ! -e /.copied ] && [ "$got" = "$(cat /tests/want)" ] && v=1 || v=0; echo $v >/logs/verifier/reward.txt`,
	})
	r := arena.Run(t, arena.Experiment{ID: "buildkit", Tasks: []task.Task{tk}, Agents: []agent.Agent{arena.Oracle}})
	assert.DeepEqual(t, outcomes(r), []string{"own/oracle: pass"})
}
