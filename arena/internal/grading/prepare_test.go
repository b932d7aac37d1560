package grading

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestRewind(t *testing.T) {
	const history = `git init -q source; cd source
commit() { echo "$1" >file; git add -A; git commit -qm "$1"; }
commit first; commit second; git tag -am v1 v1; commit base; git tag base; commit fix; git tag -am v2 v2; git gc -q; cd ..
`
	for name, tc := range map[string]struct{ arrange, file, log string }{
		"at the fix": {"git clone -q source work; cd work; echo stashed >file; git stash -q", "base", "base second first"},
		"shallow":    {"git clone -q --depth 3 file://$PWD/source work", "base", "base second"},
		"set up":     {"git clone -q source work; cd work; git reset -q --hard base; commit SWE-bench", "SWE-bench", "base second first"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			bash := func(dir, script string) string {
				cmd := exec.Command("bash", "-ec", script, "bash", "base")
				cmd.Dir = dir
				cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1",
					"GIT_AUTHOR_NAME=A", "GIT_COMMITTER_NAME=A", "EMAIL=a@example.com"}
				out, err := cmd.CombinedOutput()
				assert.NilError(t, err, "%s", out)
				return strings.Join(strings.Fields(string(out)), " ")
			}
			bash(dir, history+tc.arrange)
			work := filepath.Join(dir, "work")
			bash(work, rewindScript)
			assert.Equal(t, bash(work, "cat file"), tc.file)
			assert.Equal(t, bash(work, "git log --all --reflog --topo-order --format=%s"), tc.log)
			assert.Equal(t, bash(work, "git tag; git remote; git fsck --full --unreachable --no-progress"), "base v1")
		})
	}
}
