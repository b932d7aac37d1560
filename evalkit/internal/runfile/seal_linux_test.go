package runfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestSha256sumAgrees(t *testing.T) {
	run, latest := t.TempDir(), filepath.Join(t.TempDir(), "latest")
	names := []string{"a b", " lead", "two  spaces", `back\n`, "new\nline", "*star", "é", "bad\xff", "deep/er/file"}
	for _, name := range names {
		put(t, run, name, name)
	}
	assert.NilError(t, os.Symlink(run, latest))
	assert.NilError(t, os.Symlink("a b", filepath.Join(run, "link")))
	assert.NilError(t, Seal(latest))
	assert.NilError(t, Verify(latest))

	cmd := exec.Command("sha256sum", "-c", "SHA256SUMS")
	cmd.Dir, cmd.Env = run, append(os.Environ(), "LC_ALL=C")
	out, err := cmd.CombinedOutput()
	assert.NilError(t, err, "%s", out)
	assert.Equal(t, strings.Count(string(out), ": OK"), len(names)+1)
}
