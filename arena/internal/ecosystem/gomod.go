package ecosystem

import (
	"bytes"
	"path"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/agenteval/agenteval/arena/internal/filediff"
)

func goMixed(name string, _ *Project) bool {
	return slices.Contains([]string{"go.mod", "go.sum", "go.work"}, path.Base(name))
}

// putBackGo gives the tests the modules that they import, as the reference has them.
func putBackGo(name string, v Versions) filediff.File {
	if v.Agent.Equal(v.Reference) {
		return v.Agent
	}
	tested := goTestsImport(v.Project)
	if path.Base(name) == "go.sum" {
		return putBackSums(v, v.Project.reference(path.Join(path.Dir(name), "go.mod")), tested)
	}
	var files [4]*modfile.File
	for i, f := range v.files() {
		files[i] = parseModules(name, f)
	}
	start, fixed, reference, agent := files[0], files[1], files[2], files[3]
	if agent.Syntax == nil || !v.Agent.Exists() {
		return v.Agent
	}
	before := modfile.Format(agent.Syntax)
	for _, r := range slices.Concat(agent.Replace, reference.Replace) {
		old := r.Old.Path
		if !tested(old) || !reflect.DeepEqual(replacing(start, old), replacing(fixed, old)) || reflect.DeepEqual(replacing(agent, old), replacing(reference, old)) {
			continue
		}
		for _, pair := range replacing(agent, old) {
			_ = agent.DropReplace(old, pair[0].Version) // none of these methods can fail
		}
		for _, pair := range replacing(reference, old) {
			_ = agent.AddReplace(old, pair[0].Version, pair[1].Path, pair[1].Version)
		}
	}
	missing := slices.DeleteFunc(slices.Clone(reference.Require), func(r *modfile.Require) bool {
		return !r.Indirect && !tested(r.Mod.Path) || slices.ContainsFunc(agent.Require, func(a *modfile.Require) bool { return a.Mod.Path == r.Mod.Path })
	})
	// In a vendored module, a requirement alone would break the build.
	if slices.ContainsFunc(missing, func(r *modfile.Require) bool { return tested(r.Mod.Path) }) && !v.Project.has(path.Join(path.Dir(name), "vendor/modules.txt")) {
		for _, r := range missing {
			agent.AddNewRequire(r.Mod.Path, r.Mod.Version, r.Indirect)
		}
	}
	if bytes.Equal(modfile.Format(agent.Syntax), before) {
		return v.Agent
	}
	agent.Cleanup()
	return v.with(modfile.Format(agent.Syntax))
}

// parseModules reads a go.mod or a go.work. It returns the zero File for one that is not valid.
func parseModules(name string, f filediff.File) *modfile.File {
	if work, err := modfile.ParseWork(name, f.Data, nil); err == nil && path.Base(name) == "go.work" {
		return &modfile.File{Replace: work.Replace, Syntax: work.Syntax}
	}
	if file, err := modfile.Parse(name, f.Data, nil); err == nil {
		return file
	}
	return &modfile.File{}
}

// replacing returns what f replaces a module's versions with.
func replacing(f *modfile.File, old string) (pairs [][2]module.Version) {
	for _, r := range f.Replace {
		if r.Old.Path == old {
			pairs = append(pairs, [2]module.Version{r.Old, r.New})
		}
	}
	return pairs
}

// putBackSums adds the reference's sums if the tests need one that the agent
// lacks, but not those of the modules that only the code imports.
func putBackSums(v Versions, mod filediff.File, tested func(string) bool) filediff.File {
	ofCode := map[string]bool{}
	for _, r := range parseModules("go.mod", mod).Require {
		ofCode[r.Mod.Path] = !r.Indirect && !tested(r.Mod.Path)
	}
	sums, needed := string(v.Agent.Data)+"\n", false
	for line := range strings.Lines(string(v.Reference.Data)) {
		if name, _, _ := strings.Cut(line, " "); !ofCode[name] && !strings.Contains(sums, strings.TrimSpace(line)) {
			sums, needed = sums+line, needed || tested(name)
		}
	}
	if !needed {
		return v.Agent
	}
	return v.with([]byte(sums))
}
