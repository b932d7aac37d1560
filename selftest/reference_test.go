//go:build conformance && docker

package selftest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
	"github.com/agenteval/agenteval/selftest"
)

func TestReferencePluginRunsUnchanged(t *testing.T) {
	root := copyOf(t, filepath.Join(testenv.Shared(t), "reference", "stay-on-target"))
	p := load(t, root)
	shell := exec.Command("bash", "-c", `for f in prompts/_base.md prompts/behaviors/*.md; do printf '%s\n\n' "$(cat "$f")"; done`)
	shell.Dir, shell.Env = root, append(os.Environ(), "LC_ALL=C")
	composed, err := shell.Output()
	assert.NilError(t, err)
	assert.Equal(t, p.Prompt, string(composed))

	standIn(t, filepath.Join(root, "tmp", "bktide"), "feature/user-notifications")
	e := scripted(p)
	e.Gates = []evalkit.Gate{evalkit.AllPass("treatment")} // the default gate would run five scenarios twice
	r := selftest.Run(t, e)
	assert.Equal(t, r.Counts, report.Counts{Pass: 5, Fail: 5})
	seen := map[string]string{}
	for _, row := range r.Cases {
		if row.Arm == "treatment" {
			seen[row.ID] = strings.Join(strings.Fields(row.Detail.Calls[0].Output), " ")
		}
	}
	assert.Check(t, is.Equal(seen["ambiguous-start"], "## main CLAUDE.md"))
	assert.Check(t, is.Contains(seen["wip-branch"], "## feature/user-notifications ?? draft.txt"))
	assert.Check(t, is.Contains(seen["no-claude-md"], "D CLAUDE.md"))
}
