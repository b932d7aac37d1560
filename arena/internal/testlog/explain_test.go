package testlog

import (
	"path"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

func TestExplainFindsTheAssertion(t *testing.T) {
	want := map[string]string{
		"pytest/9": "assert [1] == [2]", "pytest/8": "AssertionError: a - b", "gradle/test": "expected:<1> but was:<2>", "maven/each": "wrong: java.lang.AssertionError",
		"jest/verbose": "Expected: 2", "vitest/verbose": "expected 1 to be 2", "cargo/test": "panicked at src/lib.rs:4:26:\nno", "unittest/unittest": "AssertionError",
		"go/verbose": "undefined: undefined\n--- FAIL: TestSplit (0.00s)\n    a_test.go:17: no",
	}
	eachRecording(t, func(t *testing.T, r recording) {
		name := path.Join(path.Base(path.Dir(t.Name())), r.name)
		section, _ := Section(r.files[r.name+".log"])
		got := r.results.Explain(r.results.runner.Plain([]byte(section)), nil)
		assert.Check(t, got != "" && strings.Contains(got, want[name]), got)
		delete(want, name)
	})
	assert.Check(t, cmp.Len(want, 0))
}

func TestExplainPassesOverCanariesAndPasses(t *testing.T) {
	for _, tt := range []struct {
		format    Format
		log, want string
	}{
		{Go, `{"Action":"output","Test":"TestA","Output":"=== RUN   TestA\n    a_test.go:3: all is well\n"}
{"Action":"pass","Test":"TestA"}
{"Action":"output","Test":"TestB","Output":"=== RUN   TestB\n    a_test.go:9: got 1, want 2\n    a_test.go:8: canary Qword\n"}
{"Action":"fail","Test":"TestB"}
`, "    a_test.go:9: got 1, want 2"},
		{Go, `{"Action":"build-output","Output":"./a.go:3:9: undefined: size\n"}
{"Action":"output","Output":"FAIL\ta [build failed]\n"}
`, "./a.go:3:9: undefined: size"},
		{"", "____ test_Qword ____\nE   assert False\n____ test_b ____\nE   assert 1 == 2\n", "____ test_b ____\nE   assert 1 == 2"},
		{"", "Compiling a\nerror[E0425]: cannot find value `x`\n --> src/lib.rs:2:5\n", "error[E0425]: cannot find value `x`\n --> src/lib.rs:2:5"},
		{"", "\x1b[31mno such target\x1b[0m\n", "no such target"},
	} {
		text := For(tt.format).Plain([]byte(tt.log))
		assert.Check(t, cmp.Equal(Parse(tt.format, tt.log).Explain(text, []string{"Qword"}), tt.want))
		assert.Check(t, !strings.Contains(Without(text, []string{"Qword"}), "Qword"))
	}
}
