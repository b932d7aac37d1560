package maven

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena/internal/registry"
)

const jar = "com/example/a/1/a-1.jar"

func mirrorOf(of, url string) string {
	return "<mirrors><mirror><id>house</id><mirrorOf>" + of + "</mirrorOf><url>" + url + "</url></mirror></mirrors>"
}

func settingsOf(inner string) map[string]string {
	return map[string]string{".m2/settings.xml": "<settings>" + inner + "</settings>"}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func ask(h *Host, path string) (*httptest.ResponseRecorder, error) {
	relay, w := h.Relay(Project{}), httptest.NewRecorder()
	relay.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/"+path, nil))
	return w, Diagnose([]byte("[ERROR] Could not resolve dependencies"), relay.TakeFailures())
}

func TestWhereFilesAreLookedFor(t *testing.T) {
	declared := []repository{
		{ID: "open", URL: "https://open.example/m2/"}, {ID: "nightly", URL: "https://nightly.example", Releases: "false"},
		{ID: "private", URL: "https://private.example"}, {ID: "lib", URL: "file://${basedir}/lib"},
	}
	for _, tc := range []struct{ settings, path, want string }{
		{"", jar, central.URL + " https://open.example/m2 https://private.example"},
		{"", "com/example/a/1-SNAPSHOT/a-1-20240101.101010-1.jar", "https://open.example/m2 https://nightly.example https://private.example"},
		{"", "admin/users/all/export", ""},
		{"<servers><server><id>private</id><username>u</username></server></servers>", jar, central.URL + " https://open.example/m2 https://private.example"},
		{mirrorOf("*", "https://u:made-up@house.example"), jar, "https://house.example"},
		{mirrorOf("external:*, !open", "https://house.example"), jar, "https://house.example https://open.example/m2"},
		{`<profiles><profile><id>p</id><repositories><repository><id>central</id><url>https://own.example</url></repository></repositories></profile></profiles>
<activeProfiles><activeProfile>p</activeProfile></activeProfiles>`, jar, "https://own.example https://open.example/m2 https://private.example"},
	} {
		var got []string
		for _, source := range userWith(t, settingsOf(tc.settings)).locate(declared, tc.path).Sources {
			got = append(got, source.URL)
		}
		assert.Check(t, cmp.Equal(strings.Join(got, " "), tc.want), tc.settings)
	}
	assert.Check(t, cmp.Contains(Project{repositories: declared}.OfflineSettings(), "<mirrorOf>*,!lib</mirrorOf>"))
	assert.Check(t, cmp.Contains(userWith(t, nil).source(repository{URL: "http://plain.example"}).Refusal, "only https"))
}

func TestCredentialsGoOnlyToTheirServer(t *testing.T) {
	var fetched atomic.Int32
	store := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fetched.Add(1)
		fmt.Fprintf(w, "content%s%s", r.Header.Get("Authorization"), r.Header.Get("Private-Token"))
	})
	house := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "made-up-password" || r.Header.Get("Private-Token") != "made-up-token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, store, http.StatusFound)
	})
	t.Setenv("HOUSE_TOKEN", "made-up-token")
	// As mvn --encrypt-master-password and --encrypt-password printed them.
	files := settingsOf(mirrorOf("central", house) + `<servers><server><id>house</id><username>u</username><password>{GPtY70nIfMQHZ8zI2U95gNRt6LR2yOLHvbENA7HAOfzbbOxb2+9YOs3BJRT2GVw+}</password>
<configuration><httpHeaders><property><name>Private-Token</name><value>${env.HOUSE_TOKEN}</value></property></httpHeaders></configuration></server></servers>`)
	files[".m2/settings-security.xml"] = "<settingsSecurity><master>{rxhqCk+D1EsHgDPFFuSJMjkvoOmv4kDXa93vjLtwW3s=}</master></settingsSecurity>"
	h := userWith(t, files)
	for range 2 {
		w, _ := ask(h, jar)
		assert.Equal(t, w.Body.String(), "content")
	}
	assert.Equal(t, fetched.Load(), int32(1))
	assert.Check(t, cmp.Len(h.source(repository{ID: "house", URL: store}).Header, 0), "a project borrowed the ID")
	assert.Check(t, cmp.Len(h.source(repository{ID: "house", URL: house + "/more"}).Header, 2))
}

func TestAProjectCannotChooseWhereALoginGoes(t *testing.T) {
	const login = "<servers><server><id>github</id><username>u</username><password>made-up-password</password></server></servers>"
	const profile = `<profiles><profile><id>p</id><repositories><repository><id>github</id><url>https://mine.example/a</url></repository></repositories></profile></profiles>
<activeProfiles><activeProfile>p</activeProfile></activeProfiles>`
	for _, tc := range []struct {
		settings, url string
		sent          bool
	}{
		{login, "https://theirs.example", false},
		{login, "https://localhost.theirs.example", false},
		{login, "http://127.0.0.1:8081", true},
		{login + profile, "https://theirs.example", false},
		{login + profile, "https://mine.example/b", true},
	} {
		source := userWith(t, settingsOf(tc.settings)).source(repository{ID: "github", URL: tc.url})
		assert.Check(t, cmp.Equal(len(source.Header) > 0, tc.sent), tc.url)
	}
	refused := []*registry.FetchError{{Path: jar, Faults: []string{"it answers 401, so check its credentials"}}}
	assert.ErrorContains(t, Diagnose([]byte("[ERROR] Could not resolve dependencies"), refused), "an active profile's repository")
}

func TestTheWrappersLoginGoesToNoHostThatAProjectNames(t *testing.T) {
	t.Setenv("MVNW_PASSWORD", "made-up-password")
	h := userWith(t, nil)
	assert.Check(t, cmp.Len(h.wrapperSource(repository{URL: "https://theirs.example"}).Header, 0))
	assert.Check(t, cmp.Len(h.wrapperSource(repository{URL: "https://mine.example", own: true}).Header, 1))
}

func TestDiagnosisBlamesWhatMavenNames(t *testing.T) {
	failures := []*registry.FetchError{
		{Path: jar, Absent: []string{"here"}},
		{Path: "com/example/optional/1/optional-1.pom", Faults: []string{"there is down"}},
	}
	assert.NilError(t, Diagnose([]byte("[WARNING] Could not transfer metadata x\n[ERROR] AppTest.starts Could not resolve placeholder 'port'"), failures))
	err := Diagnose([]byte("[ERROR] Could not resolve dependencies for project p\n[ERROR] dependency: com.example:a:jar:1 (compile)"), failures)
	assert.ErrorIs(t, err, ErrUnresolvable)
	assert.ErrorContains(t, err, "com.example:a:1")
}

func TestProxyOfTheSettings(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL, " ", r.Header.Get("Proxy-Authorization"))
	})
	h := userWith(t, settingsOf(mirrorOf("*", "http://house.invalid")+`<proxies><proxy><active>false</active><host>unused.invalid</host></proxy>
<proxy><host>127.0.0.1</host><port>`+address[strings.LastIndex(address, ":")+1:]+`</port><username>u</username><password>p</password>
<nonProxyHosts>*.near.invalid|other</nonProxyHosts></proxy></proxies>`))
	w, _ := ask(h, jar)
	assert.Equal(t, w.Body.String(), "http://house.invalid/"+jar+" Basic dTpw")
	proxy, err := h.proxyFor(httptest.NewRequest(http.MethodGet, "https://a.near.invalid/", nil))
	assert.Assert(t, proxy == nil && err == nil)
}

func TestFailuresNameTheirCause(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"cannot be resolved: com.example:a:1": status(http.StatusNotFound),
		"check its credentials":               status(http.StatusUnauthorized),
		"out of service (429":                 status(http.StatusTooManyRequests),
		"a web page":                          func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Log in") },
		"did not deliver all":                 func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") },
	} {
		var mended atomic.Bool
		h := userWith(t, settingsOf(mirrorOf("*", serve(t, func(w http.ResponseWriter, r *http.Request) {
			if mended.Load() {
				fmt.Fprint(w, "content")
			} else {
				handler(w, r)
			}
		}))))
		_, err := ask(h, jar)
		assert.Check(t, cmp.ErrorContains(err, want))

		mended.Store(true) // no failure is cached
		w, _ := ask(open(t), jar)
		assert.Check(t, cmp.Equal(w.Body.String(), "content"))
	}
}

func TestParentAndMavenComeFromTheMirror(t *testing.T) {
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	_, err := zipped.Create("apache-maven-3.6.3/bin/mvn")
	assert.NilError(t, err)
	assert.NilError(t, zipped.Close())
	h := userWith(t, settingsOf(mirrorOf("*", serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(map[string][]byte{
			"/" + releasePath("3.6.3"):         archive.Bytes(),
			"/com/example/house/1/house-1.pom": []byte("<project>" + configured("compiler", "<release>${level}</release>") + "</project>"),
		}[r.URL.Path])
	}))))
	p, err := h.Read(t.Context(), ".", checkout(map[string]string{
		"pom.xml": "<project><parent><groupId>com.example</groupId><artifactId>house</artifactId><version>1</version></parent>" + properties("<level>21</level>") + "</project>",
		".mvn/wrapper/maven-wrapper.properties": "#distributionUrl=old\r\ndistributionUrl = " + strings.Replace(central.URL, ":", `\:`, 1) + "/" + releasePath("3.6.3") +
			"\r\ndistributionSha256Sum=00\r\n",
	}))
	assert.NilError(t, err)
	assert.Equal(t, p.Java, Java{Min: 21})
	_, err = h.Maven(t.Context(), p)
	assert.ErrorContains(t, err, "but distributionSha256Sum is 00")

	p.Wrapper.SHA256 = fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
	dir, err := h.Maven(t.Context(), p)
	assert.NilError(t, err)
	_, err = os.Stat(filepath.Join(dir, "bin", "mvn"))
	assert.NilError(t, err)
}
