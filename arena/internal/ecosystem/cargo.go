package ecosystem

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/agenteval/agenteval/arena/internal/cargo"
	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/internal/plain"
)

func init() {
	register(Ecosystem{
		Name: "cargo", rank: 35, manifests: []string{"Cargo.toml"}, invoked: cargoInvoked, language: rustLanguage,
		Formats: []testlog.Format{testlog.Cargo},
		Command: func([]string) string { return cargoTests }, Setup: setUpCargo,
		settings: []string{".cargo", "rust-toolchain", "rust-toolchain.toml", "nextest.toml"},
		mixed:    func(name string, _ *Project) bool { return path.Base(name) == "Cargo.toml" || path.Ext(name) == ".rs" },
		putBack: func(name string, v Versions) filediff.File {
			if path.Ext(name) == ".rs" {
				return putBackRust(v)
			}
			return putBackTOML(v, func(key string) role { return cargoRole(key, v.Project) })
		},
		output: func(files []string) []string {
			if slices.Contains(files, "Cargo.lock") {
				return []string{"/target/"}
			}
			return []string{"/target/", "/Cargo.lock"}
		},
	})
}

// cargoTests leaves out the examples in documentation, which the agent may rewrite with the code.
const cargoTests = "cargo test --workspace --tests --no-fail-fast"

var (
	cargoInvoked  = regexp.MustCompile(`\bcargo\s`)
	cargoTestOnly = regexp.MustCompile(`^(target\..+\.)?dev[-_]dependencies$|^test$`)
	cargoSteering = regexp.MustCompile(`^(patch|replace|profile\.test|lib\.(test|harness)|package\.autotests)$`)
)

func cargoRole(key string, p *Project) role {
	shared, isShared := strings.CutPrefix(key, "workspace.dependencies.")
	switch {
	case cargoTestOnly.MatchString(key), isShared && onlyTestsUse(shared, p):
		return testOnly
	case cargoSteering.MatchString(key):
		return steering
	}
	return code
}

// A cargoManifest is what is read of a Cargo.toml.
type cargoManifest struct {
	Package struct{ Name string }
	Code    map[string]toml.Primitive `toml:"dependencies"`
	Build   map[string]toml.Primitive `toml:"build-dependencies"`
	Tests   map[string]toml.Primitive `toml:"dev-dependencies"`
	Target  map[string]cargoManifest
}

func readManifest(f filediff.File) (m cargoManifest) {
	_ = toml.Unmarshal(f.Data, &m) // Cargo says what is wrong with it
	return m
}

// onlyTestsUse reports whether the reference has a crate for its tests alone.
func onlyTestsUse(crate string, p *Project) (tests bool) {
	for _, f := range p.solved(slices.DeleteFunc(p.all(), func(name string) bool { return path.Base(name) != "Cargo.toml" })...) {
		m := readManifest(f)
		for _, m := range append(slices.Collect(maps.Values(m.Target)), m) {
			_, inCode := m.Code[crate]
			_, inBuild := m.Build[crate]
			_, inTests := m.Tests[crate]
			if tests = tests || inTests; inCode || inBuild {
				return false
			}
		}
	}
	return tests
}

func setUpCargo(_ context.Context, c Checkout) (*Setup, error) {
	named := c.BuildSystem == "cargo" || c.Format == testlog.Cargo || cargoInvoked.MatchString(c.Command)
	if !named && !c.Open || testlog.For(c.Format).Verifier {
		return nil, nil
	}
	base, err := c.Tree()
	if err != nil {
		return nil, err
	}
	solved, err := c.Solved()
	if err != nil || !slices.Contains(solved.Names, "Cargo.toml") || !named && Main(solved.Names).Name != "cargo" {
		return nil, err
	}
	s := &Setup{Command: cargoTests, Format: testlog.Cargo}
	if c.Network && c.OwnImage { // it fetches for itself, by its image's settings
		return s, nil
	}
	relay, err := cargo.NewRelay()
	if err != nil {
		return nil, err
	}
	files := bothStates(cargoSkeleton(base), cargoSkeleton(solved))
	s.Registry, s.Close = relay, relay.Client.Close
	s.Configure = func(url string) filediff.Set { return filediff.Set{cargo.ConfigFile: text(cargo.RelayConfig(url))} }
	s.Layer = &Layer{Key: "cargo-1", Files: files, Install: func(ctx context.Context, sh Shell) error {
		return install(ctx, sh, relay, cargoInstall(files))
	}}
	s.Warm = func(ctx context.Context, sh Shell) error {
		return sh.WriteHome(ctx, filediff.Set{cargo.ConfigFile: text(cargo.Config(!c.Network))})
	}
	if !c.OwnImage {
		s.Toolchain = func(ctx context.Context, native bool) (Toolchain, error) { return rustToolchain(ctx, native, solved) }
	}
	return s, nil
}

func rustToolchain(ctx context.Context, native bool, tree Tree) (Toolchain, error) {
	want := cargo.Wanted(tree.Read)
	if !native {
		return Toolchain{Image: want.Image()}, nil
	}
	rust, err := cargo.Find(ctx, want)
	if err != nil {
		return Toolchain{}, err
	}
	t, err := cToolchain(ctx) // which links for Rust
	t.Programs, t.Parts = append(t.Programs, rust.Programs()...), append(t.Parts, rust.Parts()...)
	t.Main = Tool{"rust", rust.Home()}
	return t, err
}

// cargoSkeleton returns the manifests and the lock file, with a stand-in for each
// source file that Cargo looks for.
func cargoSkeleton(tree Tree) filediff.Set {
	files := filediff.Set{}
	for _, name := range tree.Names {
		if path.Base(name) == "Cargo.toml" || name == "Cargo.lock" {
			files[name] = text(string(tree.Read(name)))
		}
	}
	for _, name := range tree.Names {
		if path.Ext(name) != ".rs" {
			continue
		}
		dir := path.Dir(name)
		for dir != "." && !files[path.Join(dir, "Cargo.toml")].Exists() {
			dir = path.Dir(dir)
		}
		manifest, inner := string(files[path.Join(dir, "Cargo.toml")].Data), strings.TrimPrefix(name, dir+"/")
		m := cargoTarget.FindStringSubmatch(inner)
		if m != nil && (m[1] == "" || strings.Contains(manifest, `"`+m[1]+`"`)) || strings.Contains(manifest, inner+`"`) || m != nil && strings.HasPrefix(inner, "src/") {
			files[name] = text("#![allow(warnings)]\nfn main() {}\n")
		}
	}
	return files
}

var cargoTarget = regexp.MustCompile(`^(?:build|src/lib|src/main|(?:src/bin|tests|benches|examples)/([^/]+?)(?:/main)?)\.rs$`)

// cargoInstall returns a script that keeps the crates of both states, and compiles them.
// Nothing of the stand-ins stays, for Cargo could take it for the project's own output.
func cargoInstall(files filediff.Set) string {
	states, own := []string{"start", "solved"}, ""
	states = slices.DeleteFunc(states, func(state string) bool { return !files[state+"/Cargo.toml"].Exists() })
	for _, name := range files.Paths() {
		if crate := readManifest(files[name]).Package.Name; path.Base(name) == "Cargo.toml" && crate != "" {
			own += " " + plain.ShellWord(crate)
		}
	}
	return fmt.Sprintf(`export CARGO_HOME=~/.cargo CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback
vendor() { cargo vendor --quiet --respect-source-config --versioned-dirs --no-delete --manifest-path "$1/Cargo.toml" ~/%[1]s >/dev/null; }
mkdir -p ~/%[1]s
vendor %[2]s || exit
vendor %[3]s # to mend its manifest may be the task
printf %%s %[4]s >~/%[5]s
for state in %[6]s; do
	(cd $state && cargo test --quiet --no-run --workspace --tests; for crate in %[7]s; do cargo clean --quiet -p "$crate"; done) >/dev/null 2>&1
done
rm -rf start solved ~/.cargo/registry`, cargo.Crates, states[len(states)-1], states[0], plain.ShellWord(cargo.Config(true)), cargo.ConfigFile, strings.Join(states, " "), cmp.Or(own, "''"))
}
