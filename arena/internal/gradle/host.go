package gradle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agenteval/agenteval/arena/internal/maven"
	"github.com/agenteval/agenteval/arena/internal/registry"
	"github.com/agenteval/agenteval/internal/cache"
)

// usual builds a project that has no wrapper, on a machine that has no Gradle.
const usual = "https://services.gradle.org/distributions/gradle-8.14.3-bin.zip"

// OpenHost reads the user's settings: Maven's, and the proxy and trust store in Gradle's.
func OpenHost() (*maven.Host, error) {
	h, err := maven.OpenHost()
	if err != nil {
		return nil, err
	}
	data, _ := os.ReadFile(filepath.Join(userHome(), "gradle.properties"))
	for key, value := range readProperties(data) {
		if name, ok := strings.CutPrefix(key, "systemProp."); ok {
			h.Define(name, value)
		}
	}
	return h, nil
}

func userHome() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("GRADLE_USER_HOME"), filepath.Join(home, ".gradle"))
}

// A Distribution is a Gradle on this machine.
type Distribution struct {
	Dir string
	// Java is the range of JDKs that suit both it and the project.
	Java maven.Java
	// Note says why it is not the one that the wrapper names.
	Note string
	// Distant says that it may well refuse a build that the wrapper's would run.
	Distant bool

	version version
}

// unreachable holds, by URL, why a distribution could not be fetched. A run's tasks then agree, and wait only once.
var unreachable sync.Map

// Find returns the Gradle that p's wrapper names, or else the nearest that is
// installed or in conda-forge. It must run on a JDK in a range that available accepts.
func Find(ctx context.Context, h *maven.Host, p Project, available func(maven.Java) bool) (Distribution, error) {
	wrapper := cmp.Or(p.Wrapper, maven.Wrapper{URL: usual})
	want := versionIn(path.Base(wrapper.URL))
	suiting := func(v version) maven.Java {
		return maven.Java{Min: max(p.Java.Min, v.java().Min), Max: min(cmp.Or(p.Java.Max, v.java().Max), cmp.Or(v.java().Max, p.Java.Max))}
	}
	runs := func(v version) bool { j := suiting(v); return j.Suits(j.Min) && available(j) }
	nearest := func(all []Distribution) Distribution {
		if all = slices.DeleteFunc(all, func(d Distribution) bool { return !runs(d.version) }); len(all) == 0 {
			return Distribution{}
		}
		d := slices.MinFunc(all, func(a, b Distribution) int { return nearer(want, a.version, b.version) })
		d.Java = suiting(d.version)
		return d
	}
	best := nearest(installed())
	if best.Dir != "" && (best.version == want || p.Wrapper.URL == "" && best.version[0] == want[0]) {
		return best, nil
	}
	why := fmt.Errorf("runs on %s, and no JDK here suits both it and the project", want.java())
	if runs(want) {
		dir, err := download(ctx, h, wrapper)
		if !errors.As(err, new(*registry.FetchError)) {
			return Distribution{Dir: dir, Java: suiting(want)}, err
		}
		why = fmt.Errorf("cannot be had (%w)", err)
	}
	var forgeErr error
	if want = cmp.Or(want, versionIn(usual)); !best.version.standsIn(want) {
		var offered []Distribution
		offered, forgeErr = condaReleases(ctx, want)
		if best = nearest(append(installed(), offered...)); best.Dir == "" && best.version != (version{}) {
			best.Dir, forgeErr = maven.FromConda(ctx, "gradle=="+best.version.String(), "gradle")
		}
	}
	if best.Dir == "" {
		return best, errors.Join(fmt.Errorf("Gradle %s %w: install a Gradle that runs on %s and put it on PATH, or set the task's Environment.Image", //nolint:staticcheck // a name
			want, why, p.Java), forgeErr)
	}
	if best.version != want && p.Wrapper.URL != "" {
		best.Note = fmt.Sprintf("Gradle %s stands in for the wrapper's %s, which %v", best.version, want, why)
		best.Distant = !best.version.standsIn(want)
	}
	return best, nil
}

func download(ctx context.Context, h *maven.Host, w maven.Wrapper) (string, error) {
	if err, failed := unreachable.Load(w.URL); failed {
		return "", err.(error)
	}
	dir, err := h.Distribution(ctx, "gradle", w)
	if errors.As(err, new(*registry.FetchError)) {
		unreachable.Store(w.URL, err)
	}
	return dir, err
}

// installed lists the distributions that the wrapper, a version manager or a package has left.
func installed() (found []Distribution) {
	home, _ := os.UserHomeDir()
	patterns := []string{
		os.Getenv("GRADLE_HOME"), userHome() + "/wrapper/dists/*/*/*", home + "/.sdkman/candidates/gradle/*",
		home + "/.asdf/installs/gradle/*", home + "/.local/share/mise/installs/gradle/*", home + "/.local/share/mise/installs/gradle/*/gradle-*",
	}
	if program, err := exec.LookPath("gradle"); err == nil {
		program, _ = filepath.EvalSymlinks(program)
		patterns = append(patterns, filepath.Join(program, "../.."), filepath.Join(program, "../../libexec")) // Homebrew's is a script
	}
	var launchers []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(pattern, "lib", "gradle-launcher-*.jar"))
		launchers = append(launchers, matches...)
	}
	for _, jar := range launchers {
		dir, err := filepath.EvalSymlinks(filepath.Join(jar, "../.."))
		// Debian's jars are links to outside the folder.
		if info, statErr := os.Lstat(jar); filepath.IsAbs(jar) && err == nil && statErr == nil && info.Mode().IsRegular() {
			found = append(found, Distribution{Dir: dir, version: versionIn(filepath.Base(jar))})
		}
	}
	return found
}

// condaReleases lists what conda-forge had when want was first looked for.
func condaReleases(ctx context.Context, want version) (offered []Distribution, err error) {
	const file = "releases"
	dir, err := cache.Dir(ctx, "gradle", cache.Key(file, want.String()), func(dir string) error {
		out, err := maven.Conda(ctx, "search", "--json", "gradle")
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, file), []byte(strings.Join(versionInName.FindAllString(string(out), -1), "\n")), 0o600)
	})
	if err != nil {
		return nil, err
	}
	names, err := os.ReadFile(filepath.Join(dir, file))
	for name := range strings.FieldsSeq(string(names)) {
		offered = append(offered, Distribution{version: versionIn(name)})
	}
	return offered, err
}
