package testlog

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestResultsSurviveANoisyLog(t *testing.T) {
	for format, c := range map[Format]struct{ noise, result, name string }{
		Go:     {`{"Action":"output","Output":"ERROR %d %s\n"}` + "\n", `{"Action":"fail","Test":"TestA"}`, "TestA"},
		Pytest: {"ERROR request %d %s\n", "FAILED t.py::test_a - no", "t.py::test_a"},
		Django: {"%d %s", "\ntest_a (m.C) ... start\nFAIL", "test_a (m.C)"},
		SymPy:  {"step %d %s\n", "test_a start\nF", "test_a"},
	} {
		var log Log
		for i := range 40_000 {
			if fmt.Fprintf(&log, c.noise, i, strings.Repeat("x", 1000)); i == 10_000 {
				fmt.Fprintln(&log, c.result)
			}
		}
		kept := string(log.Bytes())
		assert.Assert(t, log.Dropped > 20<<20 && !log.Overflow && strings.Contains(kept, fmt.Sprintf("[%d bytes are left out", log.Dropped)), format)
		assert.Equal(t, Parse(format, kept).Status[c.name], Failed, format)
	}
}

func TestLogSaysWhenResultsAreLost(t *testing.T) {
	var log Log
	for i := range 40_000 {
		fmt.Fprintf(&log, "PASSED t.py::test_a[%d%s]\n", i, strings.Repeat("x", 1000))
	}
	assert.Assert(t, log.Overflow)
}

func TestALogKeepsItsOwnFormatsResults(t *testing.T) {
	log := Log{Format: "tap"}
	for i := range 16_000 {
		fmt.Fprintf(&log, "ok %d case %[1]d\n# %s\n", i, strings.Repeat("x", 1000))
	}
	assert.Assert(t, log.Dropped > 0)
	assert.Equal(t, len(Parse("tap", string(log.Bytes())).Status), 16_000)
}
