package ecosystem

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
)

// jvm is the language that Maven and Gradle share.
var jvm = &language{
	source: regexp.MustCompile(`\.(java|kt|groovy|scala)$`), holds: holdsJVM, plant: plantJava,
	mayHold: func(listed testlog.Listed, _ string) bool { return len(listed.Scopes) > 0 },
}

// jvmSettings steer the test frameworks, whoever starts them.
var jvmSettings = []string{
	"junit-platform.properties", "testng.xml", "**/META-INF/services/org.junit.*", "**/META-INF/services/org.testng.*",
	"**/java/org/junit", "**/java/org/opentest4j",
}

const needsJava = `command -v java >/dev/null || { echo "this task needs a JDK: set its Environment.Image" >&2; exit 127; }` + "\n"

var (
	jvmPackage  = regexp.MustCompile(`(?m)^\W*package\s+([\w.]+)`)
	jvmClass    = regexp.MustCompile(`(?m)(?:^|;)[ \t]*(?:(?:@?\w+)\s+)*(?:class|record|object)\s+(\w+)`)
	junitImport = regexp.MustCompile(`\borg\.(junit\.jupiter|junit|testng)\b`)
	annotations = map[string]string{"junit.jupiter": "org.junit.jupiter.api.Test", "junit": "org.junit.Test", "testng": "org.testng.annotations.Test"}
)

func holdsJVM(listed testlog.Listed, name string, f filediff.File) bool {
	if f.OnDisk() { // too large to look into
		return strings.Contains(strings.ToLower(name), "test")
	}
	pkg := ""
	if m := jvmPackage.FindSubmatch(f.Data); m != nil {
		pkg = string(m[1]) + "."
	}
	return slices.ContainsFunc(jvmClass.FindAllSubmatch(f.Data, -1), func(m [][]byte) bool {
		return listed.Scopes[pkg+string(m[1])] || listed.Scopes[string(m[1])]
	})
}

// plantJava has each canary join a listed class, since commands select tests by class.
func plantJava(c *Canaries, sites filediff.Set) {
	for site, f := range sites {
		framework, end := junitImport.FindSubmatch(f.Data), bytes.LastIndexByte(f.Data, '}')
		if path.Ext(site) == ".java" && framework != nil && end >= 0 {
			method := fmt.Sprintf("\t@%s\n\tpublic void test%s() {\n\t}\n\n", annotations[string(framework[1])], c.word(site))
			c.Files[site] = filediff.NewFile(slices.Concat(f.Data[:end], []byte(method), f.Data[end:]), f.Mode)
		}
	}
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
