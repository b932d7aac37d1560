//go:build docker

package arena_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

// postgres is a service of the PostgreSQL in bin, with a cluster of its own for each sandbox.
func postgres(bin string) fixtures.Service {
	query := func(ctx context.Context, address, sql string) (string, error) {
		out, err := exec.CommandContext(ctx, bin+"/psql", "-XAtc", sql, "postgres://dev@"+address+"/postgres").CombinedOutput()
		if err != nil {
			return "", errors.New(string(out))
		}
		return string(out), nil
	}
	start := func(ctx context.Context) (string, func(), error) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", nil, err
		}
		address := l.Addr().String()
		_ = l.Close()
		const script = `data=$(mktemp -d); trap 'rm -r "$data"' EXIT
			$0/initdb -NU dev -A trust --no-locale "$data" || exit
			$0/postgres -FD "$data" -k '' -h 127.0.0.1 -p ${1#*:} & cat; kill -QUIT $!; wait`
		cmd := exec.Command("bash", "-c", script, bin, address)
		cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin"}
		if os.Getuid() == 0 { // which it refuses
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		input, _ := cmd.StdinPipe()
		if err := cmd.Start(); err != nil {
			return "", nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		for _, err = query(ctx, address, "select"); err != nil && ctx.Err() == nil; _, err = query(ctx, address, "select") {
			time.Sleep(200 * time.Millisecond)
		}
		return address, func() { _, _ = input.Close(), cmd.Wait() }, err
	}
	return fixtures.Service{Name: "db", Port: 5432, Start: start, State: func(ctx context.Context, address string) (string, error) {
		return query(ctx, address, "select name from fruit")
	}}
}

func TestADatabaseBesideTheAgentAndTheTests(t *testing.T) {
	const image = "agenteval-test-psql"
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	assert.Assert(t, len(found) > 0, "this test needs Debian's postgresql")
	if testenv.InChild() {
		const psql = "psql -XAtq postgres://dev@127.0.0.1/postgres"
		schema := task.Task{
			ID: "schema", Problem: "Make a table of fruit.", Files: map[string]string{"schema.sql": "--\n"}, FailToPass: []string{"table"},
			Patch:       "--- a/schema.sql\n+++ b/schema.sql\n@@ -1 +1 @@\n---\n+create table fruit (name text);\n",
			Environment: task.Environment{Image: image},
			Grader: task.Grader{Command: psql + " -f schema.sql -c 'select count(*) + 40 from fruit'", Parse: func(log string) map[string]task.Status {
				return map[string]task.Status{"table": map[bool]task.Status{true: task.Passed, false: task.Failed}[strings.Contains(log, "40\n")]}
			}},
		}
		arena.Run(t, arena.Experiment{
			ID: "s", Tasks: []task.Task{schema}, Services: []fixtures.Service{postgres(found[0])},
			Agents: []agent.Agent{script("worker", `echo 'create table fruit (name text);' >schema.sql
				`+psql+` -f schema.sql -c "insert into fruit values ('quince')"; ls /sys/class/net`)},
			Check: func(_ context.Context, a arena.Attempt) error {
				if rows, err := a.Trace.State("db"); err != nil || rows != os.Getenv("WANT")+"\n" {
					return errors.Join(err, fmt.Errorf("the table holds %q", rows))
				}
				return nil
			},
		})
		return
	}
	t.Parallel()
	assert.NilError(t, testenv.HostImage(image, []string{found[0] + "/psql"}, nil))
	t.Cleanup(func() { _ = exec.Command("docker", "rmi", "--no-prune", image).Run() })
	first := testenv.Child(t, "WANT=quince")
	before := first.Report(t, "s")
	assert.Assert(t, is.DeepEqual(outcomes(before), []string{"schema/worker: pass"}), first.Output)
	assert.Equal(t, before.Cases[0].Detail.Answer, "lo")

	after := testenv.Child(t, "EVALKIT_REGRADE="+first.Run, "WANT=plum").Report(t, "s")
	assert.DeepEqual(t, outcomes(after), []string{"schema/worker: fail"})
	assert.Check(t, is.Contains(after.Cases[0].Reason, `the table holds "quince\n"`))
}

func TestARegradeDoesNotCheckAFreshService(t *testing.T) {
	if testenv.InChild() {
		arena.Run(t, arena.Experiment{
			ID: "s", Tasks: []task.Task{sayYes()}, Agents: []agent.Agent{script("worker", "true")}, CheckOnly: true,
			Services: []fixtures.Service{{Name: "web", Port: 8080, Start: func(context.Context) (string, func(), error) {
				web := httptest.NewServer(http.NotFoundHandler())
				return web.Listener.Addr().String(), web.Close, nil
			}}},
			Check: func(context.Context, arena.Attempt) error {
				if os.Getenv("EVALKIT_REGRADE") != "" {
					return errors.New("the service is empty")
				}
				return nil
			},
		})
		return
	}
	t.Parallel()
	again := testenv.Child(t, "EVALKIT_REGRADE="+testenv.Child(t).Run)
	assert.DeepEqual(t, outcomes(again.Report(t, "s")), []string{"yes/worker: pass"})
}
