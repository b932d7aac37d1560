//go:build docker

package selftest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/internal/testenv"
	"github.com/agenteval/agenteval/selftest"
)

func TestIgnoredSecretsStayOnTheHost(t *testing.T) {
	const secret = "made-up-s3cret"
	if testenv.InChild() {
		root := os.Getenv("ROOT")
		// In capitals, to show what the agent had and not what was redacted.
		e := shell(t, `{ ls; git remote -v; grep -rh s3cret . "${AGENT_SKILLS_DIR:-.}"; } | tr a-z A-Z`,
			selftest.Scenario{Name: "fixture", Fixture: root + "/clone"},
			selftest.Scenario{Name: "setup", Setup: `cp -r "${PLUGIN_ROOT}/clone/." . && { cat "${PLUGIN_ROOT}/.env" >copied; true; }`})
		e.Plugin, e.Arms = load(t, root), []agent.Arm{{Skills: []string{root + "/clone"}}}
		selftest.Run(t, e)
		return
	}
	root := copyOf(t, bundledPlugin)
	write(t, filepath.Join(root, ".gitignore"), ".env\nclone/\n")
	assert.NilError(t, gitx.Init(t.Context(), root))
	clone := filepath.Join(root, "clone")
	write(t, filepath.Join(clone, ".gitignore"), ".env\n")
	write(t, filepath.Join(clone, "SKILL.md"), "---\nname: pay\ndescription: Pays.\n---\nPay.\n")
	assert.NilError(t, gitx.Init(t.Context(), clone))
	git(t, clone, "remote", "add", "origin", "https://dev:"+secret+"@git.invalid/app.git")
	write(t, filepath.Join(root, ".env"), secret)
	write(t, filepath.Join(clone, ".env"), secret)

	child := testenv.Child(t, "ROOT="+root)
	rows := child.Report(t, t.Name()).Cases
	assert.Assert(t, is.Len(rows, 4), child.Output)
	for _, row := range rows {
		assert.Check(t, is.Contains(row.Detail.Answer, "SKILL.MD"), child.Output)
		assert.Check(t, is.Contains(row.Detail.Answer, "HTTPS://GIT.INVALID/APP.GIT"))
		assert.Check(t, !strings.Contains(row.Detail.Answer, strings.ToUpper(secret)), row.Detail.Answer)
	}
	assert.Check(t, is.Contains(child.Output, "left out of "+clone+", because git ignores them or they link to outside it: .env"))
}
