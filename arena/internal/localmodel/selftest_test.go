//go:build localmodel

package localmodel_test

import (
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/testenv"
	"github.com/agenteval/agenteval/selftest"
)

func TestSelftestScoresOnlyReviewsThatCanBeRead(t *testing.T) {
	if testenv.InChild() {
		client := model.Client{Vendor: gateway.OpenAI} // which leaves a reply's length to the server
		selftest.Run(t, selftest.Experiment{
			ID:        "local",
			Scenarios: []selftest.Scenario{{Name: "vague", Message: "Fix it.", Expected: "Asks what is broken."}},
			Arms:      []agent.Arm{{Instructions: "Reply with one short question."}},
			Chat:      &client,
			Reviewer:  model.Reviewer{Client: client, Criteria: []string{"expected_behavior"}},
			Options:   evalkit.Options{Gates: []evalkit.Gate{evalkit.MinRate(0)}}, // which asks for no extra trials
		})
		return
	}
	r := live(t)
	assert.Assert(t, is.Len(r.Cases, 2))
	for _, row := range r.Cases {
		assert.Check(t, row.Detail.Answer != "" && row.Usage.Requests == 1)
		if row.Outcome == report.Error {
			assert.Check(t, is.Contains(row.Reason, "reviewer: no usable reply"))
			assert.Check(t, is.Len(row.Scores, 0))
			assert.Check(t, r.Code != 0)
			continue
		}
		score, scored := row.Scores["expected_behavior"]
		assert.Check(t, scored && (row.Outcome == report.Pass) == (score == 2), "%s with the scores %v", row.Outcome, row.Scores)
	}
	assert.Check(t, r.OnlineModelCalls >= 4)
	assert.Check(t, reportedWork(r.Report).Output < r.served.Output, "the reviewer's tokens are not the subject's")
	assert.Check(t, is.Equal(r.Environment["reviewer.model"], servedModel(t)))
}
