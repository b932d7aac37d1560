package subtest_test

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/internal/subtest"
	"github.com/agenteval/agenteval/internal/testenv"
)

func TestPackageTestingLeavesAnElementAlone(t *testing.T) {
	for _, id := range []string{"plain", "a b", "a/b", "\t\n\u00a0\u2028\u3000", "\x00\x1b\u200b", "é\xff", `[(\`} {
		element := subtest.Element(id)
		t.Run(element, func(t *testing.T) {
			assert.DeepEqual(t, strings.Split(t.Name(), "/")[1:], []string{element})
		})
	}
}

func TestFilterAgreesWithPackageTesting(t *testing.T) {
	if testenv.InChild() {
		filter := subtest.FromFlags()
		var count int
		for _, id := range []string{"task-3", "task-36", "a_b", "x|y", "(z)"} {
			for _, suffix := range []string{"", "/claude/mcp", "/claude/plain", "/codex/mcp/r2"} {
				var ran bool
				t.Run(id+suffix, func(*testing.T) { ran = true; count++ })
				assert.Equal(t, filter.Selects(t.Name()+"/"+id+suffix), ran, id+suffix)
			}
		}
		fmt.Printf("ran %d\n", count)
		return
	}
	for _, c := range []struct {
		run, skip string
		ran       int
	}{
		{"Filter", "", 20},
		{"Filter/task-3", "", 8},
		{"Filter/^task-3$/claude", "", 3},
		{"Filter///mcp", "", 15},
		{"Filter/a b", "", 4},
		{"Filter/a\tb", "", 4},
		{`Filter/x\|y`, "", 4},
		{"Filter/(36|a_b)/codex", "", 4},
		{"Filter/36|Filter/[(/]", "", 8},
		{"Filter/none", "", 0},
		{subtest.Pattern(t.Name() + "/(z)/claude/mcp"), "", 2},
		{"Filter", "Filter/task", 12},
		{"Filter", "//claude/mcp", 15},
		{"Filter/task", "////r2|/36", 6},
	} {
		r := testenv.Child(t, "-test.run="+c.run, "-test.skip="+c.skip)
		assert.Assert(t, r.Code == 0 && strings.Contains(r.Output, fmt.Sprintf("ran %d\n", c.ran)), "%+v\n%s", c, r.Output)
	}
}
