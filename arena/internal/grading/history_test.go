//go:build docker

package grading

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/tools/txtar"
	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures"
)

// BenchmarkTenTasks prepares ten states of a project that share their
// dependencies, in a cache that holds only the toolchain. The targets are 5
// x-tenth, and 500 tasks within the default 20 GB.
func BenchmarkTenTasks(b *testing.B) {
	for name, manifest := range map[string]string{"npm-vitest": "package.json", "pip-pytest": "requirements.txt", "setup-py": "requirements.txt"} {
		b.Run(name, func(b *testing.B) {
			root := b.TempDir()
			b.Setenv("EVALKIT_CACHE", root)
			defer func() { assert.Check(b, fixtures.ClearCache(b.Context())) }()
			archive, err := txtar.ParseFile("../../testdata/history/" + name + ".txtar")
			assert.NilError(b, err)
			prepare := func(files map[string]string) (seconds, gigabytes float64) {
				began := time.Now()
				_, err := Prepare(b.Context(), task.Task{ID: name, Files: files}, fixtures.Image{})
				assert.NilError(b, err)
				seconds = time.Since(began).Seconds()
				images, _ := filepath.Glob(root + "/image/*/.external.json")
				for _, image := range images {
					data, _ := os.ReadFile(image)
					gigabytes += gjson.GetBytes(data, "Size").Float() / (1 << 30)
				}
				return seconds, gigabytes
			}
			prepare(map[string]string{manifest: `{"scripts": {"test": "node --test"}}`})
			files := map[string]string{}
			for _, f := range archive.Files {
				files[strings.TrimPrefix(f.Name, "next/")] = string(f.Data)
			}
			var seconds, gigabytes [10]float64
			for i := range 10 {
				files["notes.txt"] = fmt.Sprint(i, rand.Text())
				seconds[i], gigabytes[i] = prepare(files)
			}
			b.ReportMetric(seconds[0], "s/first")
			b.ReportMetric(seconds[9], "s/tenth")
			b.ReportMetric(seconds[0]/seconds[9], "x-tenth")
			b.ReportMetric(gigabytes[0]+499*(gigabytes[9]-gigabytes[0])/9, "GB/500")
		})
	}
}
