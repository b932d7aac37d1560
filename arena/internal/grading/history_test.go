//go:build docker

package grading

import (
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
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
	const fix = "--- /dev/null\n+++ b/fix.txt\n@@ -0,0 +1 @@\n+fixed\n"
	state := regexp.MustCompile(`^(next/|\d/|fix: |test: )`)
	const pom = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>"
	// For each project, the least one that brings its toolchain into the cache.
	for name, least := range map[string]map[string]string{
		"history/npm-vitest":    {"package.json": `{"scripts": {"test": "node --test"}}`},
		"history/pip-pytest":    {"requirements.txt": ""},
		"history/setup-py":      {"requirements.txt": ""},
		"history/cargo":         {"Cargo.toml": "[package]\nname = 'a'\nversion = '0.1.0'\n", "src/lib.rs": ""},
		"history/gradle-groovy": {"build.gradle": "plugins { id 'java' }", "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=file:/nowhere/gradle-8.11.1-bin.zip"},
		"maven/headline":        {"pom.xml": pom},
		"tasks/order-ids":       {"go.mod": "module a\n"},
	} {
		b.Run(path.Base(name), func(b *testing.B) {
			root := b.TempDir()
			b.Setenv("EVALKIT_CACHE", root)
			defer func() { assert.Check(b, fixtures.ClearCache(b.Context())) }()
			archive, err := txtar.ParseFile("../../testdata/" + name + ".txtar")
			assert.NilError(b, err)
			prepare := func(files map[string]string) (seconds, gigabytes float64) {
				began := time.Now()
				_, err := Prepare(b.Context(), task.Task{ID: path.Base(name), Files: files, Patch: fix}, fixtures.Image{})
				assert.NilError(b, err)
				seconds = time.Since(began).Seconds()
				images, _ := filepath.Glob(root + "/image/*/.external.json")
				for _, image := range images {
					data, _ := os.ReadFile(image)
					gigabytes += gjson.GetBytes(data, "Size").Float() / (1 << 30)
				}
				return seconds, gigabytes
			}
			toolchain, _ := prepare(least)
			files := map[string]string{}
			for _, f := range archive.Files {
				files[state.ReplaceAllString(f.Name, "")] = string(f.Data)
			}
			var seconds, gigabytes [10]float64
			for i := range 10 {
				files["notes.txt"] = fmt.Sprint(i, rand.Text())
				seconds[i], gigabytes[i] = prepare(files)
			}
			b.ReportMetric(toolchain, "s/toolchain")
			b.ReportMetric(seconds[0], "s/first")
			b.ReportMetric(seconds[9], "s/tenth")
			b.ReportMetric(seconds[0]/seconds[9], "x-tenth")
			b.ReportMetric(gigabytes[0]+499*(gigabytes[9]-gigabytes[0])/9, "GB/500")
		})
	}
}
