package selftest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/gitx"
)

func TestScenarioFileStaysWithinItsPlugin(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	root := filepath.Join(home, "plugin")
	for _, dir := range []string{"private/inner", "project", "plugin/test/scenarios", "plugin/app", "plugin-old"} {
		assert.NilError(t, os.MkdirAll(filepath.Join(home, dir), 0o777))
	}
	link := func(name, target string) { assert.NilError(t, os.Symlink(target, filepath.Join(root, name))) }
	link("shipped", "../project")
	link("up", "..")
	link("inside", "app")
	assert.NilError(t, gitx.Init(t.Context(), filepath.Join(home, "project")))
	assert.NilError(t, gitx.Init(t.Context(), root))
	link("own", "../project")
	link("no-clone", "../private")

	for _, c := range []struct {
		cwd, setup, named, replaced string
		allowed                     bool
	}{
		{cwd: "app", allowed: true},
		{cwd: "inside", allowed: true},
		{cwd: "own", named: home + "/project", allowed: true},
		{setup: "cp -r ${PLUGIN_ROOT}/own .", named: home + "/project", allowed: true},
		{cwd: "own"},
		{setup: "cp -r ${PLUGIN_ROOT}/own ."},
		{cwd: "~/new", setup: "mkdir ~/new", allowed: true},
		{cwd: "~/private/inner", named: "/nowhere:" + home + "/private", allowed: true},
		{cwd: "app", replaced: "~/private", allowed: true},
		{cwd: "~/private"},
		{cwd: "~/private", named: ":" + home + "/project"},
		{cwd: home + "/project"},
		{cwd: "../plugin-old"},
		{cwd: "${PLUGIN_ROOT}/../private"},
		{cwd: "shipped"},
		{cwd: "no-clone"},
		{cwd: "up/project"},
		{setup: "cp -r ${PLUGIN_ROOT}/up/private ."},
		{setup: "cp -r ${PLUGIN_ROOT}/shipped .", replaced: "app"},
	} {
		t.Setenv(gitx.AllowedFolders, c.named)
		file := filepath.Join(root, "test", "scenarios", "a.md")
		assert.NilError(t, os.WriteFile(file, fmt.Appendf(nil, "---\ncwd: %q\nsetup: %q\n---\n# User Message\na\n# Expected Behaviors\nb\n", c.cwd, c.setup), 0o666))
		s, err := readScenario(file)
		assert.NilError(t, err)
		if c.replaced != "" {
			s.Fixture = c.replaced
		}
		stage, err := planStaging(s, root)
		assert.NilError(t, err)
		if _, err = stage.list(t.Context()); c.allowed {
			assert.Check(t, err, "%+v", c)
		} else {
			assert.ErrorContains(t, err, "outside its plugin; to allow that, set EVALKIT_FIXTURES=", "%+v", c)
		}
	}
}
