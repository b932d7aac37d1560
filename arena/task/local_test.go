package task

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/gitx"
)

func TestRecordGetsALocalRepositoryOnlyByACommitsHash(t *testing.T) {
	project := writeTree(t, t.TempDir(), tree{"private": "mine", "testdata/keep": ""})
	assert.NilError(t, gitx.Init(t.Context(), project))
	hash, err := gitx.Resolve(t.Context(), project, "")
	assert.NilError(t, err)
	dataset := filepath.Join(project, "testdata", "d.jsonl")
	for _, repo := range []string{project, ".", "..", "file://" + filepath.ToSlash(project), "git@localhost:private"} {
		for commit, loads := range map[string]bool{hash: true, hash[:12]: true, hash[:7]: false, "HEAD": false, "main": false} {
			assert.NilError(t, os.WriteFile(dataset, []byte(instance("x", fields{"repo": repo, "base_commit": commit})), 0o666))
			tasks, err := Load(dataset)
			assert.Check(t, (len(tasks) == 1) == loads && (loads || strings.Contains(err.Error(), "must be a hash")), "%s at %q: %v", repo, commit, err)
		}
	}
}
