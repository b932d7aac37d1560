package gitx

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

// readBothWays checks that the file f at ref can be exported and checked out.
func readBothWays(t *testing.T, repo, ref, want string) {
	t.Helper()
	dir := t.TempDir()
	assert.NilError(t, Checkout(t.Context(), repo, ref, dir))
	assert.Equal(t, read(t, dir, "f"), want)
	file, err := Export(t.Context(), filepath.Join(repo, "f"), ref, t.TempDir())
	assert.NilError(t, err)
	assert.Equal(t, read(t, file, ""), want)
}

func userSettings(t *testing.T, text string) {
	dir := t.TempDir()
	write(t, dir, "config", text)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, "config"))
}

func TestAPartialCloneFetchesWhatItLacksWithTheUsersSettings(t *testing.T) {
	origin, _ := newRepo(t)
	commit(t, origin, "second\n")
	commit(t, origin, "third\n")
	git(t, origin, "config", "uploadpack.allowFilter", "true")
	userSettings(t, "[url \"file://"+origin+"\"]\n\tinsteadOf = /short/for/it\n")
	for _, filter := range []string{"blob:none", "tree:0"} {
		clone := t.TempDir()
		git(t, clone, "clone", "-q", "--filter="+filter, "file://"+origin, ".")
		git(t, clone, "remote", "set-url", "origin", "/short/for/it")
		git(t, clone, "checkout", "-q", "--detach")
		git(t, clone, "branch", "-D", "main")
		readBothWays(t, clone, "main~2", "bug\n")
		file, err := Export(t.Context(), filepath.Join(clone, "f"), "main^", t.TempDir())
		assert.NilError(t, err)
		assert.Equal(t, read(t, file, ""), "second\n")
	}
}

func TestAPartialCloneRunsNoProgramThatItsOwnSettingsName(t *testing.T) {
	origin, _ := newRepo(t)
	commit(t, origin, "second\n")
	git(t, origin, "config", "uploadpack.allowFilter", "true")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	scripts := t.TempDir()
	program, mark := filepath.Join(scripts, "program"), filepath.Join(scripts, "ran")
	assert.NilError(t, os.WriteFile(program, []byte("#!/bin/sh\necho >"+mark+"\nexit 1\n"), 0o755))
	t.Setenv("GIT_SSH", "false")
	userSettings(t, "")
	url := "[remote \"origin\"]\nurl = "
	for _, settings := range []string{
		url + "file://" + origin + "\nuploadpack = " + program,
		url + "ext::" + program + "\n[protocol \"ext\"]\nallow = always",
		url + "ssh://127.0.0.1/r\n[core]\nsshCommand = " + program,
		url + "git://" + gone.Listener.Addr().String() + "/r\n[core]\ngitProxy = " + program,
		url + server.URL + "\n[credential \"" + server.URL + "\"]\nhelper = " + program,
		url + server.URL + "\n[core]\naskPass = " + program,
	} {
		clone := t.TempDir()
		git(t, clone, "clone", "-q", "--no-checkout", "--filter=blob:none", "file://"+origin, ".")
		git(t, clone, "config", "--unset", "remote.origin.url")
		write(t, clone, ".git/config", read(t, clone, ".git/config")+settings+"\n")
		_, err := Export(t.Context(), filepath.Join(clone, "f"), "main^", t.TempDir())
		assert.Check(t, err != nil, settings)
		assert.Check(t, os.Remove(mark) != nil, "it ran: %s", settings)

		_, _ = run(t.Context(), clone, nil, environ(), nil, []string{"cat-file", "blob", "main^:f"})
		assert.Check(t, os.Remove(mark), "git itself runs it: %s", settings)
	}
}

func TestARepositoryOfAnotherOwnerIsReadIfTheUserTrustsIt(t *testing.T) {
	repo, _ := newRepo(t)
	// Git has a switch for this, which only a wrapper can pass on.
	bin := t.TempDir()
	write(t, bin, "git", "#!/bin/sh\ncase \"$PWD $*\" in *"+repo+"*) export GIT_TEST_ASSUME_DIFFERENT_OWNER=1;; esac\n"+
		"case \"$PWD\" in "+repo+"*) ;; *) set -- -c \"safe.directory=$PWD\" \"$@\";; esac\nPATH='"+os.Getenv("PATH")+"' exec git \"$@\"\n")
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	userSettings(t, "")
	_, err := Resolve(t.Context(), repo, "main")
	assert.ErrorContains(t, err, "safe.directory")
	userSettings(t, "[safe]\n\tdirectory = "+repo+"\n")
	readBothWays(t, repo, "main", "bug\n")
}

func TestExportRefusesWhatItCannotGive(t *testing.T) {
	repo, _ := newRepo(t)
	write(t, repo, "large", "version https://git-lfs.github.com/spec/v1\noid sha256:"+strings.Repeat("a", 64)+"\nsize 1\n")
	for link, target := range map[string]string{"out": "../x", "abs": repo + "/f", "loop": "loop/a"} {
		assert.NilError(t, os.Symlink(target, filepath.Join(repo, link)))
	}
	git(t, repo, "add", ".")
	git(t, repo, "commit", "-qm", "Add")
	for name, want := range map[string]string{"large": "Git LFS", "out": "leads out", "abs": "leads out", "loop": "does not exist"} {
		_, err := Export(t.Context(), filepath.Join(repo, name), "HEAD", t.TempDir())
		assert.ErrorContains(t, err, want)
	}
}
