package task

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	mvn "github.com/agenteval/agenteval/arena/internal/maven"
)

// resolveDPAIA grades a Maven or Gradle record by its JUnit reports. DPAIA
// publishes no images, so Gradle's is left to the user or the IDE fixture.
func (r *record) resolveDPAIA(t *Task) {
	args := r.list("test_args")
	if len(args) == 1 {
		var err error
		if args, err = shell.Fields(args[0], func(string) string { return "" }); err != nil {
			r.errs = append(r.errs, fmt.Errorf("test_args: %w", err))
		}
	}
	t.Source = "DPAIA"
	t.useJUnit(testClasses(slices.Concat(t.FailToPass, t.PassToPass)), args)
}

// useJUnit has t run the given test classes, or all if there are none, with the
// project's own wrapper if it has one.
func (t *Task) useJUnit(classes, args []string) {
	const needsJava = `command -v java >/dev/null || { echo "this task needs a JDK: set its Environment.Image" >&2; exit 127; }` + "\n"
	var command string
	if t.BuildSystem == maven {
		command = mvn.TestCommand
		if len(classes) > 0 {
			command += shellWords("-Dtest=" + strings.Join(classes, ","))
		}
	} else {
		// Without the init script, a subproject that has none of the classes fails the build.
		command = "if [ -f gradlew ]; then build='bash ./gradlew'; else build=gradle; fi\n" +
			"init=$(mktemp -d)/init.gradle\n" +
			`echo 'allprojects { tasks.withType(Test) { filter.failOnNoMatchingTests = false } }' >"$init"` + "\n" +
			`$build --no-daemon --no-build-cache --continue --init-script "$init" cleanTest test`
		for _, class := range classes {
			command += shellWords("--tests", class)
		}
		t.Environment.Network = true // the build fetches dependencies, and a fix may add some
	}
	t.Grader = Grader{Format: JUnit, Command: needsJava + command + shellWords(args...)}
}

// className finds the outermost class in module:pkg.Class$Nested#method(args).
// It runs to the last capitalised part, since a package can have capitals too.
var className = regexp.MustCompile(`^(?:[\w./-]*:)*((?:\w+\.)*[A-Z]\w*)([$+])?`)

// dottedNested matches a nested class that is written pkg.Outer.Inner.
var dottedNested = regexp.MustCompile(`^((?:\w+\.)*?[A-Z]\w*)(?:\.[A-Z]\w*)+$`)

// testClasses returns filters for the classes that hold tests. It returns none,
// so that everything runs, if a name is a wildcard or shows no class.
func testClasses(tests []string) []string {
	var classes []string
	for _, test := range tests {
		m := className.FindStringSubmatch(strings.ReplaceAll(test, "::", "#"))
		if m == nil || strings.Contains(test, "*") {
			return nil
		}
		classes = append(classes, m[1])
		if m[2] != "" {
			classes = append(classes, m[1]+"$*")
		}
		if outer := dottedNested.FindStringSubmatch(m[1]); outer != nil {
			classes = append(classes, outer[1], outer[1]+"$*")
		}
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}
