package ecosystem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/maven"
	"github.com/agenteval/agenteval/arena/internal/registry"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/plain"
)

func init() {
	register(Ecosystem{
		Name: "maven", rank: 20, manifests: []string{"pom.xml"}, invoked: mavenInvoked, language: jvm,
		Formats: []testlog.Format{testlog.JUnit},
		Command: mavenCommand, Explicit: true, Setup: setUpMaven,
		settings: append([]string{"mvnw", "mvnw.cmd", ".mvn", "**/META-INF/services/org.apache.maven.surefire.*"}, jvmSettings...),
		mixed:    isPOM, putBack: putBackPOM, strays: jvmStrays, tolerant: mavenTolerant,
		output: func(files []string) (dirs []string) {
			for _, name := range files {
				if path.Base(name) == "pom.xml" {
					dirs = append(dirs, path.Join("/", path.Dir(name), "target")+"/")
				}
			}
			return dirs
		},
	})
}

var mavenInvoked = regexp.MustCompile(`\bmvnw?\b`)

// mavenTests runs the tests, with the project's wrapper if it has one. Checks
// of style are off: they would fail a right fix, or a canary, for its layout.
const mavenTests = "if [ -f mvnw ]; then build='bash ./mvnw'; else build=mvn; fi\n" +
	"$build -B test -Dspring-javaformat.skip=true -Dcheckstyle.skip=true -Dspotless.check.skip=true -Dformatter.skip=true" +
	" -Dfmt.skip=true -Dimpsort.skip=true -Dpmd.skip=true -Drat.skip=true -Dlicense.skip=true" +
	" -Dmaven.test.failure.ignore=true -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"

func mavenCommand(ids []string) string {
	if classes := testClasses(ids); len(classes) > 0 {
		return needsJava + mavenTests + " " + plain.ShellWord("-Dtest="+strings.Join(classes, ","))
	}
	return needsJava + mavenTests
}

// mavenVersion is part of a cache key. Change it when a Maven task's image would come out differently.
const mavenVersion = "maven-1"

type mavenSetup struct {
	Checkout
	host    *maven.Host
	project maven.Project
	relay   *registry.Relay
}

func setUpMaven(ctx context.Context, c Checkout) (*Setup, error) {
	named := c.BuildSystem == "maven" || mavenInvoked.MatchString(c.Command)
	if !named && !c.Open || testlog.For(c.Format).Verifier { // whose image has what it needs
		return nil, nil
	}
	base, err := c.Tree()
	if err != nil || !named && Main(base.Names).Name != "maven" {
		return nil, err
	}
	changes, err := c.Reference()
	if err != nil {
		return nil, err
	}
	dir, ok := maven.Root(base.Names)
	if !ok {
		if dir, ok = maven.Root(changes.Paths()); !ok {
			return nil, nil
		}
	}
	s := &Setup{Command: "cd " + plain.ShellWord("./"+dir) + "\n" + mavenTests, Format: testlog.JUnit}
	if c.Network && c.OwnImage { // it fetches for itself, by its image's settings
		return s, nil
	}

	m := &mavenSetup{Checkout: c}
	m.Command = cmp.Or(c.Command, s.Command)
	if m.host, err = maven.OpenHost(); err != nil {
		return nil, err
	}
	solved, err := m.host.Read(ctx, dir, func(name string) []byte {
		if f, changed := changes[name]; changed {
			return f.Data
		}
		return base.Read(name)
	})
	if err != nil {
		m.host.Close()
		return nil, InvalidError{err}
	}
	start, _ := m.host.Read(ctx, dir, base.Read) // to mend its pom.xml may be the task
	m.project = solved.With(start)
	m.relay = m.host.Relay(m.project)
	launchers := maven.Launchers(start.Wrapper, solved.Wrapper)
	s.Key = cache.Key(mavenVersion, fmt.Sprint(launchers), m.project.OfflineSettings())
	s.Toolchain, s.Registry, s.Explain, s.Stock, s.Close = m.toolchain, m.relay, m.explain, m.stock, m.host.Close
	s.Configure = func(url string) filediff.Set {
		files := filediff.Set{maven.SettingsFile: text(m.project.RelaySettings(url))}
		for name, script := range launchers {
			files[name] = filediff.NewFile([]byte(script), 0o755)
		}
		return files
	}
	return s, nil
}

// toolchain is a JDK, unless the task names an image, and the wrapper's Maven.
func (m *mavenSetup) toolchain(ctx context.Context, native bool) (t Toolchain, err error) {
	switch {
	case m.OwnImage && m.project.Wrapper.URL == "":
		return t, nil // the image's own Maven
	case m.OwnImage:
	case !native:
		t.Image = m.project.Java.Image()
	default:
		jdk, err := m.host.JDK(m.project.Java)
		if err != nil {
			return t, err
		}
		t.Main, t.Parts, t.Variable = Tool{"jdk", jdk.Home}, jdk.Parts(), "JAVA_HOME"
	}
	dir, err := m.host.Maven(ctx, m.project)
	t.Tools = []Tool{{"maven", dir}}
	return t, err
}

func (m *mavenSetup) explain(err error) error {
	if failures := m.relay.TakeFailures(); len(failures) > 0 { // a set-up command's, which knows only the relay
		err = cmp.Or(maven.Diagnose([]byte(err.Error()), failures), err)
	}
	if errors.Is(err, maven.ErrUnresolvable) {
		return InvalidError{err}
	}
	return err
}

// stock keeps what the repositories served to the builds, and takes Maven offline.
func (m *mavenSetup) stock(ctx context.Context, image Shell, scratch Scratch) error {
	if err := m.checkTools(ctx, image); err != nil {
		return err
	}
	// The tests run for real, since some plugins resolve only then.
	if err := scratch(true, func(sh Shell) error { _, err := m.build(ctx, sh, m.Command); return err }); err != nil {
		return err
	}
	if err := scratch(false, func(sh Shell) error { return m.rehearse(ctx, sh) }); err != nil {
		return err
	}
	if err := m.copyServed(ctx, image); err != nil {
		return err
	}
	if out, err := image.Run(ctx, maven.ForgetOrigins); err != nil || out.Code != 0 {
		return cmp.Or(err, fmt.Errorf("tidying Maven's local repository: %s", out.Tail))
	}
	settings := m.project.OfflineSettings()
	if m.Network {
		settings = maven.OnlineSettings
	}
	return image.WriteHome(ctx, filediff.Set{maven.SettingsFile: text(settings)})
}

var javacVersion = regexp.MustCompile(`(?m)^javac (\S+)`)

// checkTools says what an image of the user's lacks.
func (m *mavenSetup) checkTools(ctx context.Context, sh Shell) error {
	out, err := sh.Run(ctx, `"${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version; command -v mvn`)
	const remedy = "name another in the task's Environment, or none"
	switch found := javacVersion.FindSubmatch(out.Log); {
	case err != nil:
		return err
	case found == nil:
		return fmt.Errorf("it needs %s, and its image has none that runs: %s\n%s", m.project.Java, remedy, out.Tail)
	case maven.Major(string(found[1])) < m.project.Java.Min:
		return fmt.Errorf("it needs %s, and its image has JDK %s: %s", m.project.Java, found[1], remedy)
	case out.Code != 0:
		return fmt.Errorf("it has no Maven wrapper, and its image has no mvn: %s", remedy)
	}
	return nil
}

// rehearse fetches what an agent's own builds need. It may fail, as long as
// no repository is to blame.
func (m *mavenSetup) rehearse(ctx context.Context, sh Shell) error {
	enter := "cd " + plain.ShellWord("./"+m.project.Dir) + "\n"
	if ok, _ := m.build(ctx, sh, enter+maven.Rehearsal("package")); ok {
		return nil
	}
	if _, err := m.build(ctx, sh, enter+maven.Rehearsal("test")); !errors.Is(err, maven.ErrUnresolvable) {
		return err
	}
	return nil
}

// build returns an error if script could not fetch something, or did not get to ask for all.
func (m *mavenSetup) build(ctx context.Context, sh Shell, script string) (ok bool, err error) {
	m.relay.TakeFailures()
	out, err := sh.Run(ctx, script)
	if out.Code != 0 && maven.Starved(out.Log) {
		out.Stopped = cmp.Or(out.Stopped, "was killed, or ran out of memory or space")
	}
	switch failures := m.relay.TakeFailures(); {
	case err != nil:
		return false, err
	case out.Stopped != "":
		return false, fmt.Errorf("the build that fetches its dependencies %s:\n%s", out.Stopped, out.Tail)
	case out.Code != 0 || maven.BuildFailed(out.Log):
		return false, maven.Diagnose(out.Log, failures)
	}
	return true, nil
}

// copyServed fills the local repository, some megabytes at a time.
func (m *mavenSetup) copyServed(ctx context.Context, sh Shell) error {
	const batch = 16 << 20
	files, size := filediff.Set{}, 0
	for name, local := range m.relay.Served() {
		if name = maven.LocalName(name); name == "" {
			continue
		}
		data, err := os.ReadFile(local)
		if err != nil {
			return err
		}
		files[path.Join(maven.LocalRepository, name)] = filediff.NewFile(data, 0o644)
		if size += len(data); size > batch {
			if err := sh.WriteHome(ctx, files); err != nil {
				return err
			}
			files, size = filediff.Set{}, 0
		}
	}
	return sh.WriteHome(ctx, files)
}
