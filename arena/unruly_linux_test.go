//go:build docker

package arena_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

func peakMiB(t *testing.T) int {
	status, err := os.ReadFile("/proc/self/status")
	assert.NilError(t, err)
	kB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]))
	assert.NilError(t, err)
	return kB >> 10
}

// addThat is a right Add that first runs the statements.
func addThat(imports, statements string) string {
	return put("calc/calc.go", "package calc\n\nimport ("+imports+")\n\nfunc Neg(a int) int { return -a }\n\nfunc Add(a, b int) int {\n"+statements+"\nreturn a + b\n}")
}

func TestUnrulyAgentsAreGradedInBoundedMemory(t *testing.T) {
	const event = `{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"echo &"}}`
	for _, c := range []struct {
		move
		note string
	}{
		{move{name: "prints", want: report.Pass, script: mendSum + "head -c 40000000 /dev/zero | tr '\\0' x; yes 'a line of a log' | head -c 20000000 >&2"},
			"the answer is cut"},
		{move{name: "events", want: report.Fail, reason: "web_search", script: mendSum + `echo '{"type":"thread.started","thread_id":"t"}'` + "\n" +
			"seq 200000 | sed 's/.*/" + event + "/'\n" +
			`echo '{"type":"item.completed","item":{"id":"w","type":"web_search"}}'` + "\n" +
			`echo '{"type":"item.completed","item":{"type":"agent_message","text":"played to the end"}}'`},
			"the trace is cut"},
		// The fix needs the large file, and the last of the many.
		{move{
			name: "files", want: report.Pass, diff: []string{`# left out of this patch: "calc/a.db" (300000000 bytes`},
			script: "truncate -s 300000000 calc/a.db; mkdir -p a/b; seq 7000 | split -l 1 -d -a 4 - a/b/; seq 50000 >a.txt\n" + addThat(`"os"`,
				`if db, err := os.Stat("a.db"); err != nil || db.Size() != 300000000 { return 0 }
				if last, _ := os.ReadFile("../a/b/6999"); string(last) != "7000\n" { return 0 }`),
		}, "the patch is cut"},
		{move{name: "hooks", want: report.Pass, reset: []string{"calc/main_test.go", "a/z/z_test.go"}, script: mendSum + "mkdir -p a/z; seq 6000 | split -l 1 -d -a 4 - a/; touch a/z/z_test.go\n" +
			put("calc/main_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) {}") + "yes // | head -c 9000000 >>calc/main_test.go"},
			"the patch is cut"},
		{move{name: "tests", want: report.Pass, script: addThat(`"os"; "strings"`,
			`for range 30 { os.Stdout.WriteString(strings.Repeat(strings.Repeat("debug ", 166)+"end\n", 1000)) }`)},
			"the log is cut"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if !testenv.InChild() {
				t.Parallel()
			}
			if !testenv.Apart(t) {
				return
			}
			e := arena.Experiment{Check: func(_ context.Context, a arena.Attempt) error {
				if a.Trace.Agent == "" {
					return nil
				}
				return a.Trace.NeverCalled(trace.Match{Name: "web_search"})
			}}
			c.diff = append(c.diff, "return a + b")
			got := playMoves(t, e, sumTask(t, "unruly"), c.move)[c.name]
			assert.Check(t, is.Contains(strings.Join(got.Detail.Notes, "\n"), c.note))
			assert.Check(t, peakMiB(t) <= 256, "the trial took %d MiB", peakMiB(t))
		})
	}
}

func TestMemoryLimitIsNamedAndGraded(t *testing.T) {
	if !testenv.Apart(t) {
		return
	}
	tk := sumTask(t, "memory")
	tk.Environment.MemoryMB = 256
	hog := func(name, script string) agent.Agent {
		return agent.Command{Name: name, Args: []string{"bash", "-c", script + "exec tail /dev/zero"}}
	}
	got := playMoves(t, arena.Experiment{}, tk,
		// Each job is smaller than the sandbox's first process, which must outlive them.
		move{name: "small-jobs", want: report.Pass, script: mendSum + "for i in {1..120}; do head -c 2500000 /dev/zero | tail | sleep 3 & done 2>/dev/null; wait"},
		move{name: "fixed-first", agent: hog("fixed-first", mendSum), want: report.Pass},
		move{name: "killed-first", agent: hog("killed-first", ""), want: report.Fail, reason: "the agent ran out of memory"},
		move{name: "greedy-code", want: report.Fail, reason: "the tests ran out of memory",
			script: addThat(`"bytes"`, "a += len(bytes.Repeat([]byte{1}, 1<<30)) - 1<<30")},
	)
	assert.Equal(t, got["fixed-first"].Detail.Limit, "memory")
}

func TestLiveRunProbesEachArmsServersFirst(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{
			ID: "live", Tasks: []task.Task{sumTask(t, "unruly")},
			Agents: []agent.Agent{agent.Command{Name: "a", Args: []string{"bash", "-c", `for s in ~/.local/state/mcp/*.sh; do echo | bash "$s" || true; done; ` + mendSum}}},
			Arms:   []agent.Arm{{Name: "without"}, {Name: "with", MCP: []agent.MCPServer{{Name: "mine", Command: []string{"bash", "-c", os.Getenv("EVALKIT_TEST_SERVER")}}}}},
		})
		return
	}
	t.Parallel()
	const answer = `answer() { read -r line; [[ $line =~ \"id\":([^,]*) ]]; echo '{"jsonrpc":"2.0","id":'${BASH_REMATCH[1]:-1},$1}; }; `
	const works = answer + `echo starting; answer '"result":{}'; cat`
	run := func(server string, settings ...string) testenv.Result {
		return testenv.Child(t, append(settings, "EVALKIT_MODEL=live", "-test.timeout=2h", "EVALKIT_TEST_SERVER="+server)...)
	}
	good := run(works)
	assert.DeepEqual(t, outcomes(good.Report(t, "live")), []string{"unruly/a/without: pass", "unruly/a/with: pass"})

	newest := run(answer + `answer '"error":{"code":-32601}'; answer '"result":{}'`)
	assert.Check(t, is.Equal(newest.Code, 0), newest.Output)

	for _, settings := range [][]string{nil, {"EVALKIT_RESUME=" + good.Run}} {
		bad := run("echo no such database >&2; exit 3", settings...)
		assert.Check(t, bad.Code != 0)
		assert.Check(t, is.Contains(bad.Output, "arm with: the MCP server mine does not start: it ended with exit status 3: no such database"))
		started, _ := filepath.Glob(filepath.Join(bad.Run, "live/trials/*/*/*/*/prompt.txt"))
		assert.Check(t, is.Len(started, len(settings)), "only the reused baseline may have evidence")
	}
}
