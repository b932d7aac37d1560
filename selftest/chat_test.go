package selftest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/testenv"
	"github.com/agenteval/agenteval/selftest"
)

func chat(p *selftest.Plugin, subject gateway.Step) selftest.Experiment {
	e := scripted(p)
	e.Script, e.Chat = nil, &model.Client{Script: gateway.Script{subject}}
	return e
}

func TestChatSubjectGetsTableAndResultsFile(t *testing.T) {
	if testenv.InChild() {
		p := load(t, os.Getenv("EVALKIT_SUITE"))
		e := chat(p, obeys(p.Modules[2].Text))
		e.LeaveOneOut = true
		selftest.Run(t, e)
		return
	}
	root := copyOf(t, bundledPlugin)
	child := testenv.Child(t, "EVALKIT_SUITE="+root)
	assert.Equal(t, child.Code, 0, child.Output)
	for _, line := range []string{
		"vague-bug: PASS\n  survey    0 → 2  (+2)\n  question  0 → 2  (+2)\n  total     0 → 4  (+4)\n",
		"6 of 6 scenarios passed.", "The module 02-ask adds +4.33 ", "The module 01-survey adds +0 ", "The model was scripted",
	} {
		assert.Check(t, is.Contains(child.Output, line))
	}
	r := child.Report(t, "look-first")
	assert.Equal(t, r.Counts, report.Counts{Pass: 24, Fail: 12})
	assert.Check(t, r.Legend.Headline == "treatment: 6 of 6 scenarios passed" && r.Legend.Standings["vague-bug"] == "pass", r.Legend)
	detail := trialOf(t, r, "vague-bug", "treatment").Detail
	assert.DeepEqual(t, detail.OutOf, map[string]float64{"survey": 2, "question": 2, "total": 4})
	assert.Check(t, detail.Request != "")
	files, _ := filepath.Glob(filepath.Join(root, "test", "results", "*"))
	assert.Assert(t, is.Len(files, 1))
	assert.Check(t, is.Regexp(`^\d{4}-\d\d-\d\d-\d{6}\.md$`, filepath.Base(files[0])))
	assert.Check(t, is.Contains(child.Output, "Results: "+files[0]))
	page, err := os.ReadFile(files[0])
	assert.NilError(t, err)
	for _, text := range []string{question, "```text\nDone.\n```", "- survey, 2: Scripted, by whether"} {
		assert.Check(t, is.Contains(string(page), text))
	}
}

func TestPromptThatChangesNothingFailsTheGate(t *testing.T) {
	if testenv.InChild() {
		selftest.Run(t, chat(load(t, copyOf(t, bundledPlugin)), gateway.Answer("```\n<script>alert(1)</script> \x1b[31m{rubric}")))
		return
	}
	child := testenv.Child(t)
	assert.Equal(t, child.Code, 1)
	assert.Check(t, is.Contains(child.Output, "vague-bug: total 0 → 0"))
	assert.Check(t, is.Contains(child.Output, "0 of 6 scenarios passed."))
	page, err := os.ReadFile(filepath.Join(child.Run, "look-first", "results.md"))
	assert.NilError(t, err)
	assert.Check(t, is.Contains(string(page), "````text\n```\n<script>alert(1)</script> \\x1b[31m{rubric}\n````"))
}

func TestUnreadableReviewIsAnErrorAndNeverZero(t *testing.T) {
	if testenv.InChild() {
		e := chat(load(t, copyOf(t, bundledPlugin)), gateway.Answer("Hello."))
		e.Scenarios, e.Reviewer.Client.Script = e.Plugin.Scenarios[:1], gateway.Script{gateway.Answer("Looks fine to me.")}
		selftest.Run(t, e)
		return
	}
	child := testenv.Child(t)
	r := child.Report(t, "look-first")
	assert.Equal(t, child.Code, 1)
	assert.Equal(t, r.Counts, report.Counts{Error: 2})
	assert.Check(t, is.Len(r.Cases[0].Scores, 0))
}

func TestGoTableNeedsNoFolderAndReviewerLearnsNoArm(t *testing.T) {
	if !testenv.Apart(t) {
		return
	}
	const instructions = "Ask before you act."
	reviewer := rewardsQuestion(&selftest.Plugin{})[0]
	var requests []string
	r := selftest.Run(t, selftest.Experiment{
		ID:        "table",
		Scenarios: []selftest.Scenario{{Name: "vague", Conversation: []selftest.Turn{{Role: "user", Content: "Login is slow."}}, Message: "Fix it.", Expected: "Asks what is broken."}},
		Arms:      []agent.Arm{{Instructions: instructions}},
		Chat:      &model.Client{Script: gateway.Script{obeys(instructions)}},
		Reviewer: model.Reviewer{Client: model.Client{Script: gateway.Script{gateway.Then(func(turn gateway.Turn) gateway.Step {
			requests = append(requests, turn.Request)
			return reviewer
		})}}},
	})
	assert.Equal(t, r.Cases[0].Scores["total"], 0.0)
	assert.Equal(t, r.Cases[1].Scores["total"], 8.0)
	assert.Assert(t, is.Len(requests, len(r.Cases)+len(r.Rechecks)))
	assert.Check(t, is.Contains(requests[0], "<user>\nLogin is slow.\n</user>\n\nFix it."))
	assert.Check(t, !regexp.MustCompile(`(?i)baseline|treatment|`+instructions).MatchString(strings.Join(requests, "")))
}

func TestScenariosThatExpectTheSameKeepTheirOwnCriteria(t *testing.T) {
	if !testenv.Apart(t) {
		return
	}
	p := load(t, copyOf(t, bundledPlugin))
	p.Scenarios = []selftest.Scenario{
		{Name: "one", Message: "Fix it.", Expected: "Asks.", Criteria: []string{"survey"}},
		{Name: "two", Message: "Fix it.", Expected: "Asks.", Criteria: []string{"survey", "question"}},
	}
	r := selftest.Run(t, chat(p, obeys(p.Prompt)))
	assert.DeepEqual(t, r.Cases[1].Scores, map[string]float64{"survey": 2, "total": 2})
	assert.DeepEqual(t, r.Cases[3].Scores, map[string]float64{"survey": 2, "question": 2, "total": 4})
}

func TestBadExperimentListsEveryProblem(t *testing.T) {
	if testenv.InChild() {
		selftest.Run(t, selftest.Experiment{
			ID: "bad", Chat: &model.Client{}, LeaveOneOut: true,
			Scenarios: []selftest.Scenario{{Name: "a", Criteria: []string{"charm", "check"}, Check: func(*trace.Trace) error { return nil }}},
			Arms:      []agent.Arm{{Skills: []string{"SKILL.md"}}},
		})
		return
	}
	child := testenv.Child(t)
	assert.Equal(t, child.Run, "")
	for _, complaint := range []string{"LeaveOneOut needs a Plugin", "charm", "no user message", "only Instructions", "score of its Check"} {
		assert.Check(t, is.Contains(child.Output, complaint))
	}
}

func TestAChatThatRunsIntoALimitIsScored(t *testing.T) {
	if testenv.InChild() {
		selftest.Run(t, selftest.Experiment{
			ID: "limits", Options: evalkit.Options{Timeout: 3 * time.Second, Parallel: 3},
			Scenarios: []selftest.Scenario{{Name: "vague", Message: "Fix it.", Expected: "Asks what is broken."}},
			Arms:      []agent.Arm{{Name: "plain"}, {Name: "long", Instructions: "Read everything."}, {Name: "slow", Instructions: "Think hard."}},
			Chat:      &model.Client{},
			Reviewer:  model.Reviewer{Client: model.Client{Script: rewardsQuestion(&selftest.Plugin{}), ForceScripted: true}},
		})
		return
	}
	vendor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch body, _ := io.ReadAll(r.Body); {
		case strings.Contains(string(body), "Think hard."):
			<-r.Context().Done()
		case strings.Contains(string(body), "Read everything."):
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, `{"error":{"message":"prompt is too long"}}`)
		default:
			_, _ = io.WriteString(w, `{"content":[{"type":"text","text":"So"}],"stop_reason":"max_tokens","usage":{"input_tokens":1,"output_tokens":1}}`)
		}
	}))
	defer vendor.Close()
	r := testenv.Child(t, "EVALKIT_MODEL=live", "ANTHROPIC_API_KEY=made-up-key", "ANTHROPIC_BASE_URL="+vendor.URL).Report(t, "limits")
	assert.Equal(t, r.Counts, report.Counts{Fail: 3})
	for i, want := range []string{"output tokens", "context", "time"} {
		assert.Check(t, is.Equal(r.Cases[i].Detail.Limit, want))
		assert.Check(t, is.Contains(r.Cases[i].Scores, "total"))
	}
}

func TestOneScenarioIsRepeatedUntilItsGainIsConfirmed(t *testing.T) {
	if !testenv.Apart(t) {
		return
	}
	p := load(t, copyOf(t, bundledPlugin))
	p.Scenarios = p.Scenarios[:1]
	r := selftest.Run(t, chat(p, obeys(p.Prompt)))
	assert.Equal(t, r.Gates[0].Verdict, "passed")
	assert.Equal(t, r.Counts, report.Counts{Pass: 1, Fail: 1})
	assert.Assert(t, is.Len(r.Rechecks, 10))
}
