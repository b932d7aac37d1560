//go:build unix

package bounded_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/bounded"
)

func TestPipesDevicesAndHugeFilesAreNotRead(t *testing.T) {
	t.Setenv("EVALKIT_FIXTURES", "/dev") // or a scenario is refused for leaving its plugin
	verify := func(path string) error { return report.Verify(filepath.Dir(path)) }
	for name, read := range map[string]reader{
		"c.csv": cases, "t.jsonl": tasks, "task.toml": tasks, "t.txtar": tasks, "p.json": predictions,
		"report.json": reports, "SHA256SUMS": verify, scenario: scenarios,
	} {
		path := write(t, name, "")
		assert.NilError(t, os.Truncate(path, int64(bounded.Stored)+1)) // sparse
		assert.ErrorContains(t, read(path), "too large: the limit is", name)
		assert.NilError(t, os.Remove(path))
		assert.NilError(t, syscall.Mkfifo(path, 0o666))
		assert.ErrorContains(t, read(path), "pipe, socket or device", name)
		assert.NilError(t, os.Remove(path))
		assert.NilError(t, os.Symlink("/dev/zero", path))
		assert.ErrorContains(t, read(path), "pipe, socket or device", name)
	}
}

// BenchmarkReaders shows the CPU time of each shape at two sizes, ten times apart.
func BenchmarkReaders(b *testing.B) {
	cpu := func() float64 {
		var u syscall.Rusage
		assert.NilError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
		return float64(u.Utime.Nano()+u.Stime.Nano()) / 1e6
	}
	for _, s := range shapes {
		for i, n := range []int{5000, 50_000} {
			b.Run(strings.ReplaceAll(s.name, "/", "-")+[]string{"/1x", "/10x"}[i], func(b *testing.B) {
				path := write(b, s.name, s.text(n))
				b.ReportAllocs()
				start := cpu()
				for b.Loop() {
					assert.NilError(b, s.read(path))
				}
				b.ReportMetric((cpu()-start)/float64(b.N), "cpu-ms/op")
			})
		}
	}
}
