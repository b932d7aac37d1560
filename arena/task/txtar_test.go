package task

import (
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
)

const sections = `-- go.mod --
module m
-- a.go --
bug
-- old.go --
old
-- fix: a.go --
fixed
-- fix: sub/new.go --
new
-- delete: old.go --
-- test: a_test.go --
test
`

func TestTxtar(t *testing.T) {
	text := `Tags: one, two
fail-to-pass: TestA, TestB
pass_to_pass: ["TestC/a,b"]
pass_to_pass: TestD
time_limit: 5m
setup: make a
setup: make b
network: true
format: Go

Fix it.

Soon.
` + sections
	got := loadOne(t, writeFile(t, "mine.txtar", text))
	assert.DeepEqual(t, got, Task{
		ID: "mine", Source: "txtar", Problem: "Fix it.\n\nSoon.", BuildSystem: "go", Tags: []string{"one", "two"},
		FailToPass: []string{"TestA", "TestB"}, PassToPass: []string{"TestC/a,b", "TestD"}, TimeLimit: 5 * time.Minute,
		Files:       tree{"go.mod": "module m\n", "a.go": "bug\n", "old.go": "old\n"},
		Environment: Environment{Setup: []string{"make a", "make b"}, Network: true}, Grader: Grader{Format: Go},
		Patch: got.Patch, TestPatch: got.TestPatch,
	})
	dir := newRepo(t, got.Files)
	git(t, dir, got.Patch, "apply", "--index")
	assert.Equal(t, git(t, dir, "", "grep", ""), "a.go:fixed\ngo.mod:module m\nsub/new.go:new\n")
	git(t, dir, got.TestPatch, "apply", "--index")
	assert.Equal(t, git(t, dir, "", "grep", "test"), "a_test.go:test\n")

	saved := "\ufeff" + strings.NewReplacer(" --\n", " -- \r\n", "\n", "\r\n").Replace(text)
	assert.DeepEqual(t, loadOne(t, writeFile(t, "mine.txtar", saved)), got)
}

func TestTxtarWithoutHeader(t *testing.T) {
	for _, problem := range []string{"parser: handle tabs\n\nThey break.", "It crashes.\ncommand: go run .", "Task: fix it", "Foot: it is cut off"} {
		got := loadOne(t, writeFile(t, "t.txtar", problem+"\n"+sections))
		assert.Equal(t, got.Problem, problem)
		assert.Assert(t, got.DeriveTests)
	}
}

func TestBadTxtar(t *testing.T) {
	for text, want := range map[string]string{
		sections:                                   "no problem statement",
		"Fix.\n":                                   "no repository files",
		"Fix.\n-- go.mod --\n":                     "lists no tests",
		"fail_to_pas: T\n\nFix.\n" + sections:      `header line "fail_to_pas: T": want one of tags,`,
		"tags: a\nFix.\n" + sections:               "a blank line ends the header",
		"format: cobol\n\nFix.\n" + sections:       "want one of [automake cargo django",
		"Fix.\n" + sections + "-- ../x --\n":       "want a path inside the repository",
		"Fix.\n" + sections + "-- .git/x --\n":     "want a path inside the repository",
		"Fix.\n" + sections + "-- test: a.go --\n": "a.go is given twice",
		"Fix.\n" + sections + "-- tests: x --\n":   "want a plain path",
		"Fix.\n" + sections + "-- delete: x --\n":  "no such file",
	} {
		tasks, err := Load(writeTree(t, t.TempDir(), tree{"bad.txtar": text, "good.txtar": "Fix.\n" + sections, "index.json": "{}"}))
		assert.Equal(t, ids(tasks), "good")
		assert.ErrorContains(t, err, "task bad: ")
		assert.ErrorContains(t, err, want)
	}
}
