package ecosystem

import (
	"regexp"

	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/internal/plain"
)

func init() {
	register(Ecosystem{
		Name: "gradle", rank: 30, invoked: regexp.MustCompile(`\bgradlew?\b`), language: jvm,
		manifests: []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
		Formats:   []testlog.Format{testlog.JUnit},
		Command:   gradleCommand, Explicit: true, Online: true,
		settings: append([]string{"gradlew", "gradlew.bat", "gradle/wrapper", "buildSrc"}, jvmSettings...),
		mixed:    isGradleFile, putBack: putBackGradle, strays: jvmStrays,
	})
}

func gradleCommand(ids []string) string {
	// Without the init script, a subproject that has none of the classes fails the build.
	command := needsJava + "if [ -f gradlew ]; then build='bash ./gradlew'; else build=gradle; fi\n" +
		"init=$(mktemp -d)/init.gradle\n" +
		`echo 'allprojects { tasks.withType(Test) { filter.failOnNoMatchingTests = false } }' >"$init"` + "\n" +
		`$build --no-daemon --no-build-cache --continue --init-script "$init" cleanTest test`
	for _, class := range testClasses(ids) {
		command += " --tests " + plain.ShellWord(class)
	}
	return command
}
