package filediff

import (
	"io/fs"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestLargeFilesStayOnDiskAndOutOfThePatch(t *testing.T) {
	files := Set{
		"big": text(strings.Repeat("x", maxFileSize+1)), "a.txt": text(strings.Repeat("line\n", 20_000)), "empty": text(""),
		"z/th\xe9 \"fix\"": NewFile([]byte("fixed\n"), 0o755), "z/with space": text("too\n"), "link": NewFile([]byte("../big"), fs.ModeSymlink),
	}
	var archive Archive
	defer archive.Close()
	part, err := archive.Add(files.WriteTar)
	assert.NilError(t, err)
	loaded, err := part.Next()
	assert.NilError(t, err)
	assert.Assert(t, len(files.Without(loaded)) == 0 && loaded["big"].OnDisk() && !loaded["a.txt"].OnDisk())
	assert.Assert(t, !loaded["big"].Equal(text(strings.Repeat("x", maxFileSize)+"y")))

	old := Set{"link": text("was a file\n")}
	var patch Patch
	assert.NilError(t, patch.Add(t.Context(), old, loaded, loaded.Paths()))
	assert.Assert(t, strings.HasPrefix(patch.String(), `# left out of this patch: "big" (8388609 bytes`))
	assert.Assert(t, strings.Contains(patch.String()[:front], "+fixed"))
	applied, err := Apply(t.Context(), old, patch.String())
	assert.NilError(t, err)
	assert.DeepEqual(t, files.Without(applied).Paths(), []string{"big"})
}

func TestBinarySecretsStayOutOfThePatch(t *testing.T) {
	files := Set{"db": text("\x00hunter2"), "latin": text("\xe9 hunter2"), "logo": text("\x00"), "text": text("hunter2\n")}
	patch := Patch{Secret: func(content string) bool { return strings.Contains(content, "hunter2") }}
	assert.NilError(t, patch.Add(t.Context(), nil, files, files.Paths()))
	applied, err := Apply(t.Context(), nil, patch.String())
	assert.NilError(t, err)
	assert.DeepEqual(t, applied.Paths(), []string{"logo", "text"})
	assert.Equal(t, patch.Omitted, 2)
}
