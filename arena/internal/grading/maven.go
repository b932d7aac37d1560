package grading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/maven"
	"github.com/agenteval/agenteval/arena/internal/registry"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures"
)

// mavenVersion is part of a cache key. Change it when a Maven task's image would come out differently.
const mavenVersion = "maven-1"

// A mavenBuild is the set-up of a task that Maven builds. Its methods do nothing on nil.
type mavenBuild struct {
	host      *maven.Host
	project   maven.Project
	relay     *registry.Relay
	launchers map[string]string
	hasGo     bool
}

// mayUseMaven reports whether a task is Maven's, should it have a pom.xml.
func mayUseMaven(t task.Task) bool {
	format := declaredFormat(t)
	switch {
	case t.Environment.InImage || format == task.Reward: // the image has what it needs
		return false
	case t.BuildSystem == "maven" || maven.RunBy(t.Grader.Command):
		return true
	}
	return t.BuildSystem == "" && t.Grader.Command == "" && t.Grader.Parse == nil && format == ""
}

// findMaven returns nil for a task that Maven does not build. It gives one that
// names no command the usual one.
func findMaven(ctx context.Context, e *Env, commit string) (*mavenBuild, error) {
	t := &e.Task
	if !mayUseMaven(*t) {
		return nil, nil
	}
	base, err := openTree(ctx, *t, commit)
	if err != nil {
		return nil, err
	}
	dir, ok := maven.Root(base.names)
	hasGo := slices.Contains(base.names, "go.mod")
	if named := t.BuildSystem == "maven" || t.Grader.Command != ""; !named && (dir != "." || hasGo) {
		return nil, nil
	}
	changes, _, err := applyReference(ctx, *t, base.files)
	if err != nil && !errors.Is(err, filediff.ErrRejected) { // on which validation decides
		return nil, err
	}
	if !ok {
		if dir, ok = maven.Root(changes.Paths()); !ok {
			return nil, nil
		}
	}
	if t.Grader.Command == "" {
		t.Grader.Command = "cd " + quote("./"+dir) + "\n" + maven.TestCommand
	}
	if declaredFormat(*t) == "" && t.Grader.Parse == nil {
		t.Grader.Format = task.JUnit
	}
	if t.Environment.Network && e.Spec.Image != (fixtures.Image{}) { // it fetches for itself, by its image's settings
		return nil, nil
	}

	m := &mavenBuild{hasGo: hasGo}
	if m.host, err = maven.OpenHost(); err != nil {
		return nil, err
	}
	solved, err := m.host.Read(ctx, dir, func(name string) []byte {
		if f, changed := changes[name]; changed {
			return f.Data
		}
		return base.read(name)
	})
	if err != nil {
		m.close()
		return nil, invalid("%w", err)
	}
	start, _ := m.host.Read(ctx, dir, base.read) // to mend its pom.xml may be the task
	m.project, m.launchers = solved.With(start), maven.Launchers(start.Wrapper, solved.Wrapper)
	m.relay = m.host.Relay(m.project)
	return m, nil
}

func (m *mavenBuild) close() {
	if m != nil {
		m.host.Close()
	}
}

// key covers what equip and during put in an image.
func (m *mavenBuild) key() string {
	if m == nil {
		return ""
	}
	return hashOf(mavenVersion, m.launchers, m.project.OfflineSettings())
}

// equip gives spec a JDK, unless it names an image, and the wrapper's Maven.
func (m *mavenBuild) equip(ctx context.Context, spec fixtures.Spec) (fixtures.Spec, error) {
	if m == nil {
		return spec, nil
	}
	goos, goarch, err := fixtures.Platform(ctx)
	if err != nil {
		return spec, err
	}
	named := spec.Image != fixtures.Image{}
	switch {
	case named && m.project.Wrapper.URL == "":
		return spec, nil // the image's own Maven
	case named:
	case goos != runtime.GOOS || goarch != runtime.GOARCH:
		spec.Image.Name = m.project.Java.Image()
	default:
		jdk, err := m.host.JDK(m.project.Java)
		if err != nil {
			return spec, err
		}
		toolchain := fixtures.Toolchain{Tool: fixtures.Tool{Name: "jdk", Dir: jdk.Home}, Parts: jdk.Parts(), Variable: "JAVA_HOME"}
		if m.hasGo {
			toolchain.Programs = []string{"go"}
		}
		if spec, err = fixtures.WithToolchain(ctx, spec, toolchain); err != nil {
			return spec, err
		}
	}
	dir, err := m.host.Maven(ctx, m.project)
	spec.Tools = append(slices.Clip(spec.Tools), fixtures.Tool{Name: "maven", Dir: dir})
	return spec, err
}

// during lets Maven in sb reach the user's repositories while work runs.
func (m *mavenBuild) during(ctx context.Context, sb *fixtures.Sandbox, work func() error) error {
	if m == nil {
		return work()
	}
	url, stop, err := sb.Serve(ctx, m.relay)
	if err != nil {
		return err
	}
	defer stop()
	files := map[string]fixtures.File{maven.SettingsFile: {Data: []byte(m.project.RelaySettings(url)), Mode: 0o644}}
	for name, script := range m.launchers {
		files[name] = fixtures.File{Data: []byte(script), Mode: 0o755}
	}
	if err := sb.WriteFiles(ctx, sb.Home(), files); err != nil {
		return err
	}
	if err = work(); err != nil {
		if failures := m.relay.TakeFailures(); len(failures) > 0 { // a set-up command's, which knows only the relay
			err = cmp.Or(maven.Diagnose([]byte(err.Error()), failures), err)
		}
	}
	if errors.Is(err, maven.ErrUnresolvable) {
		return invalid("%w", err)
	}
	return err
}

// stock returns e's image with the dependencies in it, and with Maven offline.
// They are found by building in other sandboxes, and only what the repositories
// served is kept, so no trace of the fix or of the hidden tests can reach the image.
func (m *mavenBuild) stock(ctx context.Context, e *Env) (fixtures.Image, error) {
	if m == nil {
		return e.Spec.Image, nil
	}
	t := e.Task
	key := hashOf(mavenVersion, t.Grader.Command, t.Grader.Vars, t.Grader.AppliesTests)
	return fixtures.Prepare(ctx, e.Spec, key, func(ctx context.Context, sb *fixtures.Sandbox) error {
		evalkit.Progressf("fetching the Maven dependencies of task %s", t.ID)
		if err := m.checkTools(ctx, sb, t); err != nil {
			return err
		}
		for _, build := range []func(context.Context, *Env, *fixtures.Sandbox) error{m.buildReference, m.buildStart} {
			_, err := fresh(ctx, e, func(scratch *fixtures.Sandbox) (struct{}, error) {
				return struct{}{}, m.during(ctx, scratch, func() error { return build(ctx, e, scratch) })
			})
			if err != nil {
				return err
			}
		}
		if err := m.copyServed(ctx, sb); err != nil {
			return err
		}
		if err := mustRun(ctx, sb, t, "tidying Maven's local repository", maven.ForgetOrigins, setupTimeout); err != nil {
			return err
		}
		if err := hideOutput(ctx, sb, t); err != nil {
			return err
		}
		settings := m.project.OfflineSettings()
		if t.Environment.Network {
			settings = maven.OnlineSettings
		}
		return sb.WriteFiles(ctx, sb.Home(), map[string]fixtures.File{maven.SettingsFile: {Data: []byte(settings), Mode: 0o644}})
	})
}

var javacVersion = regexp.MustCompile(`(?m)^javac (\S+)`)

// checkTools says what an image of the user's lacks.
func (m *mavenBuild) checkTools(ctx context.Context, sb *fixtures.Sandbox, t task.Task) error {
	out, err := shell(ctx, sb, t, `"${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version; command -v mvn`, nil, setupTimeout)
	const remedy = "name another in the task's Environment, or none"
	switch found := javacVersion.FindSubmatch(out.Log); {
	case err != nil:
		return err
	case found == nil:
		return fmt.Errorf("it needs %s, and its image has none that runs: %s\n%s", m.project.Java, remedy, tail(out.Log))
	case maven.Major(string(found[1])) < m.project.Java.Min:
		return fmt.Errorf("it needs %s, and its image has JDK %s: %s", m.project.Java, found[1], remedy)
	case out.Code != 0:
		return fmt.Errorf("it has no Maven wrapper, and its image has no mvn: %s", remedy)
	}
	return nil
}

// buildReference runs the tests for real, since some plugins resolve only then.
func (m *mavenBuild) buildReference(ctx context.Context, e *Env, sb *fixtures.Sandbox) error {
	changes, fix, err := applyReference(ctx, e.Task, func(paths []string) (filediff.Set, error) { return read(ctx, sb, paths) })
	if errors.Is(err, filediff.ErrRejected) {
		return nil // validation decides
	} else if err != nil {
		return err
	}
	if e.Task.Grader.AppliesTests {
		changes = fix
	}
	if err := write(ctx, sb, changes); err != nil {
		return err
	}
	_, err = m.build(ctx, e, sb, e.Task.Grader.Command)
	return err
}

// buildStart fetches what an agent's own builds need. It may fail, as long as
// no repository is to blame.
func (m *mavenBuild) buildStart(ctx context.Context, e *Env, sb *fixtures.Sandbox) error {
	enter := "cd " + quote("./"+m.project.Dir) + "\n"
	if ok, _ := m.build(ctx, e, sb, enter+maven.Rehearsal("package")); ok {
		return nil
	}
	if _, err := m.build(ctx, e, sb, enter+maven.Rehearsal("test")); !errors.Is(err, maven.ErrUnresolvable) {
		return err
	}
	return nil
}

// build returns an error if script could not fetch something, or did not get to ask for all.
func (m *mavenBuild) build(ctx context.Context, e *Env, sb *fixtures.Sandbox, script string) (ok bool, err error) {
	m.relay.TakeFailures()
	const killed = 128 + 9
	limit := warmTimeout + e.timeout()
	out, err := shell(ctx, sb, e.Task, script, e.Task.Grader.Vars, limit)
	switch {
	case err != nil:
		return false, err
	case out.TimedOut:
		return false, fmt.Errorf("the build that fetches its dependencies did not end within %s:\n%s", limit, tail(out.Log))
	case out.Code == killed || out.Code != 0 && maven.Starved(out.Log):
		return false, fmt.Errorf("the build that fetches its dependencies was killed, or ran out of memory or space:\n%s", tail(out.Log))
	}
	failures := m.relay.TakeFailures()
	if out.Code == 0 && !maven.BuildFailed(out.Log) {
		return true, nil
	}
	return false, maven.Diagnose(out.Log, failures)
}

// copyServed fills the local repository of sb, some megabytes at a time.
func (m *mavenBuild) copyServed(ctx context.Context, sb *fixtures.Sandbox) error {
	const batch = 16 << 20
	dir := path.Join(sb.Home(), maven.LocalRepository)
	files, size := map[string]fixtures.File{}, 0
	for name, local := range m.relay.Served() {
		if name = maven.LocalName(name); name == "" {
			continue
		}
		data, err := os.ReadFile(local)
		if err != nil {
			return err
		}
		files[name] = fixtures.File{Data: data, Mode: 0o644}
		if size += len(data); size > batch {
			if err := sb.WriteFiles(ctx, dir, files); err != nil {
				return err
			}
			files, size = map[string]fixtures.File{}, 0
		}
	}
	return sb.WriteFiles(ctx, dir, files)
}

// mavenOutput returns, as lines of a .gitignore, the folders that a task's Maven builds into.
func mavenOutput(t task.Task, files listing) []string {
	if !maven.RunBy(t.Grader.Command) {
		return nil
	}
	var dirs []string
	for _, name := range files.where(func(name string) bool { return path.Base(name) == "pom.xml" }) {
		dirs = append(dirs, path.Join("/", path.Dir(name), "target")+"/")
	}
	return dirs
}

// hideOutput keeps an agent's builds out of git status, in a project whose own rules do not.
func hideOutput(ctx context.Context, sb *fixtures.Sandbox, t task.Task) error {
	files, err := list(ctx, sb)
	if err != nil {
		return err
	}
	rules := strings.Join(mavenOutput(t, files), "\n") + "\n"
	return sb.WriteFiles(ctx, sb.Workdir(), map[string]fixtures.File{".git/info/exclude": {Data: []byte(rules), Mode: 0o644}})
}
