package testenv

import (
	"runtime"
	"testing"
)

// GrowsInStep fails unless the work that prepare returns for 10n allocates about
// ten times what that for n does. Quadratic work would take a hundred times.
func GrowsInStep(t *testing.T, n int, prepare func(t testing.TB, n int) (work func())) {
	t.Helper()
	allocated := func(n int) uint64 {
		var before, after runtime.MemStats
		work := prepare(t, n)
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if small, large := allocated(n), allocated(10*n); large > 25*small {
		t.Errorf("%d bytes for %d, but %d for %d", small, n, large, 10*n)
	}
}

// AtTwoSizes benchmarks the same work for n and 10n.
func AtTwoSizes(b *testing.B, n int, prepare func(t testing.TB, n int) (work func())) {
	for i, name := range []string{"1x", "10x"} {
		b.Run(name, func(b *testing.B) {
			work := prepare(b, n+9*n*i)
			b.ReportAllocs()
			start := cpuSeconds()
			for b.Loop() {
				work()
			}
			b.ReportMetric(1000*(cpuSeconds()-start)/float64(b.N), "cpu-ms/op")
		})
	}
}
