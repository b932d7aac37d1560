package parquet_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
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

func TestPageThatHoldsMoreThanItDeclares(t *testing.T) {
	type row struct {
		Text string `parquet:"text,plain"`
	}
	const size = 3 << 20
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Brotli, &parquet.Lz4Raw} {
		var file bytes.Buffer
		assert.NilError(t, parquet.Write(&file, []row{{strings.Repeat("x", size)}}, parquet.Compression(codec), parquet.DataPageStatistics(false)))
		// The first is the page's header. The text is stored after four bytes of length.
		declared := binary.AppendVarint(nil, size+4)
		assert.Assert(t, bytes.Contains(file.Bytes()[:16], declared))
		for lie, want := range map[int64]string{size + 4: "no instance_id", size / 2: "is damaged"} {
			path := filepath.Join(t.TempDir(), "d.parquet")
			assert.NilError(t, os.WriteFile(path, bytes.Replace(file.Bytes(), declared, binary.AppendVarint(nil, lie), 1), 0o644))
			_, err := task.Load(path)
			assert.ErrorContains(t, err, want, codec.String())
		}
	}
}

func TestStructuresAreRead(t *testing.T) {
	type config struct {
		Commands []string `parquet:"test_cmd,list"`
		Parser   string   `parquet:"log_parser"`
	}
	type row struct {
		ID      string `parquet:"instance_id"`
		Problem string `parquet:"problem_statement"`
		Image   string `parquet:"docker_image"`
		Tests   string `parquet:"FAIL_TO_PASS"`
		Config  config `parquet:"install_config"`
	}
	path := filepath.Join(t.TempDir(), "d.parquet")
	assert.NilError(t, parquet.WriteFile(path, []row{{"a", "Fix it.", "own:1", "t", config{[]string{"make", "pytest"}, "parse_log_pytest"}}}))
	tasks, err := task.Load(path)
	assert.NilError(t, err)
	assert.DeepEqual(t, tasks[0].Grader, task.Grader{Format: task.Pytest, Command: "make\npytest", HarnessParser: "pytest"})
}
