package cache

import (
	"os"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/fs"
)

func TestHashFolderFollowsContentOnly(t *testing.T) {
	hash := func(ops ...fs.PathOp) string {
		key, err := HashFolder(fs.NewDir(t, "hash", ops...).Path(), func(name string) bool { return name != "out" })
		assert.NilError(t, err)
		return key
	}
	file := fs.WithFile("a", "one", fs.WithMode(0o644))
	assert.Equal(t, hash(file), hash(fs.WithFile("a", "one", fs.WithMode(0o600)), fs.WithDir("out", file)))
	link := func(dir fs.Path) error { return os.Symlink("one", dir.Path()+"/a") }
	for _, other := range []fs.PathOp{fs.WithFile("a", "two"), fs.WithFile("b", "one"), fs.WithFile("a", "one", fs.WithMode(0o755)), fs.WithDir("d", file), link} {
		assert.Assert(t, hash(file) != hash(other))
	}
}
