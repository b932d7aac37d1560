//go:build docker

package arena_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/improve"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/testenv"
)

func TestImproveASkill(t *testing.T) {
	const skill = "---\nname: reply\ndescription: How to reply.\n---\nSay maybe\n"
	better := strings.Replace(skill, "maybe", "yes", 1)
	if testenv.InChild() {
		folder := os.Getenv("SKILL")
		e := arena.Experiment{
			ID: "reply", Arms: []agent.Arm{{Skills: []string{folder}}}, Reflect: true, Options: evalkit.Options{Parallel: 2},
			Agents: []agent.Agent{script("reader", `tail -n1 "$AGENT_SKILLS_DIR/reply/SKILL.md" >answer
				printf '<<<IMPROVEMENTS>>>\nThe skill should tell me to agree.\n<<<END_IMPROVEMENTS>>>\n'`)},
		}
		for i := range 9 {
			task := sayYes()
			task.ID, task.Problem = fmt.Sprint("yes-", i), fmt.Sprintf("Answer question number %d.", i)
			e.Tasks = append(e.Tasks, task)
		}
		arena.Improve(t, e, improve.Config{Skill: folder, Proposer: model.Client{Script: gateway.Script{gateway.Answer("<<<TEXT>>>\n" + better + "<<<END_TEXT>>>")}}})
		return
	}
	file := filepath.Join(t.TempDir(), "SKILL.md")
	assert.NilError(t, os.WriteFile(file, []byte(skill), 0o666))
	r := testenv.Child(t, "SKILL="+filepath.Dir(file))
	read := func(path ...string) string {
		text, err := os.ReadFile(filepath.Join(path...))
		assert.NilError(t, err, r.Output)
		return string(text)
	}
	assert.Equal(t, r.Code, 0, r.Output)
	assert.DeepEqual(t, outcomes(r.Report(t, "reply")), []string{"original/: fail", "edit-1/: pass"})
	assert.Check(t, is.Contains(read(r.Run, "reply", "improvement.patch"), "-Say maybe\n+Say yes\n"))
	assert.Check(t, is.Equal(read(file), skill))
	brief := read(r.Run, "reply-edit-1-proposal", "trials", "proposal", "r1", "brief.txt")
	assert.Check(t, strings.Count(brief, "Answer question number") == 3 && strings.Count(brief, "Its own suggestions") == 3, brief)
	assert.Check(t, !strings.Contains(brief, "did not pass"), "the judge's reason names hidden tests")
}
