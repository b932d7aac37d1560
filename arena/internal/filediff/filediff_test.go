package filediff

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/gitx"
)

func text(s string) File { return File{Data: []byte(s), Mode: 0o644} }

func roundTrip(t *testing.T, old, changes Set) string {
	t.Helper()
	patch, err := Diff(t.Context(), old, changes)
	assert.NilError(t, err)
	assert.Assert(t, utf8.ValidString(patch))
	touched, err := Touched(t.Context(), patch)
	assert.NilError(t, err)
	assert.DeepEqual(t, touched, changes.Paths())
	got, err := Apply(t.Context(), old, patch)
	assert.NilError(t, err, patch)
	assert.DeepEqual(t, got, changes)
	return patch
}

func TestEveryKindOfChangeSurvivesAPatch(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "outside")
	old := Set{
		"gone": text("x\n"), "run.sh": text("x\n"), "dos.txt": text("a\r\nb\r\n"), "latin": text("caf\xe9\n"),
		"logo.png": text("\x00\x01"), "was-file": text("x\n"), "was-dir/x": text("x\n"), "retyped": text("x\n"),
	}
	patch := roundTrip(t, old, Set{
		"gone": {}, "run.sh": {Data: []byte("x\n"), Mode: 0o755}, "dos.txt": text("a\r\nc\r\n"), "latin": text("th\xe9\n"),
		"logo.png": text("\x00\x02"), "was-file": {}, "was-file/x": text("\xff"), "was-dir/x": {},
		"was-dir": {Data: []byte(outside), Mode: fs.ModeSymlink}, "retyped": {Data: []byte("../.."), Mode: fs.ModeSymlink},
		".gitattributes": text("* text eol=lf -diff ident\n"), "empty": text(""),
		"a \"b\"\n\t\\é\xff": text("$Id$"), ":(glob)*": text("x"), "-rf": text("x"), "git~1": text("x"),
	})
	assert.Assert(t, strings.Contains(patch, "-b\r\n+c\r\n"), "the attributes file must not hide a change:\n%s", patch)
	_, err := os.Lstat(outside)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestRandomChangesSurviveAPatch(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a\n", "\n", "b\r\n", " ", "\x00", "\xe9", "--- a/x\n", "\\ No newline\n", "é"}
	random := func() File {
		var data []byte
		for range rng.IntN(12) {
			data = append(data, pieces[rng.IntN(len(pieces))]...)
		}
		return []File{{}, {Data: data, Mode: 0o644}, {Data: data, Mode: 0o644}, {Data: data, Mode: 0o755}}[rng.IntN(4)]
	}
	old, changes := Set{}, Set{}
	for i := range 200 {
		name := string(rune('a'+i%10)) + "/" + string(rune('a'+i/10))
		old[name], changes[name] = random(), random()
	}
	roundTrip(t, old, changes.Without(old))
}

func TestApply(t *testing.T) {
	t.Parallel()
	const edit = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b"
	got, err := Apply(t.Context(), Set{"f": text("a\r\n")}, edit)
	assert.NilError(t, err)
	assert.DeepEqual(t, got, Set{"f": text("b\r\n")})

	_, err = Apply(t.Context(), Set{"f": text("other\n")}, edit)
	assert.ErrorIs(t, err, ErrRejected)

	const rename = "diff --git a/old b/new\nsimilarity index 100%\nrename from old\nrename to new\n"
	touched, err := Touched(t.Context(), rename)
	assert.NilError(t, err)
	assert.DeepEqual(t, touched, []string{"new", "old"})
	got, err = Apply(t.Context(), Set{"old": text("a\n")}, rename)
	assert.NilError(t, err)
	assert.DeepEqual(t, got, Set{"old": {}, "new": text("a\n")})

	for _, patch := range []string{"prose", "--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+a\n", "--- /dev/null\n+++ b/.git/config\n@@ -0,0 +1 @@\n+a\n"} {
		_, err = Touched(t.Context(), patch)
		assert.ErrorIs(t, err, ErrRejected, patch)
	}
}

func TestIgnore(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "tracked.log"), nil, 0o644))
	assert.NilError(t, gitx.Init(t.Context(), dir))
	index, err := os.ReadFile(filepath.Join(dir, ".git", "index"))
	assert.NilError(t, err)
	ig, err := NewIgnore(t.Context(), Set{".gitignore": text("*.log\nbuild/\n"), "sub/.gitignore": text("!kept.log\n/tmp\n")}, index, []string{"__pycache__"})
	assert.NilError(t, err)

	kept := []string{"tracked.log", "sub/kept.log", "tmp", ":!x", "*", "builder"}
	dropped := []string{"new.log", "a/build/x", "sub/tmp", "a/__pycache__/x.pyc", "nested/.git/config", ":x.log"}
	for _, paths := range [][]string{append(dropped, kept...), kept} {
		got, err := ig.Filter(t.Context(), paths)
		assert.NilError(t, err)
		assert.DeepEqual(t, got, kept)
	}
}
