//go:build docker

package bench

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

// BenchmarkWarmTrial sets 20 warm Noop trials with a trivial grader, one at a
// time, against two docker runs each. The target is 1 x-wall.
func BenchmarkWarmTrial(b *testing.B) {
	const trials, image = 20, "agenteval-bench"
	assert.NilError(b, testenv.HostImage(image, nil, nil))
	binary := buildSuite(b, "trials")
	var ours, theirs time.Duration
	for b.Loop() {
		runTrials(b, binary, "TestTrivial", "1") // fills the cache
		began := time.Now()
		r := runTrials(b, binary, "TestTrivial", "20")
		ours += time.Since(began) // the whole binary, with the removal of its containers
		assert.Equal(b, r.Counts, report.Counts{Fail: trials})

		began = time.Now()
		for range 2 * trials {
			output, err := exec.Command("docker", "run", "--rm", "--network", "none", "--entrypoint", "true", image).CombinedOutput()
			assert.NilError(b, err, string(output))
		}
		theirs += time.Since(began)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N*trials), "s/trial")
	b.ReportMetric(theirs.Seconds()/float64(b.N*trials), "docker-s")
	b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-wall")
}

// BenchmarkWarmBuildCache sets an Oracle trial of a bundled Go task against the
// same with an empty build cache. The target is 8 x-faster.
func BenchmarkWarmBuildCache(b *testing.B) {
	binary := buildSuite(b, "trials")
	seconds := func(test string) float64 {
		r := runTrials(b, binary, test, "3")
		assert.Equal(b, r.Counts, report.Counts{Pass: 3})
		return middle([]float64{r.Cases[0].Seconds, r.Cases[1].Seconds, r.Cases[2].Seconds})
	}
	var warm, cold float64
	for b.Loop() {
		warm, cold = seconds("TestWarm"), seconds("TestCold")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(warm, "warm-s")
	b.ReportMetric(cold, "cold-s")
	b.ReportMetric(cold/warm, "x-faster")
}

func runTrials(b *testing.B, binary, test, repeat string) *report.Report {
	out := b.TempDir()
	cmd := exec.Command(binary, "-test.run="+test)
	cmd.Dir = filepath.Join("testdata", "trials")
	cmd.Env = append(testenv.Environ(), "EVALKIT_OUT="+out, "EVALKIT_SANDBOX=docker", "EVALKIT_REPEAT="+repeat)
	output, err := cmd.CombinedOutput()
	assert.NilError(b, err, string(output))
	r, err := report.Load(filepath.Join(out, "latest", "trials"))
	assert.NilError(b, err)
	return r
}
