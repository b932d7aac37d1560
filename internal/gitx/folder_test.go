package gitx

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

const secret = "made-up-s3cret"

func writeAll(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		assert.NilError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		assert.NilError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func gitIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := Run(t.Context(), dir, nil, args...)
	assert.NilError(t, err)
	return strings.TrimSpace(string(out))
}

func repository(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	assert.NilError(t, Init(t.Context(), writeAll(t, dir, files)))
	return dir
}

// share copies dir, checks that no secret went along, and lists the copy outside .git.
func share(t *testing.T, dir string) (copied, files string) {
	t.Helper()
	folder, err := List(t.Context(), dir)
	assert.NilError(t, err)
	copied = t.TempDir()
	assert.NilError(t, folder.CopyTo(t.Context(), copied))
	var names []string
	assert.NilError(t, fs.WalkDir(os.DirFS(copied), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(filepath.Join(copied, name))
			assert.Check(t, !strings.Contains(string(data), secret), name)
			if !strings.Contains(name, ".git") {
				names = append(names, name)
			}
		}
		return err
	}))
	return copied, strings.Join(names, " ")
}

func TestWhatGitIgnoresIsLeftOut(t *testing.T) {
	home := writeAll(t, t.TempDir(), map[string]string{"git/ignore": "*.global\n"})
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	repo := repository(t, t.TempDir(), map[string]string{
		".gitignore": ".env\n*.log\n/app/anchored\nmade/\nnode_modules\n", "app/.gitignore": "keys/\n",
		"app/main": "", "app/tracked.log": "",
	})
	repository(t, filepath.Join(repo, "app/clone"), map[string]string{".gitignore": "own\n", "code": ""})
	writeAll(t, repo, map[string]string{
		".git/info/exclude": "*.local\n", "app/draft": "", "app/new/draft": "", "app/node_modules/x/index.js": "",
		".env": secret, "app/.env": secret, "app/new/.env": secret, "app/anchored": secret, "app/keys/id": secret,
		"app/a.local": secret, "app/a.global": secret, "app/clone/own": secret, "app/node_modules/x/.npmrc": secret,
		"made/app/main": "", "made/app/.env": secret, "made/app/a.local": secret, "made/app/a.global": secret,
	})
	assert.NilError(t, os.MkdirAll(filepath.Join(repo, "app/empty/inner"), 0o755))
	assert.NilError(t, os.Symlink(filepath.Join(repo, ".env"), filepath.Join(repo, "app/link")))
	plain := writeAll(t, t.TempDir(), map[string]string{"main": "", ".gitignore": ".env", ".env": secret, "a.global": secret})

	const app = "clone/code draft main new/draft node_modules/x/index.js tracked.log"
	for dir, want := range map[string]string{
		repo: "app/" + strings.ReplaceAll(app, " ", " app/"), repo + "/app": app, repo + "/made/app": "main", plain: "main",
	} {
		_, got := share(t, dir)
		assert.Check(t, is.Equal(got, want), dir)
	}
	folder, err := List(t.Context(), repo+"/app")
	assert.NilError(t, err)
	assert.Check(t, is.Contains(folder.Names, "empty/inner"))
	assert.Check(t, is.Contains(Notice("app", folder.Ignored), ".env, a.global, a.local, anchored, clone/own, keys, new/.env"))
}

func TestRepositoryKeepsItsHistoryAndLosesItsLogins(t *testing.T) {
	repo := repository(t, t.TempDir(), map[string]string{"main": "1"})
	gitIn(t, repo, "-c", "protocol.file.allow=always", "submodule", "add", repository(t, t.TempDir(), map[string]string{"code": ""}), "lib")
	gitIn(t, repo, "commit", "-m", "Add lib")
	gitIn(t, repo, "clone", "--bare", ".", "origin.git")
	url := "https://dev:" + secret + "@git.invalid/app.git"
	for _, dir := range []string{repo, repo + "/lib", repo + "/origin.git"} {
		for key, value := range map[string]string{
			"remote.origin.url": url, "remote.origin.pushurl": "https://git.invalid/app?token=" + secret, "submodule.lib.url": url,
			"remote.ssh.url": "ssh://git@git.invalid/app", "branch.main.remote": "https://" + secret + "@git.invalid/app",
			"http.https://git.invalid/.extraheader": "Authorization: basic " + secret, "credential.helper": "!echo password=" + secret,
			"url." + url + ".insteadOf": "x:", "remote.origin.proxy": secret, "core.sshCommand": secret, "github.token": secret,
			"user.name": `Dev "D" \ Eloper`,
		} {
			gitIn(t, dir, "config", key, value)
		}
		gitIn(t, dir, "update-ref", "--create-reflog", "-m", "pull "+url+": Fast-forward", "refs/heads/pulled", "HEAD")
		writeAll(t, gitIn(t, dir, "rev-parse", "--absolute-git-dir"), map[string]string{
			"FETCH_HEAD": url, "credentials": url, "config.worktree": url, "remotes/old": url, "lfs/logs/1.log": url,
		})
	}
	writeAll(t, repo, map[string]string{"main": "2"})

	copied, _ := share(t, repo)
	for _, dir := range []string{"", "/lib"} {
		for _, command := range []string{"log --all --format=%H", "status --short", "submodule status", "config user.name", "config remote.ssh.url"} {
			assert.Check(t, is.Equal(gitIn(t, copied+dir, strings.Fields(command)...), gitIn(t, repo+dir, strings.Fields(command)...)), command)
		}
		assert.Check(t, is.Equal(gitIn(t, copied+dir, "remote", "get-url", "origin"), "https://git.invalid/app.git"))
		assert.Check(t, is.Contains(gitIn(t, copied+dir, "reflog", "pulled"), "pull https://git.invalid/app.git"))
	}
}
