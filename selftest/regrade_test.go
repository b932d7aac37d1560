//go:build docker

package selftest_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/testenv"
	"github.com/agenteval/agenteval/selftest"
)

func TestOnlyWhatIsNewIsPaidFor(t *testing.T) {
	if testenv.InChild() {
		e := shell(t, "cat /proc/sys/kernel/random/uuid")
		e.Scenarios = []selftest.Scenario{{Name: "one", Message: "Help.", Expected: "Helps" + os.Getenv("EXPECTED"), Criteria: []string{"focus"}}}
		e.ID, e.Reviewer, e.Arms = "agent", model.Reviewer{}, []agent.Arm{{Instructions: "Be brief" + os.Getenv("EDIT")}}
		selftest.Run(t, e)
		e.ID, e.Agent, e.Chat = "chat", nil, &model.Client{}
		selftest.Run(t, e)
		return
	}
	var answers, reviews atomic.Int32
	vendor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := "scores: {focus: 2}"
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "Helps") {
			reviews.Add(1)
		} else {
			text = fmt.Sprint("answer ", answers.Add(1))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"content":[{"type":"text","text":%q}],"stop_reason":"end_turn","usage":{"input_tokens":10,"output_tokens":1}}`, text)
	}))
	defer vendor.Close()
	live, out := "EVALKIT_MODEL=live ANTHROPIC_API_KEY=made-up-key-4711 ANTHROPIC_BASE_URL="+vendor.URL, "EVALKIT_OUT="+t.TempDir()
	var first testenv.Result
	for i, step := range []struct {
		settings string
		paid     [2]int32 // answers and reviews
		reused   int
	}{
		{live, [2]int32{2, 4}, 0},
		{"EVALKIT_REGRADE=latest", [2]int32{2, 4}, 2},
		{live + " EVALKIT_REGRADE=latest EXPECTED=!", [2]int32{2, 8}, 2},
		{live + " EVALKIT_RESUME=latest EXPECTED=! EDIT=!", [2]int32{3, 10}, 1},
	} {
		r := testenv.Child(t, append(strings.Fields(step.settings), out)...)
		if i == 0 {
			first = r
		}
		assert.Equal(t, [2]int32{answers.Load(), reviews.Load()}, step.paid, r.Output)
		for _, suite := range []string{"agent", "chat"} {
			got, want := r.Report(t, suite), first.Report(t, suite)
			assert.Equal(t, got.Counts, report.Counts{Pass: 2}, r.Output)
			assert.Equal(t, got.Cases[0].Detail.Answer, want.Cases[0].Detail.Answer)
			assert.Equal(t, got.ResultsSHA256 == want.ResultsSHA256, i < 2)
			assert.Assert(t, i == 0 || got.Reused[0].Attempts == step.reused && got.Reused[0].Run == filepath.Base(first.Run))
		}
	}
}
