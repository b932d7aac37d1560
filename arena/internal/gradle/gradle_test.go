package gradle

import (
	"encoding/hex"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena/internal/maven"
	"github.com/agenteval/agenteval/arena/internal/registry"
)

func read(files map[string]string) Project {
	return Read(slices.Sorted(maps.Keys(files)), func(name string) []byte { return []byte(files[name]) })
}

func TestLanguageLevels(t *testing.T) {
	for script, want := range map[string]maven.Java{
		"java { toolchain { languageVersion.set(JavaLanguageVersion.of(21)) } }": {Min: 21},
		"kotlin { jvmToolchain(17) }":                                            {Min: 17},
		"sourceCompatibility = JavaVersion.VERSION_1_8\r\n":                      {Min: 8},
		"targetCompatibility '1.7'":                                              {Min: 7, Max: 19},
		"sourceCompatibility = 11\noptions.release.set(17)":                      {Min: 17},
		"ext { javaVersion = \"21\" }":                                           {Min: 21},
		"// jvmToolchain(25)\n/* jvmToolchain(24)\n*/":                           {},
		"rxjava = '21'\nprotobuf-java = \"21.7\"\njava = 1.25.3":                 {},
	} {
		assert.Check(t, cmp.Equal(read(map[string]string{"app/build.gradle.kts": script}).Java, want), script)
	}
	p := read(map[string]string{
		"src/test/resources/old/build.gradle":      "sourceCompatibility = 1.5",
		"gradle/gradle-daemon-jvm.properties":      "toolchainVersion=21",
		"gradle/wrapper/gradle-wrapper.properties": "#distributionUrl=old\r\ndistributionUrl = https\\://example.com/gradle-8.5-all.zip \r\n",
	})
	assert.Equal(t, p.Java, maven.Java{Min: 21, Max: 21})
	assert.Equal(t, p.Wrapper.URL, "https://example.com/gradle-8.5-all.zip")
}

func TestLoginsForPublishingGetAValue(t *testing.T) {
	p := read(map[string]string{
		"gradle.properties":  "dbUser=sa",
		"build.gradle":       `login(user: ossrhUsername, password: "$ossrhPassword", db: dbUser); if (hasProperty('keyPassword')) sign(keyPassword)`,
		"a/build.gradle.kts": "val repoUser: String by project\nval repoPassword: String? by project",
	})
	assert.DeepEqual(t, p.logins, []string{"ossrhPassword", "ossrhUsername", "repoUser"})
	assert.Check(t, cmp.Contains(p.Settings("offline")[".gradle/gradle.properties"], "\nossrhUsername=none\n"))
}

func TestOutput(t *testing.T) {
	dirs := Output(strings.Fields("settings.gradle build/release.sh a/b/src/main/java/build/X.java c/build.gradle.kts a/b/src/test/resources/p/build.gradle"))
	assert.DeepEqual(t, slices.DeleteFunc(dirs, func(dir string) bool { return strings.Contains(dir, ".") }), []string{"/a/b/build/", "/c/build/"})
}

// hostWith returns a user who has these releases, and no conda client.
func hostWith(t *testing.T, releases ...string) *maven.Host {
	t.Helper()
	home := t.TempDir()
	for name, value := range map[string]string{"HOME": home, "EVALKIT_CACHE": t.TempDir(), "PATH": "", "GRADLE_HOME": "", "GRADLE_USER_HOME": "", "MAVEN_ARGS": ""} {
		t.Setenv(name, value)
	}
	for _, v := range releases {
		lib := filepath.Join(home, ".sdkman/candidates/gradle", v, "lib")
		assert.NilError(t, os.MkdirAll(lib, 0o755))
		assert.NilError(t, os.WriteFile(filepath.Join(lib, "gradle-launcher-"+v+".jar"), nil, 0o644))
	}
	h, err := OpenHost()
	assert.NilError(t, err)
	t.Cleanup(h.Close)
	return h
}

func TestChoiceOfGradle(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/gradle-8.6-bin.zip" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(jar("gradle-8.6/bin/gradle", "downloaded")))
	}))
	defer server.Close()
	find := func(h *maven.Host, release, sum string, jdk int) (Distribution, error) {
		p := Project{Wrapper: maven.Wrapper{URL: server.URL + "/gradle-" + release + "-bin.zip", SHA256: sum}}
		return Find(t.Context(), h, p, func(need maven.Java) bool { return need.Suits(jdk) })
	}
	h := hostWith(t, "7.4.2", "8.2", "8.9", "8.11.1", "9.2.0")
	for _, tc := range []struct {
		release    string
		jdk        int
		want, note string
		distant    bool
	}{
		{"8.9", 17, "8.9", "", false},
		{"8.5", 17, "8.9", "Gradle 8.9 stands in for the wrapper's 8.5, which cannot be had", false},
		{"8.14", 17, "8.11.1", "cannot be had", true},
		{"6.8", 17, "7.4.2", "runs on JDK 15 or earlier", true},
		{"8.9", 25, "9.2.0", "no JDK here suits", true},
	} {
		d, err := find(h, tc.release, "", tc.jdk)
		assert.NilError(t, err)
		assert.Check(t, filepath.Base(d.Dir) == tc.want && d.Distant == tc.distant && (d.Note == "") == (tc.note == ""), "%+v: %+v", tc, d)
		assert.Check(t, cmp.Contains(d.Note, tc.note))
	}

	d, err := find(h, "8.6", "", 17)
	assert.NilError(t, err)
	program, _ := os.ReadFile(filepath.Join(d.Dir, "bin/gradle"))
	assert.Equal(t, string(program), "downloaded")
	_, err = find(h, "8.6", "0123", 17)
	assert.ErrorContains(t, err, "distributionSha256Sum is 0123")
	_, err = find(hostWith(t), "8.5", "", 17)
	assert.ErrorContains(t, err, "put it on PATH")
}

func TestDiagnose(t *testing.T) {
	const (
		library = "* What went wrong:\nExecution failed for task ':compileJava'.\n> Could not resolve all files for configuration ':compileClasspath'.\n   > Could not find org.x:lib:2.\n\n* Try:"
		plugin  = "* What went wrong:\nPlugin [id: 'org.x.p', version: '1'] was not found in any of the following sources:\n\n* Try:"
	)
	failures := []*registry.FetchError{
		{Path: "org/x/other/1/other-1.jar", Faults: []string{"is gone"}},
		{Path: "org/x/lib/2/lib-2.pom", Absent: []string{"Central"}},
		{Path: "org/x/p/org.x.p.gradle.plugin/1/org.x.p.gradle.plugin-1.pom", Absent: []string{"Central"}, Faults: []string{"the portal is down"}},
	}
	assert.ErrorIs(t, Diagnose([]byte(library), failures), maven.ErrUnresolvable)
	assert.ErrorContains(t, Diagnose([]byte(library), failures), "org.x:lib:2")
	err := Diagnose([]byte(plugin), failures)
	assert.ErrorContains(t, err, "the portal is down")
	assert.Assert(t, !errors.Is(err, maven.ErrUnresolvable))
	assert.NilError(t, Diagnose([]byte("Could not find a:b in a test\n* What went wrong:\nCompilation failed\n* Try:"), failures))
}

func TestRelayFollowsTheUsersMirror(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/g/a/1/a-1.pom" {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer mirror.Close()
	hostWith(t)
	settings := filepath.Join(t.TempDir(), "settings.xml")
	assert.NilError(t, os.WriteFile(settings, []byte("<settings><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>"+mirror.URL+"</url></mirror></mirrors></settings>"), 0o644))
	t.Setenv("MAVEN_ARGS", "-s "+settings)
	h, err := OpenHost()
	assert.NilError(t, err)
	defer h.Close()
	relay := NewRelay(h)
	for name, want := range map[string]int{"g/a/1/a-1.pom": http.StatusOK, "g/a/1/a-1.jar": http.StatusNotFound, "not/a-package": http.StatusNotFound} {
		w := httptest.NewRecorder()
		Serve(relay).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/"+hex.EncodeToString([]byte("https://example.com/m2"))+"/"+name, nil))
		assert.Check(t, cmp.Equal(w.Code, want), name)
	}
	for served := range relay.Served() {
		assert.Equal(t, LocalName(served), ".gradle/repository/g/a/1/a-1.pom")
	}
	assert.Assert(t, cmp.Len(relay.Served(), 1))
}
