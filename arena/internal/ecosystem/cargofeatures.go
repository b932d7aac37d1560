package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/internal/plain"
)

// cargoWorkspace picks the top of the workspace to which the first of dirs belongs.
func cargoWorkspace(tree Tree, dirs []string) string {
	for _, dir := range dirs {
		if w := readManifest(text(string(tree.sub(dir).Read("Cargo.toml")))).Workspace; w != nil &&
			!slices.ContainsFunc(w.Exclude, func(other string) bool { return Glob(path.Join(dir, other, "**"), dirs[0]) }) {
			return dir
		}
	}
	return dirs[0]
}

func cargoCommand(dir, command string, features []string) string {
	if dir != "." {
		command = "cd " + plain.ShellWord("./"+dir) + " && " + command
	}
	if len(features) > 0 {
		command += " --features " + plain.ShellWord(strings.Join(features, ","))
	}
	return command
}

var (
	cfgFeature = regexp.MustCompile(`not\((?:[^()]|\([^()]*\))*\)|feature\s*=\s*"([\w+.-]+)"`)
	// oddFeature matches features that need a nightly compiler, or that take something away.
	oddFeature = regexp.MustCompile(`nightly|unstable|bench|rustc|^no[-_]`)
	rustModule = regexp.MustCompile(`^(?:pub(?:\(.*\))? )?mod (\w+);`)
)

// cargoFeatures returns the features, beyond the default ones, without which what the
// reference changes would not be compiled. To turn on all would break many a crate.
func cargoFeatures(base, solved Tree, changed []string, workspace string) (features []string) {
	for _, name := range changed {
		dirs := Named("cargo").above(solved.Names, name)
		if len(dirs) == 0 || cargoWorkspace(solved, dirs) != workspace {
			continue
		}
		crate, inner := solved.sub(dirs[0]), strings.TrimPrefix(name, dirs[0]+"/")
		manifest, old := readManifest(text(string(crate.Read("Cargo.toml")))), map[string]bool{}
		for line := range strings.Lines(string(base.Read(name))) {
			old[strings.TrimSpace(line)] = true
		}
		gates := rustGates(crate.Read(inner), func(line string) bool { return !old[line] })
		for module := strings.TrimSuffix(strings.TrimSuffix(inner, ".rs"), "/mod"); strings.Contains(module, "/"); module = path.Dir(module) {
			for _, parent := range []string{".rs", "/mod.rs", "/lib.rs", "/main.rs"} {
				gates = append(gates, rustGates(crate.Read(path.Dir(module)+parent), func(line string) bool {
					m := rustModule.FindStringSubmatch(line)
					return m != nil && m[1] == path.Base(module)
				})...)
			}
		}
		for _, test := range manifest.Test {
			if test.Path == inner || inner == "tests/"+test.Name+".rs" || strings.HasPrefix(inner, "tests/"+test.Name+"/") {
				gates = append(gates, test.Required...)
			}
		}
		for _, feature := range gates {
			_, declared := manifest.Features[feature]
			if _, optional := manifest.Code[feature]; !declared && !optional || oddFeature.MatchString(feature) || manifest.implies("default", feature, 0) {
				continue
			}
			if dirs[0] != workspace {
				feature = manifest.Package.Name + "/" + feature
			}
			features = append(features, feature)
		}
	}
	slices.Sort(features)
	return slices.Compact(features)
}

func (m cargoManifest) implies(feature, other string, depth int) bool {
	return feature == other || depth < 8 && slices.ContainsFunc(m.Features[feature], func(next string) bool { return m.implies(next, other, depth+1) })
}

// rustGates returns the features that the cfg attributes around the wanted lines ask for.
// It tells by indentation which items hold a line.
func rustGates(source []byte, wanted func(line string) bool) (features []string) {
	type item struct {
		indent int
		gates  []string
	}
	open := []item{{indent: -1}}
	var pending []string
	for raw := range strings.Lines(string(source)) {
		line := strings.TrimSpace(raw)
		var gates []string
		for _, m := range cfgFeature.FindAllStringSubmatch(line, -1) {
			if m[1] != "" {
				gates = append(gates, m[1])
			}
		}
		switch indent := len(raw) - len(strings.TrimLeft(raw, " \t")); {
		case strings.HasPrefix(line, "#![cfg("):
			open[len(open)-1].gates = append(open[len(open)-1].gates, gates...)
		case strings.HasPrefix(line, "#[cfg("):
			pending = append(pending, gates...)
		case line == "", line == "{", line == "where", line[0] == '#', line[0] == ')', strings.HasPrefix(line, "//"):
		default:
			open = append(slices.DeleteFunc(open, func(i item) bool { return i.indent >= indent }), item{indent, pending})
			if pending = nil; wanted(line) {
				for _, i := range open {
					features = append(features, i.gates...)
				}
			}
		}
	}
	return features
}
