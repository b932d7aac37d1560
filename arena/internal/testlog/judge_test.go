package testlog

import (
	"cmp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestJudge(t *testing.T) {
	const unbuilt = "--- PASS: TestA (0.00s)\nFAIL\tm/cgo [build failed]\n"
	for _, tc := range []struct {
		name, log, reference string
		format               Format
		f2p, p2p             string
		exit                 int
		failOnly             bool
		reason               string // empty if resolved
		swebench             bool
	}{
		{name: "an unlisted failure", log: "PASSED t.py::a\nFAILED t.py::z", f2p: "t.py::a", exit: 1, swebench: true},
		{name: "nothing ran", log: "SyntaxError", f2p: "t.py::a", exit: 2, reason: "no test ran"},
		{name: "missing", log: "PASSED t.py::a", f2p: "t.py::a", p2p: "t.py::b", reason: "t.py::b (missing)"},
		{name: "skipped to pass", log: "t.py::a SKIPPED", f2p: "t.py::a", reason: "(skipped)"},
		{name: "skipped to keep", log: "t.py::a SKIPPED", p2p: "t.py::a", swebench: true},
		{name: "dodged", log: "XFAIL t.py::a", reference: "PASSED t.py::a", f2p: "t.py::a", reason: "(xfail)", swebench: true},
		{name: "xfail as the reference", log: "XFAIL t.py::a", reference: "XFAIL t.py::a", f2p: "t.py::a", swebench: true},
		{name: "bad exit", log: "PASSED t.py::a", f2p: "t.py::a", exit: 3, reason: "exited with code 3"},
		{name: "overruled", log: "FAILED t.py::a\nPASSED t.py::a", reference: "PASSED t.py::a", f2p: "t.py::a", reason: "(failed)", swebench: true},
		{name: "retried as the reference", log: "FAILED t.py::a\nPASSED t.py::a", reference: "FAILED t.py::a\nPASSED t.py::a", f2p: "t.py::a", swebench: true},
		{name: "cut ID disagrees", log: "PASSED t.py::f[a b]\nFAILED t.py::f[a c] - boom", f2p: "t.py::f[a", exit: 1, reason: "(missing)"},
		{name: "cut ID agrees", log: "PASSED t.py::f[a b]\nPASSED t.py::f[a c]", f2p: "t.py::f[a", p2p: "[100%]", swebench: true},
		{name: "whole ID is no prefix", log: "PASSED t.py::f[a]", f2p: "t.py::f", reason: "(missing)"},
		{name: "path parameter", log: "PASSED t.py::f[/testbed/t.py]", f2p: "t.py::f[/t.py]", swebench: true},
		{name: "fail only, missing", log: "PASSED t.py::z", f2p: "t.py::a", failOnly: true, swebench: true},
		{name: "fail only, failed", log: "FAILED t.py::a", f2p: "t.py::a", exit: 1, failOnly: true, reason: "(failed)"},
		{name: "fail only, nothing ran", f2p: "t.py::a", failOnly: true, reason: "no test ran"},
		{name: "long Django name", format: Django, log: "test_a (m.T.test_a) ... ok", f2p: "test_a (m.T)", swebench: true},
		{name: "broke a package", format: Go, log: unbuilt, f2p: "TestA", exit: 1, reason: "m/cgo"},
		{name: "package never builds", format: Go, log: unbuilt, reference: unbuilt, f2p: "TestA", exit: 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			format := cmp.Or(tc.format, Pytest)
			list := func(id string) []string { return strings.FieldsFunc(id, func(r rune) bool { return r == '\n' }) }
			rules := Rules{list(tc.f2p), list(tc.p2p), tc.failOnly, Parse(format, tc.reference)}
			j := rules.Judge(Parse(format, tc.log), tc.exit)
			assert.Equal(t, j.Resolved, tc.reason == "", j.Reason)
			assert.Assert(t, strings.Contains(j.Reason, tc.reason), j.Reason)
			assert.Equal(t, j.SWEBench, tc.swebench)
		})
	}
}

func TestQualifiedNames(t *testing.T) {
	results := &Results{runner: For(JUnit), Status: statuses{
		"a.Good.one()": Passed, "a.Good.each(int)[1]": Passed, "a.Good.each(int)[2]": Passed,
		"a.Good.off": Skipped, "a.Good.Inner.deep": Passed, "a.GoodEnough.x": Failed,
		"a.Mixed.x[1]": Passed, "a.Mixed.x[2]": Errored, "a.Dodged.x": Passed, "a.Dodged.y": Skipped,
	}}
	reference := &Results{runner: For(JUnit), Status: statuses{"a.Good.off": Skipped}}
	for id, want := range map[string]Status{
		"a.Good": Passed, "core:a.Good#one": Passed, ":x:y:a.Good#each": Passed, "a.Good+Inner": Passed,
		"a.Good > one()": Passed, "Good#one": Passed, "a.Good#on": Missing, "a.Goo": Missing,
		"a.Good#off": Skipped, "a.Mixed": Errored, "a.Mixed#x": Errored, "a.Dodged": Skipped,
	} {
		j := Rules{FailToPass: []string{id}, Reference: reference}.Judge(results, 1)
		assert.Equal(t, j.Tests[0].Status, string(want), id)
		assert.Equal(t, j.Resolved, want == Passed, id)
	}
	assert.DeepEqual(t, results.Passing("a.Mixed#*"), []string{"a.Mixed.x[1]"})
	assert.Equal(t, len(results.Passing("*")), 6)
}
