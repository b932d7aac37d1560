//go:build kubernetes

package pods

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/poll"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	_ "github.com/agenteval/agenteval/fixtures/kubernetes"
	"github.com/agenteval/agenteval/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

// image is small, and only the engine has it.
const image = "agenteval-pod-test"

var makeImage = sync.OnceValue(func() error { return testenv.HostImage(image, nil, nil) })

const fix = "echo pass >answer"

// experiment has a task that costs next to nothing, and an agent for each script.
func experiment(scripts ...string) arena.Experiment {
	e := arena.Experiment{ID: "pods", Tasks: []task.Task{{
		ID: "answer", Problem: "Make it pass.", Files: map[string]string{"answer": "fail\n"}, FailToPass: []string{"it"},
		Patch:       "--- a/answer\n+++ b/answer\n@@ -1 +1 @@\n-fail\n+pass\n",
		Environment: task.Environment{Image: image},
		Grader: task.Grader{Command: "cat answer", Parse: func(output string) map[string]task.Status {
			if output == "pass\n" {
				return map[string]task.Status{"it": task.Passed}
			}
			return map[string]task.Status{"it": task.Failed}
		}},
	}}}
	for i, script := range scripts {
		e.Agents = append(e.Agents, agent.Command{Name: fmt.Sprint("script", i), Args: []string{"bash", "-c", script}})
	}
	return e
}

const ask = `curl -fsS "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" -H 'content-type: application/json' \
	-d '{"model": "claude-sonnet-5-5", "max_tokens": 9, "messages": [{"role": "user", "content": "Well?"}]}'`

// asking has an agent that solves the task once its model has answered, after meanwhile.
func asking(meanwhile func()) arena.Experiment {
	e := experiment()
	e.Agents = []agent.Agent{agent.Command{Name: "curl", Args: []string{"bash", "-ec", ask + "\n" + fix}, Vendor: gateway.Anthropic}}
	e.Script = func(arena.Setting) gateway.Script {
		return gateway.Script{gateway.Then(func(gateway.Turn) gateway.Step { meanwhile(); return gateway.Answer("Go on.") })}
	}
	return e
}

// namespace returns one that must be empty when the test ends, and the setting that chooses it.
func namespace(t *testing.T) (n testenv.Namespace, setting string) {
	assert.NilError(t, makeImage())
	n = testenv.NewNamespace(t, "restricted")
	t.Cleanup(func() { assert.Check(t, is.Len(n.Pods(t, ".metadata.name"), 0)) })
	return n, "KUBECONFIG=" + n.Kubeconfig
}

func TestASmallQuotaGivesDockersResults(t *testing.T) {
	t.Parallel()
	if testenv.InChild() {
		e := experiment(fix, "true", "kill -9 -1")
		e.Agents, e.Parallel = append(e.Agents, arena.Oracle), 4
		arena.Run(t, e)
		return
	}
	n, context := namespace(t)
	n.Kubectl(t, "create", "quota", "small", "--hard=pods=3,requests.cpu=1,limits.memory=20Gi")
	pods, docker := testenv.Child(t, context), testenv.Child(t, "EVALKIT_SANDBOX=docker")
	got := pods.Report(t, "pods")
	assert.Equal(t, got.Counts, report.Counts{Pass: 2, Fail: 2}, pods.Output)
	assert.Equal(t, got.Sandbox, "kubernetes")
	assert.Equal(t, got.ResultsSHA256, docker.Report(t, "pods").ResultsSHA256)
}

func TestARunIsRefusedWithOneMessage(t *testing.T) {
	t.Parallel()
	if testenv.InChild() {
		e := experiment(fix)
		e.Repeat, e.Parallel = 3, 3
		arena.Run(t, e)
		return
	}
	refused := func(want string, settings ...string) {
		t.Helper()
		child := testenv.Child(t, settings...)
		assert.Check(t, child.Code != 0 && strings.Count(child.Output, want) == 1, "want %q once:\n%s", want, child.Output)
	}
	n, context := namespace(t)
	refused("check EVALKIT_REGISTRY and docker login", context, "EVALKIT_REGISTRY=127.0.0.1:1/none")
	n.Kubectl(t, "create", "quota", "full", "--hard=pods=0")
	refused("exceeded quota: full", context)
	n.Kubectl(t, "patch", "role", "agenteval", "--type=json", `--patch=[{"op": "remove", "path": "/rules/1"}]`)
	refused("is forbidden to create pods/exec in the namespace "+n.Name, context)
}

func TestAnAttemptOutlivesItsWaitingGrader(t *testing.T) {
	t.Parallel()
	if !testenv.InChild() {
		n, context := namespace(t)
		child := testenv.Child(t, context, "EVALKIT_TEST_NAMESPACE="+n.Name)
		assert.Equal(t, child.Report(t, "pods").Counts, report.Counts{Pass: 1}, child.Output)
		assert.Equal(t, child.Code, 0, child.Output)
		return
	}
	n := testenv.Namespace{Name: os.Getenv("EVALKIT_TEST_NAMESPACE")}
	arena.Run(t, asking(func() {
		poll.WaitOn(t, func(poll.LogT) poll.Result {
			return poll.Compare(is.DeepEqual(n.Pods(t, ".status.phase"), []string{"Running", "Running"}))
		}, poll.WithTimeout(5*time.Minute), poll.WithDelay(time.Second))
		pods := strings.Fields(n.Kubectl(t, "get", "pods", "-o", "name", "--sort-by=.metadata.creationTimestamp"))
		n.Kubectl(t, "delete", pods[1])
	}))
}

func TestALostNodeMakesErrorsThatAResumeFinishes(t *testing.T) {
	if testenv.InChild() {
		e := experiment(fix)
		e.Repeat, e.Parallel = 2, 2
		// The worst moment: this check would make a fail of any error.
		e.Check = func(ctx context.Context, a arena.Attempt) error {
			marks := os.Getenv("EVALKIT_TEST_MARKS")
			if marks == "" {
				return nil
			}
			if err := os.WriteFile(filepath.Join(marks, fmt.Sprint(a.Repeat)), nil, 0o600); err != nil {
				return err
			}
			_, err := a.Sandbox.Shell(ctx, "sleep 300")
			return errors.New(fmt.Sprint("the check failed: ", err))
		}
		arena.Run(t, e)
		return
	}
	n, context := namespace(t)
	marks := t.TempDir()
	p := testenv.Command(t, context, "EVALKIT_TEST_MARKS="+marks)
	assert.NilError(t, p.Start())
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		files, _ := os.ReadDir(marks)
		return poll.Compare(is.Len(files, 2))
	}, poll.WithTimeout(5*time.Minute))
	nodes := slices.Compact(slices.Sorted(slices.Values(n.Pods(t, ".spec.nodeName"))))
	testenv.Node(t, "lose", "1")
	testenv.Node(t, "cut", "2")
	lost := time.Now()
	child := p.Finish(t)
	t.Logf("the run ended %v after the loss of %v", time.Since(lost), nodes)
	testenv.Node(t, "mend", "2")
	testenv.Node(t, "node", "1")
	r := child.Report(t, "pods")
	assert.Equal(t, r.Counts, report.Counts{Error: 2}, child.Output)
	for _, trial := range r.Cases {
		assert.Check(t, is.Regexp("node n1 is lost: its stream broke|node n2 is lost: ", trial.Reason))
	}
	resumed := testenv.Child(t, context, "EVALKIT_RESUME="+child.Run)
	assert.Equal(t, resumed.Report(t, "pods").Counts, report.Counts{Pass: 2}, resumed.Output)
}
