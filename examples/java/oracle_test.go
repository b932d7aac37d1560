//go:build experiments

package java_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena/task"
)

func shopQuestion(t *testing.T) question {
	t.Helper()
	q, dir := question{task: load(t, shop)[0], name: "com.example.shop.fees.Fee", minimum: 5}, t.TempDir()
	for name, text := range q.task.Files {
		assert.NilError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		assert.NilError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	run(t, dir, "javac", append([]string{"-d", "classes"}, find(t, dir, ".java")...)...)
	q.implementors = findImplementors(t, dir, q.name)
	return q
}

const (
	parentPOM = `<project><modelVersion>4.0.0</modelVersion>
<groupId>com.example</groupId><artifactId>keycloak-sources</artifactId><version>1</version><packaging>pom</packaging>
%s
</project>
`
	unpacking = `<build><plugins><plugin><artifactId>maven-dependency-plugin</artifactId>
<configuration><artifactItems>%s</artifactItems></configuration></plugin></plugins></build>`
	jarItem = `<artifactItem><groupId>org.keycloak</groupId><artifactId>%[1]s</artifactId><version>%[2]s</version>
<classifier>%[3]s</classifier><outputDirectory>%[1]s</outputDirectory></artifactItem>`
)

// pomPart finds what may have to go: the jars hold no tests, and set-up runs no processors.
var pomPart = regexp.MustCompile(`(?s)<dependency>.*?</dependency>|<annotationProcessorPaths>.*?</annotationProcessorPaths>`)

// keycloakQuestion makes a project of the published sources and poms of
// Keycloak's services and their interfaces. The oracle reads the published classes.
func keycloakQuestion(t *testing.T, version string) question {
	t.Helper()
	q, dir := question{name: "org.keycloak.authentication.Authenticator", minimum: 50}, t.TempDir()
	names := []string{"keycloak-server-spi", "keycloak-server-spi-private", "keycloak-services"}
	var items, modules string
	for _, name := range names {
		for _, classifier := range []string{"", "sources"} {
			items += fmt.Sprintf(jarItem, name, version, classifier)
		}
		modules += "<module>" + name + "</module>"
	}
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "pom.xml"), fmt.Appendf(nil, parentPOM, fmt.Sprintf(unpacking, items)), 0o644))
	run(t, dir, "mvn", "-B", "-q", "dependency:unpack")

	files := map[string]string{"pom.xml": fmt.Sprintf(parentPOM, "<modules>"+modules+"</modules>")}
	read := func(path ...string) string {
		data, err := os.ReadFile(filepath.Join(dir, filepath.Join(path...)))
		assert.NilError(t, err)
		return string(data)
	}
	for _, name := range names {
		pom := read(name, "META-INF/maven/org.keycloak", name, "pom.xml")
		files[name+"/pom.xml"] = pomPart.ReplaceAllStringFunc(pom, func(part string) string {
			if strings.HasPrefix(part, "<dependency>") && !strings.Contains(part, "<scope>test</scope>") {
				return part
			}
			return ""
		})
		for _, source := range find(t, filepath.Join(dir, name), ".java") {
			files[name+"/src/main/java/"+source] = read(name, source)
		}
	}
	q.task = task.Task{ID: "keycloak", Problem: "List the authenticators.", Files: files, Source: "Keycloak " + version}
	q.task.Grader.Vars = map[string]string{"MAVEN_ARGS": "-Dmaven.main.skip=true"} // set-up need only fetch
	q.implementors = findImplementors(t, dir, q.name)
	return q
}

// implementors are the subtypes of an interface that have qualified names.
type implementors struct{ classes, indirect, interfaces []string }

var (
	classHeading = regexp.MustCompile(`(?m)^(?:\w+ )*?(class|interface) (\S+)(.*)\{$`)
	typeArgument = regexp.MustCompile(`<[^<>\n]*>`)
	unnamedClass = regexp.MustCompile(`\$\d`)
)

// findImplementors asks javap about the compiled classes in dir, so it shares nothing with the IDE.
func findImplementors(t *testing.T, dir, name string) (found implementors) {
	t.Helper()
	listing := run(t, dir, "javap", find(t, dir, ".class")...)
	for typeArgument.MatchString(listing) {
		listing = typeArgument.ReplaceAllString(listing, "")
	}
	kinds, parents := map[string]string{}, map[string][]string{}
	for _, m := range classHeading.FindAllStringSubmatch(listing, -1) {
		kinds[m[2]], parents[m[2]] = m[1], strings.Fields(strings.ReplaceAll(m[3], ",", " "))
	}
	var below func(string) bool
	below = func(class string) bool { return class == name || slices.ContainsFunc(parents[class], below) }
	for _, class := range slices.Sorted(maps.Keys(kinds)) {
		switch written := strings.ReplaceAll(class, "$", "."); {
		case !below(class) || unnamedClass.MatchString(class):
		case kinds[class] == "interface":
			found.interfaces = append(found.interfaces, written)
		default:
			if found.classes = append(found.classes, written); !slices.Contains(parents[class], name) {
				found.indirect = append(found.indirect, written)
			}
		}
	}
	return found
}

func find(t *testing.T, dir, suffix string) (names []string) {
	t.Helper()
	assert.NilError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	assert.NilError(t, err, "%s: %.2000s", program, out)
	return string(out)
}
