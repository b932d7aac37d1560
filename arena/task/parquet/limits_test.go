package parquet_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena/task"
)

func TestHugeRowInASmallFile(t *testing.T) {
	type row struct {
		Patches []string `parquet:"patches,dict"`
	}
	patches := make([]string, 70)
	for i, patch := 0, strings.Repeat("x", 1<<20); i < len(patches); i++ {
		patches[i] = patch
	}
	path := filepath.Join(t.TempDir(), "d.parquet")
	assert.NilError(t, parquet.WriteFile(path, []row{{patches}}))
	_, err := task.Load(path)
	assert.ErrorContains(t, err, "row 1, and all after it, is not read: too large: the limit is 64 MiB")
}
