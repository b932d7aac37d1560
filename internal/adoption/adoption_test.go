//go:build docker

package adoption

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

func TestAnotherModuleCanUseTheLibrary(t *testing.T) {
	source := snapshot(t)
	// A module cache of its own keeps these made-up versions out of the real one.
	proxies := "file://" + run(t, ".", nil, "go", "env", "GOMODCACHE") + "/cache/download," + run(t, ".", nil, "go", "env", "GOPROXY")
	env := []string{"GOMODCACHE=" + filepath.Join(t.TempDir(), "mod"), "GOSUMDB=off", "GOWORK=off", "GOPROXY=" + proxies}
	t.Cleanup(func() { run(t, os.TempDir(), env, "go", "clean", "-modcache") })

	t.Run("module zip", func(t *testing.T) {
		env := append(env, "GOPROXY=file://"+serveZip(t, source, "v0.1.0")+","+proxies)
		runSuites(t, newModule(t, env, "v0.1.0"), env)
	})
	t.Run("git URL", func(t *testing.T) {
		for _, args := range []string{"init -q", "add -f .", "-c user.name=dev -c user.email=dev@localhost commit -q -m Release", "tag v0.2.0"} {
			run(t, source, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}, "git", strings.Fields(args)...)
		}
		env := append(env, "GONOPROXY="+library, "GIT_ALLOW_PROTOCOL=file",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+source+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+library)
		dir := newModule(t, env, "v0.2.0")
		runSuites(t, dir, env, "-trimpath")

		// With no module cache and no proxy, the sandbox's program must come from vendor/.
		run(t, dir, env, "go", "mod", "vendor")
		runSuites(t, dir, []string{"GOMODCACHE=" + t.TempDir(), "GOPROXY=off", "GOWORK=off", "EVALKIT_CACHE=" + t.TempDir(), "EVALKIT_SANDBOX=process"}, "-trimpath")
	})
}

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(testenv.Environ(), env...), &complaints
	output, err := cmd.Output()
	assert.NilError(t, err, "%s %s\n%s%s", program, args, output, &complaints)
	return strings.TrimSpace(string(output))
}

// snapshot copies the files that a release would hold.
func snapshot(t *testing.T) string {
	dir := t.TempDir()
	for name := range strings.SplitSeq(run(t, checkout, nil, "git", "ls-files", "-z", "-co", "--exclude-standard"), "\x00") {
		if content, err := os.ReadFile(filepath.Join(checkout, name)); err == nil {
			write(t, filepath.Join(dir, name), content)
		}
	}
	return dir
}

func write(t *testing.T, name string, content []byte) {
	t.Helper()
	assert.NilError(t, os.MkdirAll(filepath.Dir(name), 0o777))
	assert.NilError(t, os.WriteFile(name, content, 0o666))
}

func serveZip(t *testing.T, source, version string) (proxy string) {
	proxy = t.TempDir()
	var archive bytes.Buffer
	assert.NilError(t, zip.CreateFromDir(&archive, module.Version{Path: library, Version: version}, source))
	goMod, err := os.ReadFile(filepath.Join(source, "go.mod"))
	assert.NilError(t, err)
	stem := filepath.Join(proxy, library, "@v", version)
	write(t, stem+".zip", archive.Bytes())
	write(t, stem+".mod", goMod)
	write(t, stem+".info", []byte(`{"Version":"`+version+`"}`))
	return proxy
}

func newModule(t *testing.T, env []string, version string) string {
	dir := t.TempDir()
	assert.NilError(t, os.CopyFS(dir, os.DirFS("testdata/user")))
	write(t, filepath.Join(dir, "go.mod"), []byte("module example.com/user\n\ngo 1.26.0\n\nrequire "+library+" "+version+"\n"))
	run(t, dir, env, "go", "mod", "tidy")
	installed, err := os.Stat(run(t, dir, env, "go", "list", "-m", "-f", "{{.Dir}}", library))
	assert.NilError(t, err)
	assert.Equal(t, installed.Mode()&0o222, os.FileMode(0), "the module cache is read-only")
	return dir
}

func runSuites(t *testing.T, dir string, env []string, flags ...string) {
	t.Helper()
	run(t, dir, append([]string{"EVALKIT_SANDBOX=docker"}, env...), "go", append([]string{"test", "-vet=off"}, flags...)...)
	latest := filepath.Join(dir, ".evalkit", "latest")
	run(t, latest, nil, "sha256sum", "-c", "--quiet", "SHA256SUMS")
	for _, suite := range []string{"suite", "replay", "arena"} {
		r, err := report.Load(filepath.Join(latest, suite))
		assert.NilError(t, err)
		assert.Check(t, is.Equal(r.Counts, report.Counts{Pass: 1}), suite)
	}
}
