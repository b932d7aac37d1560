package ecosystem

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/internal/plain"
)

// A goModule is a folder with a go.mod.
type goModule struct {
	dir       string
	workspace string // the folder of the go.work that uses it, if one does
	apart     bool   // a go.work above it does not
}

// root is the folder whose files say what it is built with.
func (m goModule) root() string { return cmp.Or(m.workspace, m.dir) }

// run returns a command that runs script in the module, whose repository is at top.
func (m goModule) run(top, script string) string {
	if m.apart {
		script = "export GOWORK=off; " + script
	}
	return fmt.Sprintf("(cd %s || exit; %s)", plain.ShellWord("./"+path.Join(top, m.dir)), script)
}

// goModules is what a repository's go.mod and go.work files say.
type goModules struct {
	list    []goModule
	files   filediff.Set        // all that choose its dependencies
	fetches bool                // it has dependencies
	uses    map[string][]string // by folder, those of the repository's modules that it is built with
}

func readGoModules(tree Tree) goModules {
	g := goModules{files: filediff.Set{}, uses: map[string][]string{}}
	for _, name := range tree.Names {
		if slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum"}, path.Base(name)) && !strings.Contains("/"+name, "/vendor/") {
			g.files[name] = text(string(tree.Read(name)))
		} else if strings.HasSuffix("/"+name, "/vendor/modules.txt") {
			g.files[name] = text("")
		}
	}
	for _, name := range g.files.Paths() {
		if path.Base(name) != "go.mod" || !goVisits(name) {
			continue
		}
		m := goModule{dir: path.Dir(name)}
		if dir, members := g.workspaceAbove(name); slices.Contains(members, m.dir) {
			m.workspace, g.uses[m.dir] = dir, members
		} else {
			m.apart = dir != ""
		}
		g.list = append(g.list, m)
		file, err := modfile.Parse(name, g.files[name].Data, nil)
		if g.fetches = g.fetches || err != nil || len(file.Require) > 0; err != nil {
			continue
		}
		for _, r := range file.Replace {
			if modfile.IsDirectoryPath(r.New.Path) {
				g.uses[m.dir] = append(g.uses[m.dir], path.Join(m.dir, r.New.Path))
			}
		}
	}
	return g
}

// workspaceAbove returns the folder of the nearest go.work, and those that it uses.
func (g goModules) workspaceAbove(name string) (dir string, members []string) {
	for dir = name; dir != "."; {
		dir = path.Dir(dir)
		if f := g.files[path.Join(dir, "go.work")]; f.Exists() {
			if work, err := modfile.ParseWork("go.work", f.Data, nil); err == nil {
				for _, use := range work.Use {
					members = append(members, path.Join(dir, use.Path))
				}
			}
			return dir, members
		}
	}
	return "", nil
}

// hold reports whether a file is in one of the modules.
func (g goModules) hold(name string) bool {
	return slices.ContainsFunc(g.list, func(m goModule) bool { return m.dir == "." || strings.HasPrefix(name, m.dir+"/") })
}

// affected returns the modules whose tests are run: the one at the top, those
// that hold a changed file or that command names, and those that are built with one.
func (g goModules) affected(changed []string, command string) []goModule {
	touched := map[string]bool{}
	for _, name := range changed {
		dir := path.Dir(name)
		for dir != "." && !slices.ContainsFunc(g.list, func(m goModule) bool { return m.dir == dir }) {
			dir = path.Dir(dir)
		}
		touched[dir] = true
	}
	modules := slices.DeleteFunc(slices.Clone(g.list), func(m goModule) bool {
		return m.dir != "." && !touched[m.dir] && !strings.Contains(command, m.dir) &&
			!slices.ContainsFunc(g.uses[m.dir], func(dir string) bool { return touched[dir] })
	})
	if len(modules) == 0 {
		return g.list
	}
	return modules
}
