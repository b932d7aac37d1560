package parquet_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/internal/testenv"
)

func manyRows(t testing.TB, n int) func() {
	type row struct {
		ID      string   `parquet:"instance_id"`
		Repo    string   `parquet:"repo,dict"`
		Commit  string   `parquet:"base_commit"`
		Problem string   `parquet:"problem_statement,snappy"`
		Tests   []string `parquet:"FAIL_TO_PASS"`
	}
	rows := make([]row, n)
	for i := range rows {
		rows[i] = row{fmt.Sprint("i", i), "o/r", "c", "p", []string{"T", "U"}}
	}
	path := filepath.Join(t.TempDir(), "d.parquet")
	assert.NilError(t, parquet.WriteFile(path, rows, parquet.MaxRowsPerRowGroup(100)))
	return func() {
		tasks, err := task.Load(path)
		assert.Assert(t, err == nil && len(tasks) == n, err)
	}
}

func TestRowsAreReadInStepWithTheirNumber(t *testing.T) { testenv.GrowsInStep(t, 300, manyRows) }

func BenchmarkParquetReaders(b *testing.B) { testenv.AtTwoSizes(b, 3000, manyRows) }
