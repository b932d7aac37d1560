package task

import (
	"encoding/base64"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/gitx"
)

func TestRecordGetsALocalRepositoryOnlyByACommitsHash(t *testing.T) {
	project := writeTree(t, t.TempDir(), tree{"private": "mine", "testdata/keep": ""})
	assert.NilError(t, gitx.Init(t.Context(), project))
	hash, err := gitx.Resolve(t.Context(), project, "")
	assert.NilError(t, err)
	dataset := filepath.Join(project, "testdata", "d.jsonl")
	for _, repo := range []string{project, ".", "..", "file://" + filepath.ToSlash(project), "git@localhost:private"} {
		for commit, loads := range map[string]bool{hash: true, hash[:12]: true, hash[:7]: false, "HEAD": false, "main": false} {
			assert.NilError(t, os.WriteFile(dataset, []byte(instance("x", fields{"repo": repo, "base_commit": commit})), 0o666))
			tasks, err := Load(dataset)
			assert.Check(t, (len(tasks) == 1) == loads && (loads || strings.Contains(err.Error(), "must be a hash")), "%s at %q: %v", repo, commit, err)
		}
	}
}

func TestRecordGetsARepositoryBehindALoginOnlyByACommitsHash(t *testing.T) {
	project := writeTree(t, t.TempDir(), tree{"private": "mine"})
	assert.NilError(t, gitx.Init(t.Context(), project))
	hash, err := gitx.Resolve(t.Context(), project, "")
	assert.NilError(t, err)
	git, err := exec.LookPath("git")
	assert.NilError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.Split(r.URL.Path, "/")[1]
		if _, password, _ := r.BasicAuth(); name != "public" && password != "made-up" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		(&cgi.Handler{Path: git, Root: "/" + name, Args: []string{"http-backend"}, Env: []string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + project}}).ServeHTTP(w, r)
	}))
	defer server.Close()
	t.Setenv("EVALKIT_CACHE", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for name, login := range map[string]tree{
		"public":  {"config": "[credential]\nhelper = false"},
		"helper":  {"config": "[credential]\nhelper = \"!echo username=me; echo password=made-up #\""},
		"header":  {"config": "[http]\nextraHeader = Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("me:made-up"))},
		"rewrite": {"config": "[url \"" + strings.Replace(server.URL, "//", "//me:made-up@", 1) + "\"]\ninsteadOf = " + server.URL},
		"netrc":   {".netrc": "machine 127.0.0.1 login me password made-up"},
	} {
		home := writeTree(t, t.TempDir(), login)
		t.Setenv("HOME", home)
		t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "config"))
		for _, commit := range []string{hash, hash[:7], "HEAD"} { // the hash leaves a mirror, which must not serve the names
			dataset := filepath.Join(home, "d.jsonl")
			assert.NilError(t, os.WriteFile(dataset, []byte(instance("x", fields{"repo": server.URL + "/" + name + "/.git", "base_commit": commit})), 0o666))
			tasks, err := Load(dataset)
			assert.NilError(t, err)
			got, err := gitx.Resolve(t.Context(), tasks[0].Repo, tasks[0].BaseCommit)
			if name == "public" || commit == hash {
				assert.Check(t, got == hash, "%s at %s: %v", name, commit, err)
			} else {
				assert.ErrorContains(t, err, "must be a hash", name)
			}
		}
	}
}
