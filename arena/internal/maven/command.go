package maven

import "regexp"

// TestCommand runs the tests, with the project's wrapper if it has one. Checks
// of style are off: they would fail a right fix, or a canary, for its layout.
const TestCommand = "if [ -f mvnw ]; then build='bash ./mvnw'; else build=mvn; fi\n" +
	"$build -B test -Dspring-javaformat.skip=true -Dcheckstyle.skip=true -Dspotless.check.skip=true -Dformatter.skip=true" +
	" -Dfmt.skip=true -Dimpsort.skip=true -Dpmd.skip=true -Drat.skip=true -Dlicense.skip=true" +
	" -Dmaven.test.failure.ignore=true -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"

var invocation = regexp.MustCompile(`\bmvnw?\b`)

// RunBy reports whether a script starts Maven.
func RunBy(script string) bool { return invocation.MatchString(script) }
