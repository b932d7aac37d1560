//go:build docker

package selftest_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/testenv"
	"github.com/agenteval/agenteval/selftest"
)

func TestResumeAfterAReviewersErrorAsksNoSubject(t *testing.T) {
	if testenv.InChild() {
		e := shell(t, "echo answer $RANDOM$RANDOM")
		e.Scenarios = []selftest.Scenario{{Name: "one", Message: "Help.", Criteria: []string{"focus"}}}
		e.Reviewer.Client.Script = gateway.Script{gateway.Then(func(turn gateway.Turn) gateway.Step {
			if os.Getenv("BROKEN") != "" || !strings.Contains(turn.Request, "answer ") {
				return gateway.Answer("No verdict.")
			}
			return fullMarks
		})}
		selftest.Run(t, e)
		e.ID, e.Agent, e.Chat = "chat", nil, &model.Client{Script: gateway.Script{gateway.Answer(fmt.Sprint("answer ", os.Getpid()))}}
		selftest.Run(t, e)
		return
	}
	first := testenv.Child(t, "BROKEN=1")
	second := testenv.Child(t, "EVALKIT_RESUME="+first.Run)
	for _, suite := range []string{t.Name(), "chat"} {
		before, after := first.Report(t, suite), second.Report(t, suite)
		assert.Equal(t, before.Counts, report.Counts{Error: 2}, first.Output)
		assert.Equal(t, after.Counts, report.Counts{Pass: 2}, second.Output)
		for i, row := range after.Cases {
			assert.Check(t, is.Equal(row.Detail.Answer, before.Cases[i].Detail.Answer))
			assert.Check(t, is.Equal(row.AttemptFrom, filepath.Base(first.Run)))
		}
	}
}

func TestCheckOfUnknownCallsIsInvalidAndNotReviewed(t *testing.T) {
	if !testenv.InChild() {
		r := testenv.Child(t).Report(t, t.Name())
		assert.Equal(t, r.Counts, report.Counts{Invalid: 2}, r.Cases[0].Reason)
		assert.Check(t, is.Len(r.Cases[0].Scores, 0))
		return
	}
	e := shell(t, `touch a; sh -c "rm a"`)
	e.Reviewer.Client.Script = gateway.Script{fullMarks}
	e.Scenarios = []selftest.Scenario{{Name: "one", Message: "Tidy up.", Criteria: []string{"focus"}, Check: func(calls *trace.Trace) error {
		return calls.NeverCalled(trace.Match{Kind: trace.Shell})
	}}}
	selftest.Run(t, e)
}

func TestFixtureOutlivesAPassingFault(t *testing.T) {
	if testenv.InChild() {
		selftest.Run(t, shell(t, "ls", selftest.Scenario{Name: "one", Setup: `exec 3<>/dev/tcp/` + os.Getenv("MIRROR") +
			`; printf 'GET / HTTP/1.0\r\n\r\n' >&3; grep -q '200 OK' <&3 && touch fetched`}))
		return
	}
	var asked atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer mirror.Close()
	testenv.NeedNamespaces(t) // the process sandbox can reach the mirror
	child := testenv.Child(t, "EVALKIT_SANDBOX=process", "MIRROR="+strings.Replace(mirror.Listener.Addr().String(), ":", "/", 1))
	r := child.Report(t, t.Name())
	assert.Equal(t, r.Counts, report.Counts{Pass: 2}, child.Output)
	assert.Equal(t, r.Cases[0].Detail.Answer, "fetched")
	assert.Equal(t, asked.Load(), int32(2))
}

func TestExtraTrialsGetTheirOwnSandboxes(t *testing.T) {
	if !testenv.Apart(t) {
		return
	}
	e := shell(t, `echo "$0"; cat; ls; touch leftover`, selftest.Scenario{Name: "one"})
	e.Gates = nil
	e.Scenarios[0].Check = func(did *trace.Trace) error {
		if !strings.Contains(did.Answer, "Look hard.") || strings.Contains(did.Answer, "leftover") {
			return errors.New("it was not told, or its sandbox was used")
		}
		return nil
	}
	r := selftest.Run(t, e)
	assert.Equal(t, r.Gates[0].Verdict, "passed")
	assert.Equal(t, len(r.Rechecks), 10)
}
