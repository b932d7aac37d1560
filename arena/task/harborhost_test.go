package task

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestTaskCannotTakeTheUsersVariables(t *testing.T) {
	t.Setenv("DEPLOY_TOKEN", "made-up-token-1234")
	t.Setenv("REGION", "north")
	t.Setenv("INDIRECT", "${DEPLOY_TOKEN}")
	t.Setenv(allowedVariables, "REGION,INDIRECT,DEPLOY")
	for _, table := range []string{"environment.env", "verifier.env"} {
		_, err := Load(harborFolder(t, t.TempDir(), tree{"task.toml": table + ".X = 'a${DEPLOY_TOKEN}'"}))
		assert.ErrorContains(t, err, table+".X asks for your variable DEPLOY_TOKEN: if the task may have it, name it in EVALKIT_TASK_ENV")
	}
	got := loadOne(t, harborFolder(t, t.TempDir(), tree{
		"task.toml": "environment.env = {A = '${DEPLOY_TOKEN:-none}', B = '${REGION}', C = '${INDIRECT}', D = '$DEPLOY_TOKEN'}",
	}))
	assert.DeepEqual(t, got.Environment.Vars, tree{"A": "none", "B": "north", "C": "${DEPLOY_TOKEN}", "D": "$DEPLOY_TOKEN"})
}

func TestTaskCannotLinkToTheUsersFiles(t *testing.T) {
	files := tree{"solution/solve.sh": "", "environment/.dockerignore": ""}
	for _, part := range harborParts {
		root := t.TempDir()
		mine, theirs := harborFolder(t, filepath.Join(root, "mine"), files), harborFolder(t, filepath.Join(root, "set", "theirs"), files)
		assert.NilError(t, os.RemoveAll(filepath.Join(theirs, part)))
		assert.NilError(t, os.Symlink(filepath.Join(mine, part), filepath.Join(theirs, part)))
		_, err := Load(filepath.Dir(theirs))
		assert.ErrorContains(t, err, part+" links to ")
		both, err := Load(root)
		assert.NilError(t, err)
		assert.Assert(t, strings.Contains(ids(both), "theirs"))
	}
}
