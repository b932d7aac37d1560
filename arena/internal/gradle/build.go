package gradle

import (
	"bytes"
	"cmp"
	"crypto/md5" //nolint:gosec // by which the wrapper names a folder
	_ "embed"
	"encoding/hex"
	"fmt"
	"math/big"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/agenteval/agenteval/arena/internal/maven"
	"github.com/agenteval/agenteval/arena/internal/registry"
	"github.com/agenteval/agenteval/internal/plain"
)

// Paths below the home folder of a sandbox's user.
const (
	InitScript = ".gradle/init.d/sandbox.gradle"
	repository = ".gradle/repository"
)

//go:embed init.gradle
var initScript string

// Settings returns the files, below the user's home, by which p fetches from
// source: a Relay's URL, "offline" or "online".
func (p Project) Settings(source string) map[string]string {
	// Most builds are too short to gain from the optimising compiler.
	jvmArgs := cmp.Or(p.jvmArgs, "-Xmx1g") + " -XX:TieredStopAtLevel=1"
	settings := "org.gradle.jvmargs=" + strings.ReplaceAll(jvmArgs, `\`, `\\`) + `
org.gradle.dependency.verification=off
org.gradle.java.installations.auto-download=false
org.gradle.vfs.watch=false
org.gradle.welcome=never
`
	for _, name := range p.logins {
		settings += name + "=none\n"
	}
	files := map[string]string{InitScript: initScript, ".gradle/source": source, ".gradle/gradle.properties": settings}
	for name, content := range standIns {
		files[path.Join(repository, name)] = content
	}
	return files
}

// LinkWrappers returns a script after which these wrappers run the gradle on PATH, and download nothing.
func LinkWrappers(wrappers ...maven.Wrapper) (script string) {
	for _, w := range wrappers {
		if w.URL == "" {
			continue
		}
		sum, name := md5.Sum([]byte(w.URL)), path.Base(w.URL) //nolint:gosec // as above
		dir := path.Join(".gradle/wrapper/dists", strings.TrimSuffix(name, path.Ext(name)), new(big.Int).SetBytes(sum[:]).Text(36))
		script += fmt.Sprintf(`(cd && mkdir -p %[1]s && cd %[1]s && ln -sfn "$(dirname "$(command -v gradle)")/.." gradle && : >%[2]s)`+"\n",
			plain.ShellWord(dir), plain.ShellWord("./"+name+".ok"))
	}
	return script
}

// NewRelay returns a Relay that stands for any repository whose URL, in hex, starts a path.
func NewRelay(h *maven.Host) *registry.Relay {
	return h.RelayOf(func(path string) (url, name string) {
		encoded, name, _ := strings.Cut(path, "/")
		decoded, _ := hex.DecodeString(encoded)
		return string(decoded), name
	})
}

// LocalName returns where a file that a Relay served goes, below the user's home.
func LocalName(served string) string {
	_, name, _ := strings.Cut(served, "/")
	return path.Join(repository, name)
}

// Serve answers for relay, and calls every file that it cannot get absent. Gradle
// asks for many that need not exist, and would stop at the first repository that is gone.
func Serve(relay *registry.Relay) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); standIns[name] != "" {
			http.ServeContent(w, r, name, time.Time{}, strings.NewReader(standIns[name]))
			return
		}
		relay.ServeHTTP(absentOnFault{w}, r)
	})
}

type absentOnFault struct{ http.ResponseWriter }

func (w absentOnFault) WriteHeader(status int) {
	if status == http.StatusFailedDependency {
		status = http.StatusNotFound
	}
	w.ResponseWriter.WriteHeader(status)
}

var (
	wentWrong  = regexp.MustCompile(`(?s)\* What went wrong:\n(.*?)(?:\n\* Try:|$)`)
	unresolved = regexp.MustCompile(`(?:Could not (?:find|resolve) (?:any \w+ [\w ]*for |[\w.-]+ \()?[\w.-]+:[\w.-]+|Plugin \[id: '[^']+'[^\]]*\] was not found).*`)
)

// Diagnose says what a build could not fetch, given its log and the requests
// that failed. It returns nil if that was not what stopped it.
func Diagnose(log []byte, failures []*registry.FetchError) error {
	said := bytes.Join(unresolved.FindAll(bytes.Join(wentWrong.FindAll(log, -1), nil), -1), []byte("\n"))
	if len(said) == 0 {
		return nil
	}
	complaint, _, _ := bytes.Cut(said, []byte("\n"))
	var named []*registry.FetchError
	for _, f := range failures {
		artifact := path.Base(path.Dir(path.Dir(f.Path)))
		if path.Base(f.Path) == "maven-metadata.xml" {
			artifact = path.Base(path.Dir(f.Path))
		}
		if bytes.Contains(said, []byte(":"+artifact+":")) || bytes.Contains(said, []byte("'"+strings.TrimSuffix(artifact, ".gradle.plugin")+"'")) {
			named = append(named, f)
		}
	}
	return maven.Blame(named, complaint)
}
