package cargo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/mod/semver"
)

// A Want is what a project asks of its toolchain. Both may be empty.
type Want struct {
	Channel string // such as stable, 1.80 or nightly-2025-01-01
	Least   string // the oldest version that will do
}

var number = regexp.MustCompile(`^\d+\.\d+(\.\d+)?`)

// Wanted reads that from the project's files.
func Wanted(read func(name string) []byte) Want {
	type crate struct {
		Version string `toml:"rust-version"`
	}
	// Each is read apart, since a crate that takes the workspace's version has a table there.
	var own struct{ Package crate }
	var shared struct{ Workspace struct{ Package crate } }
	_, _ = toml.Unmarshal(read("Cargo.toml"), &own), toml.Unmarshal(read("Cargo.toml"), &shared)
	var pinned struct{ Toolchain struct{ Channel string } }
	file := cmp.Or(string(read("rust-toolchain")), string(read("rust-toolchain.toml")))
	if toml.Unmarshal([]byte(file), &pinned) != nil {
		pinned.Toolchain.Channel = strings.TrimSpace(file)
	}
	channel := pinned.Toolchain.Channel
	return Want{channel, cmp.Or(own.Package.Version, shared.Workspace.Package.Version, number.FindString(channel))}
}

func (w Want) nightly() bool { return strings.HasPrefix(w.Channel, "nightly") }

// Image names a public image that has the toolchain.
func (w Want) Image() string {
	if w.nightly() {
		return "rustlang/rust:nightly"
	}
	return "rust:" + cmp.Or(number.FindString(w.Channel), "1")
}

// A Toolchain is installed on this machine.
type Toolchain struct{ root, host string }

var about = regexp.MustCompile(`(?s)\nhost: (\S+).*\nrelease: (\S+)`)

// Find returns the toolchain that the project pins, or else the first that is
// new enough and of the right kind, starting with the user's default.
func Find(ctx context.Context, w Want) (Toolchain, error) {
	installed := filepath.Join(home("RUSTUP_HOME", ".rustup"), "toolchains")
	compilers, _ := filepath.Glob(filepath.Join(installed, "*", "bin", "rustc"))
	slices.Reverse(compilers)
	pinned := slices.DeleteFunc(slices.Clone(compilers), func(name string) bool {
		rest, ok := strings.CutPrefix(name, installed+string(filepath.Separator)+w.Channel)
		return w.Channel == "" || !ok || rest[0] != '-' && rest[0] != '.'
	})
	for _, rustc := range slices.Concat(pinned, []string{"rustc"}, compilers) {
		ask := func(args ...string) string {
			cmd := exec.CommandContext(ctx, rustc, args...)
			cmd.Dir, cmd.Env = os.TempDir(), append(os.Environ(), "RUSTUP_AUTO_INSTALL=0")
			out, _ := cmd.Output()
			return strings.TrimSpace(string(out))
		}
		m := about.FindStringSubmatch(ask("-vV"))
		if m != nil && (!w.nightly() || strings.Contains(m[2], "nightly")) && semver.Compare("v"+number.FindString(m[2]), "v"+w.Least) >= 0 {
			return Toolchain{ask("--print", "sysroot"), m[1]}, nil
		}
	}
	need, remedy := "Rust", "stable"
	if w.nightly() {
		need, remedy = "nightly Rust", w.Channel
	}
	if w.Least != "" {
		need += " " + w.Least + " or later"
	}
	return Toolchain{}, fmt.Errorf("it needs %s, which this machine lacks: run `rustup toolchain install %s`, or set the task's Environment.Image", need, remedy)
}

// Home returns the toolchain's own folder, or "" if it is spread over the system's.
func (t Toolchain) Home() string {
	if t.root == "/usr" || t.root == "/usr/local" {
		return ""
	}
	return t.root
}

// Programs lists those that build and test.
func (t Toolchain) Programs() []string { return t.files("bin/cargo", "bin/rustc", "bin/rustdoc") }

// Parts lists what an image needs of it.
func (t Toolchain) Parts() []string {
	parts := t.files("lib/librustc_driver*", "lib/libstd-*", "lib/rustlib/"+t.host)
	if t.Home() != "" {
		parts = append(parts, t.files("bin", "lib/libLLVM*")...)
	}
	return parts
}

func (t Toolchain) files(patterns ...string) (found []string) {
	for _, pattern := range patterns {
		names, _ := filepath.Glob(filepath.Join(t.root, pattern))
		found = append(found, names...)
	}
	return found
}
