package maven

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/registry"
	"github.com/agenteval/agenteval/internal/redact"
)

// Paths below the home folder of a sandbox's user.
const (
	SettingsFile    = ".m2/settings.xml"
	LocalRepository = ".m2/repository"
)

// With returns p, able to build an earlier state of the project too.
func (p Project) With(earlier Project) Project {
	p.repositories = slices.Clone(p.repositories)
	p.add(earlier.repositories)
	p.Wrapper = cmp.Or(p.Wrapper, earlier.Wrapper)
	return p
}

// Both mvn and a wrapper that has a jar read ~/.mavenrc first. Java takes its
// home from /etc/passwd, which in a process sandbox is the real user's.
const startup = `case $0 in *mvnw) exec mvn "$@" ;; esac
MAVEN_OPTS="-XX:TieredStopAtLevel=1 -Duser.home=$HOME -Daether.offline.protocols=file $MAVEN_OPTS"
set -- --settings "$HOME/` + SettingsFile + `" "$@"
`

// Launchers returns the scripts, by their paths below the user's home, by which
// these wrappers run the mvn on PATH and download nothing.
func Launchers(wrappers ...Wrapper) map[string]string {
	scripts := map[string]string{".mavenrc": startup}
	for _, w := range wrappers {
		if w.URL != "" {
			scripts[w.home()+"/bin/mvn"] = "#!/bin/sh\nexec mvn \"$@\"\n"
		}
	}
	return scripts
}

// The mirror has Central's name, since Maven files metadata under it.
const mirrorSettings = `<settings>
  <localRepository>${user.home}/` + LocalRepository + `</localRepository>
  <offline>%t</offline>
  <mirrors>
    <mirror><id>central</id><mirrorOf>%s</mirrorOf><url>%s</url></mirror>
  </mirrors>
</settings>
`

// OnlineSettings are those of a sandbox that has a network of its own.
const OnlineSettings = "<settings/>\n"

// RelaySettings are those of a set-up step, whose Relay is at url.
func (p Project) RelaySettings(url string) string { return p.settings(false, url) }

// OfflineSettings are those of a trial.
func (p Project) OfflineSettings() string { return p.settings(true, central.URL) }

func (p Project) settings(offline bool, url string) string {
	of := "*"
	for _, r := range p.repositories {
		if r.inCheckout() && !strings.Contains(of+",", ",!"+r.ID+",") {
			of += ",!" + r.ID
		}
	}
	return fmt.Sprintf(mirrorSettings, offline, html.EscapeString(of), url)
}

var checksum = regexp.MustCompile(`\.(sha1|md5|sha256|sha512)$`)

// LocalName returns where a repository's file goes in the local one, or "" if it is of no use there.
func LocalName(name string) string {
	switch {
	case checksum.MatchString(name):
		return ""
	case path.Base(name) == "maven-metadata.xml":
		return path.Join(path.Dir(name), "maven-metadata-"+central.ID+".xml")
	}
	return name
}

// ForgetOrigins is a script that makes an image's own files count, whichever repository they came from.
const ForgetOrigins = `find "$HOME/.m2" -name _remote.repositories -delete`

// Rehearsal returns a script that builds up to a phase. Surefire resolves its
// provider only when it has a class to run, so it gets every class and no method.
func Rehearsal(phase string) string {
	return "mvn -B --fail-at-end clean " + phase + " '-Dtest=*#noSuchMethod' -Dmaven.test.failure.ignore=true" +
		" -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"
}

var (
	unresolved = regexp.MustCompile(`(?:Could not (?:resolve|collect) dependencies|Could not (?:find|transfer) (?:artifact|metadata)|Non-resolvable \w+ POM|` +
		`(?:dependencies|artifacts?) could not be resolved|No plugin found for prefix|Error resolving version for plugin).*`)
	errorLine = regexp.MustCompile(`\[(?:ERROR|FATAL)\].*|….*`) // or the rest of one that was cut
	helpLink  = regexp.MustCompile(` *(@ .*)?-> \[Help \d+\].*`)
)

// BuildFailed reports whether a log shows a failed build, whose exit code a script may have lost.
func BuildFailed(log []byte) bool { return bytes.Contains(log, []byte("BUILD FAILURE")) }

var starved = regexp.MustCompile(`No space left on device|Cannot allocate memory|Process Exit Code: 137`)

// Starved reports whether a log shows that the machine ran out of something.
func Starved(log []byte) bool { return starved.Match(log) }

// ErrUnresolvable is in the error for a dependency that no repository has.
var ErrUnresolvable = errors.New("a dependency cannot be resolved")

// Diagnose says what a build could not fetch, given its log and the requests
// that failed. It returns nil if that was not what stopped it.
func Diagnose(log []byte, failures []*registry.FetchError) error {
	said := bytes.Join(errorLine.FindAll(log, -1), []byte("\n"))
	complaint := unresolved.Find(said)
	if complaint == nil {
		return nil
	}
	failures = slices.DeleteFunc(slices.Clone(failures), func(f *registry.FetchError) bool { return LocalName(f.Path) == "" })
	// Maven goes on without some files, so the likeliest cause is the last failure that it names.
	slices.Reverse(failures)
	unnamed := func(f *registry.FetchError) bool {
		return !bytes.Contains(said, []byte(":"+path.Base(path.Dir(path.Dir(f.Path)))+":"))
	}
	if named := slices.DeleteFunc(slices.Clone(failures), unnamed); len(named) > 0 {
		failures = named
	}
	return Blame(failures, helpLink.ReplaceAll(complaint, nil))
}

// Blame returns the error of a build that could not resolve something, given the
// requests that may be the cause, the likeliest first, and its own complaint.
func Blame(failures []*registry.FetchError, complaint []byte) error {
	if i := slices.IndexFunc(failures, func(f *registry.FetchError) bool { return len(f.Faults) > 0 }); i >= 0 {
		err := fmt.Errorf("a Maven repository failed: %s%w", coordinates(failures[i].Path), failures[i])
		if strings.Contains(err.Error(), "credentials") {
			err = fmt.Errorf("%w; a server's login goes only to a host that settings.xml names for it, as a mirror or an active profile's repository", err)
		}
		return err
	}
	if len(failures) > 0 {
		return fmt.Errorf("%w: %s%w; if another repository has it, add that to ~/.m2/settings.xml", ErrUnresolvable, coordinates(failures[0].Path), failures[0])
	}
	return fmt.Errorf("%w: %.600s", ErrUnresolvable, redact.Bytes(complaint))
}

// coordinates names a file as a pom does, for the start of a message.
func coordinates(name string) string {
	parts := strings.Split(name, "/")
	n := len(parts)
	if n < 4 || metadataFile.MatchString(name) {
		return ""
	}
	return fmt.Sprintf("%s:%s:%s: ", strings.Join(parts[:n-3], "."), parts[n-3], parts[n-2])
}
