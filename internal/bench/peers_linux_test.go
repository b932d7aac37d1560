//go:build docker

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/fs"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/bench/testdata/router"
	"github.com/agenteval/agenteval/internal/testenv"
)

const inspectTask = `from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match

@task
def router():
    return Task(dataset=json_dataset("cases.jsonl"), scorer=match())
`

// BenchmarkPeerInspect sets 10,000 offline cases against Inspect with its mock
// model. The target is 100 x-less-cpu.
func BenchmarkPeerInspect(b *testing.B) {
	const cases = 10_000
	var lines strings.Builder
	for i := range cases {
		id, message, want := router.Case(i)
		fmt.Fprintf(&lines, `{"id": %q, "input": %q, "target": %q}`+"\n", id, message, want)
	}
	dir := fs.NewDir(b, "inspect", fs.WithFile("task.py", inspectTask), fs.WithFile("cases.jsonl", lines.String())).Path()
	engine := buildSuite(b, "engine")
	var ours, theirs []float64
	for b.Loop() {
		for range 5 {
			cpu, _ := runSuite(b, engine, cases)
			ours = append(ours, cpu)
		}
		state, _ := runPeer(b, dir, "inspect", "eval", "task.py", "--model", "mockllm/model", "--display", "none")
		theirs = append(theirs, (state.UserTime()+state.SystemTime()).Seconds()*1000)
	}
	logs, _ := filepath.Glob(dir + "/logs/*.eval")
	_, header := runPeer(b, dir, "inspect", "log", "dump", "--header-only", logs[0])
	assert.Equal(b, gjson.Get(header, "results.completed_samples").Int(), int64(cases), header)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(middle(ours), "cpu-ms")
	b.ReportMetric(middle(theirs), "peer-cpu-ms")
	b.ReportMetric(middle(theirs)/middle(ours), "x-less-cpu")
}

// BenchmarkPeerHarbor sets 20 warm trials of one Harbor task, with no agent and one
// at a time, against Harbor. The target is 5 x-less-wall.
func BenchmarkPeerHarbor(b *testing.B) {
	const trials = 20
	assert.NilError(b, testenv.HostImage("agenteval-bench", nil, nil))
	// With its default grace, Harbor would wait ten seconds for each container to stop.
	const compose = "services:\n  main:\n    network_mode: none\n    stop_grace_period: 0s\n"
	dir := fs.NewDir(b, "harbor", fs.WithDir("trivial", fs.FromDir("testdata/trials/trivial"),
		fs.WithDir("environment", fs.WithFile("docker-compose.yaml", compose)))).Path()
	harbor := func(n int) string {
		jobs := b.TempDir()
		runPeer(b, dir, "harbor", "run", "-q", "-p", "trivial", "-a", "nop", "-n", "1", "-k", fmt.Sprint(n), "-o", jobs)
		return jobs
	}
	binary := buildSuite(b, "trials")
	var ours, theirs time.Duration
	for b.Loop() {
		runTrials(b, binary, "TestHarborTask", "1") // fills the cache
		began := time.Now()
		r := runTrials(b, binary, "TestHarborTask", fmt.Sprint(trials))
		ours += time.Since(began)
		assert.Equal(b, r.Counts, report.Counts{Fail: trials})

		harbor(1)
		began = time.Now()
		jobs := harbor(trials)
		theirs += time.Since(began)
		rewards, _ := filepath.Glob(jobs + "/*/*/verifier/reward.txt")
		assert.Equal(b, len(rewards), trials)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N), "s")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "peer-s")
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "x-less-wall")
}

// runPeer runs a program from PATH with no network, no telemetry and an empty home.
func runPeer(b *testing.B, dir, program string, args ...string) (_ *os.ProcessState, output string) {
	cmd := exec.Command(program, args...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &complaints, append(testenv.Environ(), "HOME="+dir, "HARBOR_TELEMETRY=off")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	out, err := cmd.Output()
	assert.NilError(b, err, "%s must be on PATH, and this user root\n%s%s", program, out, &complaints)
	return cmd.ProcessState, string(out)
}
