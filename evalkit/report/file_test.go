package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/internal/runfile"
)

func TestWriteThenLoad(t *testing.T) {
	sameJSON := cmp.Transformer("JSON", func(raw json.RawMessage) string {
		data, _ := json.Marshal(raw)
		return string(data)
	})
	for _, r := range []*Report{marked(), summarized("")} {
		dir := written(t, r)
		for _, path := range []string{filepath.Join(dir, "report.json"), dir, filepath.Dir(dir)} {
			got, err := Load(path)
			assert.NilError(t, err)
			assert.Assert(t, got.Cases != nil)
			if len(r.Cases) > 0 {
				assert.DeepEqual(t, got.Cases, r.Cases, sameJSON)
			}
			assert.DeepEqual(t, got, r, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Report{}, "Cases"))
		}
		assert.Assert(t, strings.Contains(read(t, dir, "report.json"), `"onlineCost": "not_measured"`))
	}
}

func TestLoadExplains(t *testing.T) {
	for content, want := range map[string]string{
		`{"schemaVersion":2,"cases":[]}`:                             "schemaVersion is 2, but this version of agenteval reads up to 1",
		`{"onlineCost":{"usd":1},"schemaVersion":3}`:                 "schemaVersion is 3",
		`{"schemaVersion":1,"cases":[{"id":"a"`:                      "not a valid report.json",
		`{"schemaVersion":1,"tasks":[]}`:                             "needs schemaVersion and cases",
		"\xff\xfe{\x00":                                              "UTF-16",
		"\ufeff" + `{"schemaVersion":1,"cases":[{"outcome":"won"}]}`: `outcome "won"`,
	} {
		dir := t.TempDir()
		put(t, dir, "report.json", content)
		_, err := Load(dir)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, dir)
	}
	run := t.TempDir()
	_, err := Load(run)
	assert.ErrorIs(t, err, os.ErrNotExist)
	put(t, run, "a/report.json", "")
	put(t, run, "b/report.json", "")
	_, err = Load(run)
	assert.ErrorContains(t, err, "several suites")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAFailedWriteChangesNothing(t *testing.T) {
	r := offline(1000)
	dir := written(t, r)
	before := read(t, dir, "report.json")

	assert.ErrorIs(t, runfile.Write(filepath.Join(dir, "report.json"), func(w *bufio.Writer) error {
		w.Reset(fullDisk{})
		return r.writeJSON(w)
	}), syscall.ENOSPC)
	assert.ErrorIs(t, r.WriteText(fullDisk{}), syscall.ENOSPC)
	r.Cases[999].Actual = json.RawMessage("{")
	assert.ErrorContains(t, r.Write(dir), `case "case-999"`)
	assert.ErrorContains(t, r.Write(filepath.Join(dir, "report.md")), "cannot write the report")

	assert.Equal(t, read(t, dir, "report.json"), before)
	entries, err := os.ReadDir(dir)
	assert.NilError(t, err)
	assert.Equal(t, len(entries), 4)
}

func BenchmarkSummarizeAndWrite(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			r, dir := offline(n), b.TempDir()
			b.ReportAllocs()
			for b.Loop() {
				r.Summarize("")
				assert.NilError(b, r.Write(dir))
			}
		})
	}
}
