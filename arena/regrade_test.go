//go:build docker

package arena_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

func TestOnlyTheArmThatChangedRunsAgain(t *testing.T) {
	if testenv.InChild() {
		yes, worker := sayYes(), script("worker", `echo "$SAY" >answer; cat /proc/sys/kernel/random/uuid`)
		if os.Getenv("STRICT") != "" {
			yes.Grader.Command = "grep -x yes answer || echo no"
		}
		if os.Getenv("EVALKIT_REGRADE") != "" {
			worker = agent.Claude{Name: "worker", Version: "0.0.0"} // it cannot be fetched, and has no key
		}
		arena.Run(t, arena.Experiment{
			ID: "s", Tasks: []task.Task{yes}, Agents: []agent.Agent{worker},
			Arms: []agent.Arm{{Name: "old", Env: map[string]string{"SAY": "yes!"}}, {Name: "new", Env: map[string]string{"SAY": os.Getenv("SAY")}}},
			Check: func(_ context.Context, a arena.Attempt) error {
				if a.Answer == "" || os.Getenv("VETO") == a.Arm {
					return errors.New("vetoed")
				}
				return nil
			},
		})
		return
	}
	first := testenv.Child(t, "SAY=no")
	out, before := "EVALKIT_OUT="+filepath.Dir(first.Run), first.Report(t, "s")
	assert.DeepEqual(t, outcomes(before), []string{"yes/worker/old: pass", "yes/worker/new: fail"})

	same := testenv.Child(t, out, "EVALKIT_REGRADE=latest", "EVALKIT_MODEL=live")
	assert.Equal(t, same.Report(t, "s").ResultsSHA256, before.ResultsSHA256, same.Output)
	strict := testenv.Child(t, out, "EVALKIT_REGRADE=latest", "STRICT=1")
	assert.Assert(t, strings.Contains(strict.Output, "Verdicts that changed (1): yes/worker/old (pass → fail)"), strict.Output)
	assert.NilError(t, report.Verify(first.Run))

	// As if the test's code had been edited too.
	journal := filepath.Join(first.Run, "s", "journal.ndjson")
	text, err := os.ReadFile(journal)
	assert.NilError(t, errors.Join(err, os.WriteFile(journal, []byte(strings.Replace(string(text), `"code":"`, `"code":"0`, 1)), 0o666)))
	after := testenv.Child(t, "EVALKIT_RESUME="+first.Run, "SAY=yes", "VETO=old").Report(t, "s")
	assert.DeepEqual(t, outcomes(after), []string{"yes/worker/old: fail", "yes/worker/new: pass"})
	assert.Equal(t, after.Cases[0].Detail.Answer, before.Cases[0].Detail.Answer)
	assert.Assert(t, after.Cases[1].Detail.Answer != before.Cases[1].Detail.Answer && after.Reused[0].Attempts == 1)
}
