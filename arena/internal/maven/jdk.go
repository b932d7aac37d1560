package maven

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Java is the range of JDKs that can build a project, by major version. A zero
// is no bound.
type Java struct{ Min, Max int }

// Suits reports whether a JDK of that major version is in the range.
func (j Java) Suits(major int) bool { return major >= j.Min && (j.Max == 0 || major <= j.Max) }

func (j Java) String() string {
	switch {
	case j == Java{}:
		return "a JDK"
	case j.Max == 0:
		return fmt.Sprintf("JDK %d or later", j.Min)
	case j.Min == 0:
		return fmt.Sprintf("JDK %d or earlier", j.Max)
	case j.Min == j.Max:
		return fmt.Sprintf("JDK %d", j.Min)
	}
	return fmt.Sprintf("a JDK from %d to %d", j.Min, j.Max)
}

var longTerm = []int{25, 21, 17, 11, 8}

// Image names a public image with such a JDK, for an engine that cannot run this machine's.
func (j Java) Image() string {
	major := 17
	for _, lts := range longTerm {
		if j.Min > 0 && j.Suits(lts) {
			major = lts
		}
	}
	if !j.Suits(major) {
		major = cmp.Or(j.Max, j.Min)
	}
	return fmt.Sprintf("maven:3-eclipse-temurin-%d", major)
}

// And returns the range that suits both.
func (j Java) And(other Java) Java {
	both := Java{Min: max(j.Min, other.Min), Max: min(cmp.Or(j.Max, other.Max), cmp.Or(other.Max, j.Max))}
	if both.Max < both.Min { // a profile must lift the bound
		both.Max = 0
	}
	return both
}

// Major reads a Java version such as 1.8.0_392 or 17.0.2. It gives 0 for other text.
func Major(version string) (major int) {
	_, _ = fmt.Sscanf(strings.TrimPrefix(strings.TrimSpace(version), "1."), "%d", &major)
	return major
}

// lastJDK gives, for a language level that javac has dropped, the last one to have it.
var lastJDK = map[int]int{5: 8, 6: 11, 7: 19}

// Level returns the JDKs that compile a language level.
func Level(level int) Java { return Java{Min: level, Max: lastJDK[level]} }

func (l lineage) java() Java {
	var need Java
	var compiler configuration
	for _, s := range l.sections() {
		for _, p := range slices.Concat(s.Plugins, s.ManagedPlugins) {
			switch strings.TrimSpace(p.ArtifactID) {
			case "maven-compiler-plugin":
				compiler.Release = cmp.Or(compiler.Release, p.Config.Release)
				compiler.Source = cmp.Or(compiler.Source, p.Config.Source)
				compiler.Target = cmp.Or(compiler.Target, p.Config.Target)
				for _, c := range p.Executions {
					need = need.And(Java{Min: Major(l.expand(cmp.Or(c.Release, c.Target, c.Source)))})
				}
			case "maven-enforcer-plugin":
				for _, c := range append(p.Executions, p.Config) {
					need = need.And(parseRange(l.expand(c.JavaVersion)))
				}
			}
		}
	}
	setting := func(value, property string) int { return Major(l.expand(cmp.Or(value, "${"+property+"}"))) }
	release := setting(compiler.Release, "maven.compiler.release")
	if release > 0 {
		need = need.And(Java{Min: 9}) // javac 8 has no --release
	}
	level := cmp.Or(release,
		max(setting(compiler.Source, "maven.compiler.source"), setting(compiler.Target, "maven.compiler.target")),
		setting("", "java.version"))
	tests := max(setting("", "maven.compiler.testRelease"), setting("", "maven.compiler.testSource"))
	return need.And(Java{Min: max(level, tests), Max: lastJDK[level]})
}

// parseRange reads the enforcer's 17, [17], [11,) or [1.8,9).
func parseRange(text string) Java {
	bounds := strings.Split(strings.Trim(text, "[]()"), ",")
	upper := strings.TrimSpace(bounds[len(bounds)-1])
	need := Java{Min: Major(bounds[0])}
	if strings.HasSuffix(text, "]") || strings.HasSuffix(text, ")") {
		need.Max = Major(upper)
	}
	if whole := strings.TrimPrefix(upper, "1."); strings.HasSuffix(text, ")") && need.Max > 0 &&
		strings.Trim(strings.TrimPrefix(whole, strconv.Itoa(need.Max)), ".0") == "" {
		need.Max--
	}
	return need
}

// A JDK is one that this machine has.
type JDK struct {
	Home  string
	Major int
}

// Parts returns the files and folders that building and running need.
func (j JDK) Parts() []string {
	var parts []string
	for _, name := range []string{"release", "bin", "lib", "conf", "jre", "include"} {
		if _, err := os.Stat(filepath.Join(j.Home, name)); err == nil {
			parts = append(parts, filepath.Join(j.Home, name))
		}
	}
	return parts
}

var (
	systemJDKs = []string{
		"/usr/lib/jvm/*", "/usr/lib64/jvm/*", "/usr/java/*", "/opt/java/*", "/opt/*jdk*",
		"/Library/Java/JavaVirtualMachines/*/Contents/Home",
	}
	userJDKs = []string{
		".sdkman/candidates/java/*", ".jdks/*", ".asdf/installs/java/*", ".local/share/mise/installs/java/*", ".gradle/jdks/*",
		"Library/Java/JavaVirtualMachines/*/Contents/Home",
	}
	releaseLine = regexp.MustCompile(`(?m)^JAVA_VERSION="(.+)"`)
)

// installedJDKs lists first the one that the user's own Maven runs on.
func installedJDKs() []JDK {
	homes := []string{os.Getenv("JAVA_HOME"), homeOf("javac")}
	for _, entry := range os.Environ() { // JAVA_HOME_17_X64, on CI runners
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "JAVA_HOME_") {
			homes = append(homes, value)
		}
	}
	patterns := slices.Clone(systemJDKs)
	if home, err := os.UserHomeDir(); err == nil {
		for _, pattern := range userJDKs {
			patterns = append(patterns, filepath.Join(home, pattern))
		}
	}
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		homes = append(homes, matches...)
	}
	var found []JDK
	for _, home := range homes {
		if jdk, ok := readJDK(home); ok && !slices.Contains(found, jdk) {
			found = append(found, jdk)
		}
	}
	return found
}

// homeOf returns the folder whose bin holds the program on PATH, or "".
func homeOf(program string) string {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(path))
}

func readJDK(home string) (JDK, bool) {
	if !filepath.IsAbs(home) {
		return JDK{}, false
	}
	javac, err := filepath.EvalSymlinks(filepath.Join(home, "bin", "javac"))
	if err != nil {
		return JDK{}, false
	}
	jdk := JDK{Home: filepath.Dir(filepath.Dir(javac))}
	release, _ := os.ReadFile(filepath.Join(jdk.Home, "release"))
	if m := releaseLine.FindSubmatch(release); m != nil {
		jdk.Major = Major(string(m[1]))
	} else if _, err := os.Stat(filepath.Join(jdk.Home, "lib", "tools.jar")); err == nil {
		jdk.Major = 8 // some distributions' JDK 8 has no release file
	}
	return jdk, jdk.Major > 0
}

// JDK returns the oldest of this machine's JDKs that suits, since build plugins
// often fail on newer ones. For a project that names none, it is the user's usual one.
func (h *Host) JDK(need Java) (JDK, error) {
	suited := slices.DeleteFunc(slices.Clone(h.jdks), func(jdk JDK) bool { return !need.Suits(jdk.Major) })
	switch {
	case len(suited) > 0 && need.Min == 0:
		return suited[0], nil
	case len(suited) > 0:
		return slices.MinFunc(suited, func(a, b JDK) int { return a.Major - b.Major }), nil
	}
	var has []string
	for _, jdk := range h.jdks {
		has = append(has, fmt.Sprintf("JDK %d in %s", jdk.Major, jdk.Home))
	}
	return JDK{}, fmt.Errorf("it needs %s, and this machine has %s: install one and point JAVA_HOME at it, or set the task's Environment.Image",
		need, cmp.Or(strings.Join(has, " and "), "none"))
}

// forgeJDK returns the release to take from conda-forge, or 0. Of a closed range it is the newest.
func forgeJDK(need Java) int {
	suited := slices.DeleteFunc(slices.Clone(longTerm), func(major int) bool { return !need.Suits(major) })
	switch {
	case len(suited) == 0:
		return 0
	case need.Max > 0:
		return suited[0]
	case need.Min == 0:
		return 17
	}
	return suited[len(suited)-1]
}

// Candidates returns need, and then its parts that are older and newer than the JDK
// which it gives: a pom's language level does not say which library the code is written for.
func (h *Host) Candidates(need Java) []Java {
	usual := forgeJDK(need)
	if jdk, err := h.JDK(need); err == nil {
		usual = jdk.Major
	}
	all := []Java{need}
	if older := (Java{Min: need.Min, Max: 11}); usual > 11 && need.Suits(11) && h.CanGet(older) {
		all = append(all, older)
	}
	if newer := (Java{Min: 21, Max: need.Max}); usual < 21 && need.Suits(21) && h.CanGet(newer) {
		all = append(all, newer)
	}
	return all
}

// CanGet reports whether GetJDK is likely to give a JDK in that range.
func (h *Host) CanGet(need Java) bool {
	_, err := h.JDK(need)
	return err == nil || forgeJDK(need) > 0 && condaClient() != ""
}

// GetJDK is JDK, but takes one from conda-forge if this machine has none that suits.
func (h *Host) GetJDK(ctx context.Context, need Java) (JDK, error) {
	jdk, err := h.JDK(need)
	if major := forgeJDK(need); err != nil && major > 0 {
		home, forgeErr := FromConda(ctx, fmt.Sprint("openjdk=", major), "javac")
		if forgeErr != nil {
			return jdk, errors.Join(err, forgeErr)
		}
		return JDK{home, major}, nil
	}
	return jdk, err
}
