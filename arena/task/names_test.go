package task

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/gitx"
)

func commitOf(t *testing.T, before, after tree) Task {
	t.Helper()
	repo := newRepo(t, before)
	git(t, writeTree(t, repo, after), "", "add", "--all")
	git(t, repo, "", "commit", "-qm", "Do it")
	tasks, err := FromHistory(t.Context(), repo, 1)
	assert.NilError(t, err)
	return tasks[0]
}

func TestNewNamesJoinTheProblem(t *testing.T) {
	const declared = "\n\nThe tests use these new or changed declarations:\n\nIn "
	for name, c := range map[string]struct {
		before, after tree
		want          string
	}{
		"moved and unused": {tree{"a.go": "package a\nfunc Old() {}\n"},
			tree{"a.go": "package a\n", "b.go": "package a\nfunc Old() { helper() }\nfunc helper() {}\n", "a_test.go": "package a\n// helper\nvar _ = Old\n"}, ""},
		"go": {tree{"a.go": "package a\nfunc Sum(a int) {}\n"},
			tree{"a.go": "package a\nfunc Sum(a, b int) {}\nfunc Open() *File { return secret }\ntype File struct{ Size, fd int; hidden bool }\ntype cache struct{ Size int }\n",
				"a_test.go": "package a\nvar _, _ = Open().Size, Sum\n"},
			declared + "a.go:\n\n    func Sum(a, b int)\n    func Open() *File\n    type File struct\n        Size, fd int"},
		"python": {tree{"p/a.py": "class Cart:\n    def __init__(self): pass\n"},
			tree{"p/a.py": "class Cart:\n    def __init__(self, tax=0): secret()\n", "tests/test_a.py": "Cart(tax=1)\n"},
			declared + "p/a.py:\n\n    class Cart\n        def __init__(self, tax=0)"},
		"an option": {tree{"a.js": "export function f(o) {}\n"},
			tree{"a.js": "export function f(o) { return o.strict && secret }\n", "a.test.js": "f({strict: true})\n"},
			"\n\nThe tests use these names, which are not yet in the repository: strict."},
		"java": {tree{"src/main/java/A.java": "class A {}\n"},
			tree{"src/main/java/A.java": "class A { int size() { return secret; } int other() {} }\n", "src/test/java/ATest.java": "class ATest { { a.size(); } }\n"},
			declared + "src/main/java/A.java:\n\n    class A\n        int size()"},
		"rust": {tree{"src/lib.rs": "pub struct S;\n"},
			tree{"src/lib.rs": "pub struct S;\nimpl S { fn len(&self) -> u8 { secret() } }\nfn secret() {}\n#[test] fn hidden() { S.len(); }\n"},
			declared + "src/lib.rs:\n\n    impl S\n        fn len(&self) -> u8"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, commitOf(t, c.before, c.after).Problem, "Do it"+c.want) })
	}
}

func TestTestsInsideSourceFiles(t *testing.T) {
	after := tree{
		"src/lib.rs":     "mod new;\nfn f() { FIX }\n\n#[cfg(test)]\nmod checks;\n#[cfg(test)]\nmod tests { fn HIDDEN() {} }",
		"src/new.rs":     "fn FIX() {}\n#[test]\nfn HIDDEN() {}\n",
		"src/checks.rs":  "fn HIDDEN() {}\n",
		"src/settled.rs": "fn g() {}\n\n#[test]\nfn HIDDEN() {}\n",
	}
	got := commitOf(t, tree{"src/lib.rs": "fn f() {}\n#[cfg(test)]\nmod tests { fn old() {} }\n#[test] fn gone() {}\n", "src/settled.rs": "fn g() {}\n"}, after)
	dir := t.TempDir()
	assert.NilError(t, gitx.Checkout(t.Context(), got.Repo, got.BaseCommit, dir))
	git(t, dir, got.Patch, "apply", "--index")
	assert.Assert(t, !strings.Contains(got.Patch, "HIDDEN"), got.Patch)
	assert.Equal(t, git(t, dir, "", "grep", "-c", "FIX"), "src/lib.rs:1\nsrc/new.rs:1\n")
	git(t, dir, got.TestPatch, "apply", "--index")
	assert.Equal(t, git(t, dir, "", "write-tree"), git(t, got.Repo, "", "rev-parse", "HEAD^{tree}"))
}
