package gitx

import (
	"crypto/sha256"
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
)

func TestSubmodulesAreFetchedOrRefusedByName(t *testing.T) {
	t.Setenv("EVALKIT_CACHE", t.TempDir())
	root := t.TempDir()
	for _, name := range []string{"inner", "lib", "app"} {
		assert.NilError(t, os.Mkdir(filepath.Join(root, name), 0o755))
		write(t, filepath.Join(root, name), "f", name)
		assert.NilError(t, Init(t.Context(), filepath.Join(root, name)))
	}
	app := filepath.Join(root, "app")
	for _, link := range [][]string{{"lib", "../inner", "in"}, {"app", "../lib", "third party/c++"}} {
		git(t, filepath.Join(root, link[0]), "-c", "protocol.file.allow=always", "submodule", "add", link[1], link[2])
		git(t, filepath.Join(root, link[0]), "commit", "-m", "Link")
	}
	commit(t, filepath.Join(root, "lib"), "later")
	err := Checkout(t.Context(), app, "HEAD", t.TempDir())
	assert.ErrorIs(t, err, ErrIncomplete)
	assert.ErrorContains(t, err, "the submodule third party/c++: the submodule in:")

	git(t, app, "-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
	program, err := exec.LookPath("git")
	assert.NilError(t, err)
	server := httptest.NewServer(&cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}})
	defer server.Close()
	for _, repo := range []string{app, server.URL + "/app"} {
		dir := t.TempDir()
		assert.NilError(t, Checkout(t.Context(), repo, "HEAD", dir))
		assert.Equal(t, read(t, dir, "third party/c++/f")+" "+read(t, dir, "third party/c++/in/f"), "lib inner")
		assert.Equal(t, git(t, dir, "status", "--porcelain"), "")
	}
	assert.Equal(t, relativeURL("git@example.com:a/b.git", "../c.git"), "git@example.com:a/c.git")
}

func TestLargeFilesAreCopiedOrRefusedByName(t *testing.T) {
	repo, oid := t.TempDir(), fmt.Sprintf("%x", sha256.Sum256([]byte("large")))
	write(t, repo, ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
	write(t, repo, "a.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:"+oid+"\nsize 5\n")
	write(t, repo, "whole.bin", "small")
	assert.NilError(t, Init(t.Context(), repo))
	err := Checkout(t.Context(), repo, "HEAD", t.TempDir())
	assert.ErrorIs(t, err, ErrIncomplete)
	assert.ErrorContains(t, err, "a.bin is kept in Git LFS")

	store, dir := filepath.Join(repo, ".git", "lfs", "objects", oid[:2], oid[2:4]), t.TempDir()
	assert.NilError(t, os.MkdirAll(store, 0o755))
	write(t, store, oid, "large")
	assert.NilError(t, Checkout(t.Context(), repo, "HEAD", dir))
	assert.Equal(t, read(t, dir, "a.bin")+" "+read(t, dir, "whole.bin"), "large small")
	assert.Equal(t, git(t, dir, "status", "--porcelain"), "")
}
