package testlog

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestReportsAreReadInBoundedMemory(t *testing.T) {
	allocated := func(report string) (uint64, error) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := NewResults(JUnit).AddJUnit([]byte(report))
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc, err
	}
	var sizes []uint64
	for _, n := range []int{300, 3000} {
		var cases strings.Builder
		for i := range n {
			fmt.Fprintf(&cases, `<testcase name="t%d"/>`, i)
		}
		size, err := allocated("<testsuite>" + cases.String() + "</testsuite>")
		assert.NilError(t, err)
		sizes = append(sizes, size)
	}
	assert.Assert(t, sizes[1] < 25*sizes[0], sizes)

	size, err := allocated("<testcase>" + strings.Repeat("<a>", 100_000))
	assert.ErrorContains(t, err, "the limit is 100 levels")
	assert.Assert(t, size <= 2<<20, size)
}
