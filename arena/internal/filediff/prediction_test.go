package filediff

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/internal/gitx"
)

func regular(content string) File { return NewFile([]byte(content), 0o644) }

func checkoutOf(files Set) Checkout {
	return Checkout{
		Read: func(paths []string) (Set, error) {
			found := Set{}
			for _, path := range paths {
				if files[path].Exists() {
					found[path] = files[path]
				}
			}
			return found, nil
		},
		Pack: func([]string) ([]byte, error) { return nil, nil },
	}
}

func TestDamagedPredictions(t *testing.T) {
	base := Set{"f": regular("a\nb\nc\n\n\nz\n"), "g": regular("g\n")}
	const head = "diff --git a/f b/f\n--- a/f\n+++ b/f\n"
	const exact, stale = head + "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n", head + "@@ -1,3 +1,3 @@\n x\n-b\n+B\n c\n"
	fixed := Set{"f": regular("a\nB\nc\n\n\nz\n")}
	blob := Set{"bin": regular("\x00\xff")}
	binary, err := Diff(t.Context(), nil, blob)
	assert.NilError(t, err)
	for _, tc := range []struct {
		patch, note string
		want        Set
	}{
		{exact, "", fixed},
		{stale, "hunk 1 of f has fuzz 1", fixed},
		{"Here it is:\n```diff\n" + stale + "```\nDone.", "fuzz 1", fixed},
		{strings.ReplaceAll(exact, "\n", "\r\n"), "overlooked", fixed},
		{"--- a/f.orig\t2024\n+++ b/f\t2024\n" + stale[len(head):], "fuzz 1", fixed},
		{head + "@@ -1,5 +1,5 @@\n a\n-b\n+B\n c", "overlooked", fixed},
		{head + "@@ -1,5 +1,5 @@\n a\n-b\n+B\n c\n" + binary, "overlooked", fixed.With(blob)},
		{"diff --git a/x b/x\nnew file mode 100755\nindex 0000000..1234567\nBinary files /dev/null and b/x differ\n" + exact, "x is left out", fixed},
		{exact + "Binary files a/y and b/y differ\n" + "--- a/g\n+++ b/g\n@@ -1 +1 @@\n-old\n+g\n", "hunk 1 of g was there already", fixed},
		{stale + "diff --git a/g b/g\nnew file mode 100644\n--- /dev/null\n+++ b/g\n@@ -0,0 +1 @@\n+g\n", "g was so already", fixed},
		{stale + "diff --git a/g b/h\nold mode 100644\nnew mode 100755\nrename from g\nrename to h\n", "fuzz", fixed.With(Set{"g": {}, "h": NewFile([]byte("g\n"), 0o755)})},
		{stale + "--- a/g\n+++ /dev/null\n@@ -1 +0,0 @@\n-g\n", "fuzz", fixed.With(Set{"g": {}})},
		{head + "@@ -1,3 +1,3 @@\n a\n-other\n+B\n c\n", "", nil},
		{head + "@@ -1,3 +1,9 @@\n a\n-b\n+B\n c\n", "", nil},
		{stale + "--- /dev/null\n+++ b/g\n@@ -0,0 +1 @@\n+other\n", "", nil},
		{stale + "--- /dev/null\n+++ b/../out\n@@ -0,0 +1 @@\n+x\n", "", nil},
		{"I could not do it.", "", nil},
	} {
		_, changes, note, err := checkoutOf(base).Predict(t.Context(), tc.patch)
		if tc.want == nil {
			assert.Check(t, is.ErrorIs(err, ErrRejected), tc.patch)
			continue
		}
		assert.Check(t, err, tc.patch)
		assert.Check(t, is.DeepEqual(changes, tc.want), tc.patch)
		assert.Check(t, strings.Contains(note, tc.note) && (note == "") == (tc.note == ""), "%q for %s", note, tc.patch)
	}
}

// No fuzz overlooks a line between two changes.
func TestPredictionForAnEarlierVersionIsMerged(t *testing.T) {
	dir, earlier := t.TempDir(), Set{"f": regular("a\nb\nc\nd\ne\n")}
	assert.NilError(t, earlier.WriteDir(dir))
	assert.NilError(t, gitx.Init(t.Context(), dir))
	patch, err := Diff(t.Context(), earlier, Set{"f": regular("A\nb\nc\nd\nE\n")})
	assert.NilError(t, err)
	c := checkoutOf(Set{"f": regular("a\nb\nC\nd\ne\n")})
	c.Pack = func([]string) ([]byte, error) {
		return gitx.Run(t.Context(), dir, nil, "pack-objects", "--all", "--stdout")
	}
	_, changes, note, err := c.Predict(t.Context(), patch)
	assert.NilError(t, err)
	assert.DeepEqual(t, changes, Set{"f": regular("A\nb\nC\nd\nE\n")})
	assert.Assert(t, is.Contains(note, "three-way"))
}

func TestFuzzAgreesWithGNUPatch(t *testing.T) {
	random, dir, applied := rand.New(rand.NewPCG(1, 2)), t.TempDir(), 0
	word := func() string { return fmt.Sprintln(random.IntN(40)) }
	edit := func(lines []string) []string {
		for range 1 + random.IntN(3) {
			at := random.IntN(len(lines))
			lines = slices.Concat(lines[:at], []string{word(), word()}[random.IntN(3):], lines[at+random.IntN(2):])
		}
		return lines
	}
	run := func(stdin string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
		out, err := cmd.Output()
		return string(out), err
	}
	const rounds = 150
	for range rounds {
		lines := make([]string, 8+random.IntN(30))
		for i := range lines {
			lines[i] = word()
		}
		moved := strings.Join(edit(lines), "")
		assert.NilError(t, Set{"a/f": regular(strings.Join(lines, "")), "b/f": regular(strings.Join(edit(lines), "")), "f": regular(moved)}.WriteDir(dir))
		patch, _ := run("", "diff", "-u", "a/f", "b/f")
		if _, err := run(patch, "patch", "--batch", "--forward", "--fuzz=5", "-p1"); err != nil || patch == "" {
			continue
		}
		want, err := os.ReadFile(filepath.Join(dir, "f"))
		assert.NilError(t, err)
		all, err := sections(patch)
		assert.NilError(t, err)
		got, _, err := all[0].patched(moved)
		assert.NilError(t, err, "%s\n%s", patch, moved)
		assert.Equal(t, got, string(want), "%s\n%s", patch, moved)
		applied++
	}
	assert.Assert(t, applied > rounds/2, "patch applied only %d; is it installed?", applied)
}
