package selftest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/selftest"
)

func TestAnArmIsWithoutAFileOfItsFixture(t *testing.T) {
	fixture := t.TempDir()
	write(t, filepath.Join(fixture, "AGENTS.md"), "Mind the damson.\n")
	write(t, filepath.Join(fixture, "code"), "")
	r := selftest.Run(t, selftest.Experiment{
		ID: "without", Options: evalkit.Options{Gates: []evalkit.Gate{evalkit.MinRate(0)}},
		Agent:     agent.Command{Args: []string{"bash", "-c", "git status --short; ls; git cat-file --batch-all-objects --batch | grep -ac damson"}},
		Arms:      []agent.Arm{{Without: []string{"AGENTS.md"}}, {}},
		Scenarios: []selftest.Scenario{{Name: "a", Message: "Look.", Fixture: fixture, Check: func(*trace.Trace) error { return nil }}},
	})
	assert.Equal(t, r.Cases[0].Detail.Answer, "code\n0")
	assert.Equal(t, r.Cases[1].Detail.Answer, "AGENTS.md\ncode\n1")
}

func TestAChatsArmsDifferOrAreTheSame(t *testing.T) {
	r := selftest.Run(t, selftest.Experiment{
		ID: "chat", Options: evalkit.Options{Gates: []evalkit.Gate{evalkit.MinRate(0)}},
		Chat:      &model.Client{Script: gateway.Script{gateway.Answer("Hello.")}},
		Reviewer:  model.Reviewer{Client: model.Client{Script: gateway.Script{gateway.Answer("scores: {focus: 2}\nrationale: {focus: Fine.}")}}},
		Arms:      []agent.Arm{{Instructions: "Be brief."}, {Instructions: "Be brief."}, {Name: "long", Instructions: "Be long."}},
		Scenarios: []selftest.Scenario{{Name: "a", Message: "Hello.", Expected: "A greeting.", Criteria: []string{"focus"}}},
	})
	assert.Equal(t, r.Comparisons[0].Metrics[0].Verdict, report.Same)
	assert.DeepEqual(t, r.Comparisons[1].Requests.Differences, []report.Difference{
		{Part: "user's message", Trials: 1, Baseline: []string{"Be brief."}, Treatment: []string{"Be long."}},
	})
}

func TestAPromptsLinksStayInItsRepository(t *testing.T) {
	home := t.TempDir()
	root := filepath.Join(home, "plugin")
	write(t, filepath.Join(home, "diary"), "Private.")
	write(t, filepath.Join(root, "base.md"), "Shared.")
	write(t, filepath.Join(root, "prompts/behaviors/.keep"), "")
	assert.NilError(t, os.Symlink("../base.md", filepath.Join(root, "prompts/_base.md")))
	assert.NilError(t, gitx.Init(t.Context(), root))
	for _, args := range []string{"update-ref refs/remotes/origin/main HEAD", "branch -m work"} {
		_, err := gitx.Run(t.Context(), root, nil, strings.Fields(args)...)
		assert.NilError(t, err)
	}
	assert.NilError(t, os.Symlink("../../../diary", filepath.Join(root, "prompts/behaviors/a.md")))

	text, err := selftest.ReadPrompt(t.Context(), root, "main")
	assert.NilError(t, err)
	assert.Equal(t, text, "Shared.\n\n")
	_, err = selftest.ReadPrompt(t.Context(), root, "")
	assert.ErrorContains(t, err, "set EVALKIT_FIXTURES=")
}
