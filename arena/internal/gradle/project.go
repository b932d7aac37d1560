// Package gradle describes a Gradle project to those who build it in a sandbox:
// the JDK and the Gradle that it needs, and the settings under which it fetches
// through a relay and then builds offline. It runs none of the project's code.
package gradle

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"

	"github.com/agenteval/agenteval/arena/internal/maven"
)

// A Project is what a checkout says of its build.
type Project struct {
	Java    maven.Java
	Wrapper maven.Wrapper // zero without one

	jvmArgs string
	// logins names the properties, needed only to publish, that scripts expect in the author's own settings.
	logins []string
}

var (
	buildFile = regexp.MustCompile(`\.gradle(\.kts)?$|\.lockfile$|^[^/]*\.properties$|(^|/)(gradle\.properties$|buildSrc/|build-logic/)|^gradle/`)
	comment   = regexp.MustCompile(`(?m)(^|\s)(//|#).*|(?s:(^|\s)/\*.*?\*/)`)
	// login captures a property's name, and then what shows that a script can do without it.
	login     = regexp.MustCompile(`(['"]?)\b([a-z]\w*(?:User|User[nN]ame|Password|Passphrase))\b(\s*=[^=]|: String\?)?`)
	javaLevel = regexp.MustCompile(`(?m)(?:JavaLanguageVersion\.of|jvmToolchain|(?:source|target)Compatibility|options\.release(?:\.set)?|jvmTarget(?:\.set)?|` +
		`(?i:\b(?:java|jdk)[._-]?(?:version)?[ \t]*=))[ \t=("']*(?:JavaVersion\.VERSION_|JvmTarget\.JVM_|JavaVersion\.toVersion\(["']?)?(?:1[._])?([5-9]|[1-9]\d)(?:[^\w.]|$)`)
)

// IsBuildFile reports whether a file may decide what a build fetches.
func IsBuildFile(name string) bool { return buildFile.MatchString(name) }

// Read describes a checkout, given its files' names. Scripts are programs, so
// only the language levels that they spell out are found.
func Read(names []string, read func(name string) []byte) Project {
	wrapper := readProperties(read("gradle/wrapper/gradle-wrapper.properties"))
	p := Project{
		Wrapper: maven.Wrapper{URL: wrapper["distributionUrl"], SHA256: wrapper["distributionSha256Sum"]},
		jvmArgs: readProperties(read("gradle.properties"))["org.gradle.jvmargs"],
	}
	optional := map[string]bool{}
	for _, name := range names {
		if !IsBuildFile(name) || path.Ext(name) == ".jar" || isSample(name) {
			continue
		}
		script := string(comment.ReplaceAll(read(name), nil))
		for _, m := range javaLevel.FindAllStringSubmatch(script, -1) {
			p.Java = p.Java.And(maven.Level(maven.Major(m[1])))
		}
		for _, m := range login.FindAllStringSubmatch(script, -1) {
			optional[m[2]] = optional[m[2]] || m[1]+m[3] != ""
		}
	}
	p.logins = slices.DeleteFunc(slices.Sorted(maps.Keys(optional)), func(name string) bool { return optional[name] })
	if daemon := maven.Major(readProperties(read("gradle/gradle-daemon-jvm.properties"))["toolchainVersion"]); daemon > 0 {
		p.Java = maven.Java{Min: daemon, Max: daemon}
	}
	return p
}

// isSample reports whether a script is the data of a test, and no part of the build.
func isSample(name string) bool { return strings.Contains(name, "/resources/") }

func readProperties(data []byte) map[string]string {
	p, err := (&properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}).LoadBytes(data)
	if err != nil {
		return nil // Gradle says what is wrong with it
	}
	values := p.Map()
	for key, value := range values {
		values[key] = strings.TrimSpace(value)
	}
	return values
}

var projectFile = regexp.MustCompile(`^(?:(.*?)/)??(?:src/\w+/(?:java|kotlin|groovy|scala|resources)/|(?:build|settings)\.gradle(?:\.kts)?$)`)

// Output returns, as lines of a .gitignore, the folders that a build of these files writes to.
func Output(files []string) []string {
	projects := map[string]bool{}
	for _, name := range files {
		if m := projectFile.FindStringSubmatch(name); m != nil {
			projects[m[1]] = true
		}
	}
	var dirs []string
	for project := range projects {
		for _, output := range []string{"build", ".gradle", ".kotlin"} {
			dir := path.Join(project, output) + "/"
			if !slices.ContainsFunc(files, func(name string) bool { return strings.HasPrefix(name, dir) }) {
				dirs = append(dirs, "/"+dir)
			}
		}
	}
	slices.Sort(dirs)
	return dirs
}
