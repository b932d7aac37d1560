package ecosystem

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/agenteval/agenteval/internal/plain"
)

// A nodePackage is a package.json.
type nodePackage struct {
	Name    string
	Scripts map[string]string

	dir  string
	json gjson.Result
	// tests is the text of some of its tests, and unbuilt says that they use what only a build makes.
	tests   string
	unbuilt bool
}

func (p nodePackage) needs() map[string]gjson.Result {
	all := map[string]gjson.Result{}
	for _, kind := range []string{"dependencies", "devDependencies", "optionalDependencies"} {
		maps.Copy(all, p.json.Get(kind).Map())
	}
	return all
}

// nodePackages returns the top package, then the members of its workspace.
func nodePackages(tree Tree) []nodePackage {
	read := func(name string) nodePackage {
		data := bytes.TrimPrefix(tree.Read(name), []byte("\uFEFF"))
		p := nodePackage{dir: path.Dir(name), json: gjson.ParseBytes(data)}
		_ = json.Unmarshal(data, &p) // the package manager says what is wrong with it
		return p
	}
	packages := []nodePackage{read("package.json")}
	var workspace struct{ Packages []string }
	_ = yaml.Unmarshal(tree.Read("pnpm-workspace.yaml"), &workspace)
	for _, pattern := range slices.Concat(packages[0].json.Get("workspaces").Array(), packages[0].json.Get("workspaces.packages").Array()) {
		workspace.Packages = append(workspace.Packages, pattern.Str)
	}
	for _, name := range tree.Names {
		member := false
		for _, pattern := range workspace.Packages {
			if name != "package.json" && path.Base(name) == "package.json" && Glob(strings.TrimPrefix(pattern, "!"), path.Dir(name)) {
				member = !strings.HasPrefix(pattern, "!")
			}
		}
		if member && !strings.Contains(name, "node_modules/") {
			packages = append(packages, read(name))
		}
	}
	return packages
}

// nodeHome picks the innermost folder that has tests to run, or the top of its workspace.
func nodeHome(tree Tree, dirs []string) string {
	home := ""
	for _, dir := range dirs {
		packages := nodePackages(tree.sub(dir))
		if home == "" && packages[0].Scripts["test"] != "" || slices.ContainsFunc(packages[1:], func(p nodePackage) bool { return path.Join(dir, p.dir) == dirs[0] }) {
			home = dir
		}
	}
	if home == "" {
		return dirs[len(dirs)-1]
	}
	return home
}

func (p nodePackage) imports(module string) bool {
	return regexp.MustCompile(`(from|require\(|import\()\s*["'](` + module + `)["']`).MatchString(p.tests)
}

// entryFolder finds the first folder of each path in a field such as main or exports.
var entryFolder = regexp.MustCompile(`"(?:\./)?([\w-]+)/[^"]*"\s*(?:[,}\]]|$)`)

// noteTests gives each package its own of the tests, and finds whether they use a folder that it ships but has not committed.
func noteTests(packages []nodePackage, tree Tree, tests map[string]string) {
	for i := range packages {
		p := &packages[i]
		for name, source := range tests {
			if p.dir == "." || strings.HasPrefix(name, p.dir+"/") {
				p.tests += source + "\n"
			}
		}
		if p.tests == "" {
			continue
		}
		for _, m := range entryFolder.FindAllStringSubmatch(p.json.Get("[main,module,bin,exports]").Raw, -1) {
			used := regexp.MustCompile(`["'/]`+m[1]+`["'/]`).MatchString(p.tests) || p.imports(`(\.\./)*\.\./?|`+regexp.QuoteMeta(p.Name)+`(/[^"']*)?`)
			p.unbuilt = p.unbuilt || used && len(tree.sub(path.Join(p.dir, m[1])).Names) == 0
		}
	}
}

// gitHooks matches a step that installs Git hooks, or a browser.
var gitHooks = regexp.MustCompile(`husky|hook|git config|pre-commit|is-ci|(ts-scripts|playwright|cypress) install`)

// ownScripts returns what an install would run of the packages' own scripts, such as
// patch-package. What prepare builds is left to the test command, since it goes stale.
func ownScripts(dir string, packages []nodePackage) (script string) {
	for _, p := range packages {
		steps := slices.Concat(p.steps("postinstall", 0), slices.DeleteFunc(p.steps("prepare", 0), buildStep.MatchString))
		if steps = slices.DeleteFunc(steps, gitHooks.MatchString); len(steps) > 0 {
			script += fmt.Sprintf("(cd %s && export CI=true PATH=$PWD/node_modules/.bin:$OLDPWD/%s/node_modules/.bin:$PATH && timeout 600 bash -c %s)\n",
				plain.ShellWord("./"+path.Join(dir, p.dir)), plain.ShellWord(dir), plain.ShellWord(strings.Join(steps, "\n")))
		}
	}
	return script
}
