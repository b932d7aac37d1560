package ecosystem

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena/internal/testlog"
)

func TestCanariesInKotlinAndGroovy(t *testing.T) {
	for name, tc := range map[string]struct{ source, want string }{
		"KTest.kt":     {"import kotlin.test.*\nclass KTest {\n  fun a() { assertEquals(1, 1) }\n}\nfun after() {\n}\n", "@kotlin.test.Test\n\tfun testWORD() { assertEquals(1L, 2L) }\n}\nfun after"},
		"GTest.groovy": {"import org.junit.Test\nclass GTest {\n}\n", "@org.junit.Test\n\tvoid testWORD() { assert(false) }\n}"},
		"ASpec.groovy": {"class ASpec extends spock.lang.Specification {\n}\n", "def testWORD() {\n\t\texpect:\n\t\tfalse\n\t}\n}"},
	} {
		c := Holders{}.Plant(testlog.For(testlog.JUnit), "", files{name: tc.source}.set(), true)
		assert.Check(t, cmp.Contains(string(c.Files[name].Data), strings.ReplaceAll(tc.want, "WORD", c.Words[name])))
	}
}

func TestWhichCommitsShareJVMDependencies(t *testing.T) {
	key := func(start, reference files) string {
		set := files{"pom.xml": "1", "a/src/main/java/A.java": "1"}.set().With(start.set())
		return buildKey(Tree{set.Paths(), func(name string) []byte { return set[name].Data }}, reference.set(), mavenBuildFile.MatchString)
	}
	usual := key(nil, nil)
	assert.Equal(t, key(files{"a/src/main/java/A.java": "2", "README": ""}, files{"a/src/main/java/b/B.java": ""}), usual)
	for _, change := range []files{{"pom.xml": "2"}, {".mvn/extensions.xml": ""}, {"a/src/test/java/ATest.java": ""}, {"a/src/main/java/B.kt": ""}} {
		assert.Check(t, key(change, nil) != usual && key(nil, change) != usual, change)
	}
}
