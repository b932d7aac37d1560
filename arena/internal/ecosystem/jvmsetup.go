package ecosystem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/maven"
	"github.com/agenteval/agenteval/arena/internal/registry"
	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/plain"
	"github.com/agenteval/agenteval/internal/redact"
)

// A jvmSetup is what Maven's and Gradle's set-ups share. Only a build shows what
// these tools fetch, so they build through a relay, and keep what it served.
type jvmSetup struct {
	Checkout
	program  string
	host     *maven.Host
	relay    *registry.Relay
	diagnose func(log []byte, failures []*registry.FetchError) error
	// usual says that the task has a reference and the default command, and nothing
	// else of its own. What its build fetches then serves all with the same buildKey.
	usual bool
}

var sourceFolder = regexp.MustCompile(`^(.*/)?src/[^/]+/[^/]+/`)

// buildKey covers, before and after the reference, the build's files and which kinds
// of source each module has: a compiler or a runner is fetched only where it has work.
func buildKey(base Tree, changes filediff.Set, isBuildFile func(string) bool) string {
	var parts []string
	kinds := map[string]bool{}
	for _, name := range base.Names {
		if isBuildFile(name) {
			parts = append(parts, name, string(base.Read(name)))
		}
	}
	for _, name := range changes.Paths() {
		if isBuildFile(name) {
			parts = append(parts, "changed", name, string(changes[name].Data))
		}
	}
	for _, name := range slices.Concat(base.Names, changes.Paths()) {
		if jvm.source.MatchString(name) {
			kinds[sourceFolder.FindString(name)+path.Ext(name)] = true
		}
	}
	return cache.Key(append(parts, slices.Sorted(maps.Keys(kinds))...)...)
}

// jdk returns a toolchain with a JDK in that range, unless the task names an image.
func (j *jvmSetup) jdk(ctx context.Context, need maven.Java, native bool) (Toolchain, error) {
	switch {
	case j.OwnImage:
		return Toolchain{}, nil
	case !native:
		return Toolchain{Image: need.Image()}, nil
	}
	jdk, err := j.host.GetJDK(ctx, need)
	return Toolchain{Main: Tool{"jdk", jdk.Home}, Parts: jdk.Parts(), Variable: "JAVA_HOME"}, err
}

func (j *jvmSetup) explain(err error) error {
	if failures := j.relay.TakeFailures(); len(failures) > 0 { // a set-up command's, which knows only the relay
		err = cmp.Or(j.diagnose([]byte(err.Error()), failures), err)
	}
	if errors.Is(err, maven.ErrUnresolvable) {
		return InvalidError{err}
	}
	return err
}

var javacVersion = regexp.MustCompile(`(?m)^javac (\S+)`)

// checkTools says what an image of the user's lacks.
func (j *jvmSetup) checkTools(ctx context.Context, sh Shell, need maven.Java) error {
	if !j.OwnImage {
		return nil
	}
	out, err := sh.Run(ctx, `"${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version; command -v `+j.program)
	const remedy = "name another in the task's Environment, or none"
	switch found := javacVersion.FindSubmatch(out.Log); {
	case err != nil:
		return err
	case found == nil:
		return fmt.Errorf("it needs %s, and its image has none that runs: %s\n%s", need, remedy, out.Tail)
	case maven.Major(string(found[1])) < need.Min:
		return fmt.Errorf("it needs %s, and its image has JDK %s: %s", need, found[1], remedy)
	case out.Code != 0:
		return fmt.Errorf("it has no wrapper, and its image has no %s: %s", j.program, remedy)
	}
	return nil
}

// tag gives the checkout its last tag, since many builds take their version from git
// describe. One that lies beyond the checkout's history goes on its oldest commit.
func (j *jvmSetup) tag(ctx context.Context, sh Shell) error {
	name, commit := j.LastTag()
	if commit == "" {
		return nil
	}
	_, err := sh.Run(ctx, fmt.Sprintf(`at=%[2]s; git cat-file -e $at || at=$(git rev-list --first-parent HEAD | tail -n 1)
git tag -a -m %[1]s -- %[1]s $at`, plain.ShellWord(name), commit))
	return err
}

// runTests runs the reference's tests for real, since some plugins resolve only then.
func (j *jvmSetup) runTests(ctx context.Context, scratch Scratch) error {
	return scratch(true, func(sh Shell) error {
		failure, err := j.build(ctx, sh, j.Command)
		if err == nil && failure != "" && j.usual { // other tasks would lack what it did not get to
			return InvalidError{fmt.Errorf("it does not build with its reference fix:\n%s", failure)}
		}
		return err
	})
}

// firstComplaint matches where Maven, Gradle or a compiler starts to say what is wrong.
var firstComplaint = regexp.MustCompile(`(?m)^(\S+:\d+: error: |e: |\[ERROR\] (\S+:\[\d|Failed to execute)|\* What went wrong)`)

// build returns what script said if it failed. That it could not fetch something,
// or did not get to ask for all, is an error.
func (j *jvmSetup) build(ctx context.Context, sh Shell, script string) (failure string, err error) {
	j.relay.TakeFailures()
	out, err := sh.Run(ctx, script)
	if out.Code != 0 && maven.Starved(out.Log) {
		out.Stopped = cmp.Or(out.Stopped, "was killed, or ran out of memory or space")
	}
	failures := j.relay.TakeFailures()
	switch {
	case err != nil:
		return "", err
	case out.Stopped != "":
		return "", fmt.Errorf("the build that fetches its dependencies %s:\n%s", out.Stopped, out.Tail)
	case out.Code == 0 && !maven.BuildFailed(out.Log):
		return "", nil
	}
	failure = cmp.Or(out.Tail, fmt.Sprint("exit code ", out.Code))
	if at := firstComplaint.FindIndex(out.Log); at != nil {
		failure = plain.Cut(string(redact.Bytes(out.Log[at[0]:])), 1200, 0)
	}
	return failure, j.diagnose(out.Log, failures)
}

// copyServed puts what the relay served below the user's home, some megabytes at a
// time. Place returns "" for a file that is of no use there.
func (j *jvmSetup) copyServed(ctx context.Context, sh Shell, place func(served string) string) error {
	const batch = 16 << 20
	files, size := filediff.Set{}, 0
	for name, local := range j.relay.Served() {
		if name = place(name); name == "" {
			continue
		}
		data, err := os.ReadFile(local)
		if err != nil {
			return err
		}
		files[name] = filediff.NewFile(data, 0o644)
		if size += len(data); size > batch {
			if err := sh.WriteHome(ctx, files); err != nil {
				return err
			}
			files, size = filediff.Set{}, 0
		}
	}
	return sh.WriteHome(ctx, files)
}
