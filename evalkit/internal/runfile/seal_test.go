package runfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func sealed(t *testing.T) string {
	t.Helper()
	run := t.TempDir()
	put(t, run, "suite/report.json", "{}")
	put(t, run, "suite/SHA256SUMS", "an agent's file")
	assert.NilError(t, Seal(run))
	assert.NilError(t, Verify(run))
	return run
}

func TestVerify(t *testing.T) {
	run := sealed(t)
	put(t, run, "suite/report.json", "{ }")
	put(t, run, "extra", "")
	assert.NilError(t, os.Remove(filepath.Join(run, "suite", "SHA256SUMS")))
	assert.Error(t, Verify(run), run+` does not match its SHA256SUMS:
"suite/SHA256SUMS" is missing
"suite/report.json" has changed
"extra" is not listed`)

	assert.NilError(t, Seal(run))
	assert.NilError(t, Verify(run))
	assert.ErrorContains(t, Verify(t.TempDir()), "not the folder of a finished run")
}

func TestAnyChangedByteOfTheSumsIsFound(t *testing.T) {
	run := sealed(t)
	data, err := os.ReadFile(filepath.Join(run, "SHA256SUMS"))
	assert.NilError(t, err)
	sums := string(data)
	assert.Equal(t, strings.Count(sums, "\n"), 2)
	for i := range len(sums) {
		damaged := []byte(sums)
		damaged[i] ^= 0x20
		put(t, run, "SHA256SUMS", string(damaged))
		assert.Assert(t, Verify(run) != nil, "byte %d", i)
	}
}

func put(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	assert.NilError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	assert.NilError(t, os.WriteFile(path, []byte(content), 0o666))
}
