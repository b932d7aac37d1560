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
	source: regexp.MustCompile(`\.(java|kt|groovy|scala)$`), surely: regexp.MustCompile(`(^|/)src/test/`), holds: holdsJVM, plant: plantJava,
	mayHold: func(listed testlog.Listed, _ string) bool { return len(listed.Scopes) > 0 },
}

// jvmSettings steer the test frameworks, whoever starts them.
var jvmSettings = []string{
	"junit-platform.properties", "testng.xml", "**/META-INF/services/org.junit.*", "**/META-INF/services/org.testng.*",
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

var (
	aboutTests  = regexp.MustCompile(`(?i:(^|[^a-z])(tests?([^a-z]|$)|junit|surefire|failsafe))|(^|[^a-zA-Z])test[A-Z]|Tests?([^a-z]|$)`)
	testLibrary = regexp.MustCompile(`(?i)junit|opentest4j|testng|assertj|hamcrest|mockito|spock|kotest|testcontainers|common\.truth`)
	jvmImport   = regexp.MustCompile(`(?m)^import\s+(?:static\s+)?(\w+\.\w+)`)
	javaEquals  = regexp.MustCompile(`((?:\w+\.)*(?:Assertions|Assert))\.assertEquals\(|import static org\.(junit|testng)[\w.]*\.(Assertions|Assert)\.(assertEquals|\*);`)
)

// jvmStrays returns the new files in the packages of libraries that the tests
// use. The project's classes come first on the class path.
func jvmStrays(p *Project, changes filediff.Set) (strays []string) {
	libraries := []string{"org.junit", "org.opentest4j", "org.testng"}
	known := "/" + strings.Join(p.all(), "\n/")
	for _, f := range p.Fix.With(p.solved(p.Holders...)) {
		if m := jvmPackage.FindSubmatch(f.Data); m != nil { // a package need not have its folder
			known += "\n/" + strings.ReplaceAll(string(m[1]), ".", "/") + "/"
		}
		for _, m := range jvmImport.FindAllSubmatch(f.Data, -1) {
			if !slices.Contains(libraries, string(m[1])) {
				libraries = append(libraries, string(m[1]))
			}
		}
	}
	for _, library := range libraries {
		folder := "/" + strings.ReplaceAll(library, ".", "/") + "/"
		first, _, _ := strings.Cut(library, ".")
		if strings.Contains(known, folder) || strings.Contains(known, "/"+library[len(first)+1:]+".") {
			continue // the project's own package, or class
		}
		for name, f := range changes {
			m := jvmPackage.FindSubmatch(f.Data)
			if !p.Knows(name) && (strings.Contains(name, folder) || m != nil && strings.HasPrefix(string(m[1])+".", library+".")) {
				strays = append(strays, name)
			}
		}
	}
	return strays
}

// plantJava has each canary join a listed class, since commands select tests by class.
func plantJava(c *Canaries, sites filediff.Set) {
	for site, f := range sites {
		if path.Ext(site) == ".kt" || path.Ext(site) == ".groovy" {
			plantScripted(c, site, f)
		}
		framework, end := junitImport.FindSubmatch(f.Data), bytes.LastIndexByte(f.Data, '}')
		if path.Ext(site) != ".java" || framework == nil || end < 0 {
			continue
		}
		body := ""
		switch m := javaEquals.FindSubmatch(f.Data); { // by the very name that the tests use
		case !c.failing:
		case m == nil:
			body = "\t\tthrow new AssertionError();\n"
		case m[1] == nil:
			body = "\t\tassertEquals(1L, 2L);\n"
		default:
			body = fmt.Sprintf("\t\t%s1L, 2L);\n", m[0])
		}
		method := fmt.Sprintf("\t@%s\n\tpublic void test%s() {\n%s\t}\n\n", annotations[string(framework[1])], c.word(site), body)
		c.Files[site] = filediff.NewFile(slices.Concat(f.Data[:end], []byte(method), f.Data[end:]), f.Mode)
	}
}

var (
	// firstClass matches the first class of a formatted file, up to its closing brace.
	firstClass  = regexp.MustCompile(`(?ms)^(?:(?:internal|open|public|final) )*class \w+.*?^\}`)
	importsTest = regexp.MustCompile(`(?m)^import (kotlin\.test|org\.junit\.jupiter\.api|org\.junit|org\.testng\.annotations)\.(?:Test|\*)\s*;?$`)
	usesEquals  = regexp.MustCompile(`(?:\w+\.)*assertEquals\(`)
)

// plantScripted adds a canary to a class in Kotlin or Groovy, whose file may go on after it.
func plantScripted(c *Canaries, site string, f filediff.File) {
	class, framework := firstClass.FindIndex(f.Data), importsTest.FindSubmatch(f.Data)
	spock := bytes.Contains(f.Data, []byte("spock.lang."))
	if class == nil || framework == nil && !spock {
		return
	}
	var method string
	if word := c.word(site); spock {
		method = fmt.Sprintf("\tdef test%s() {\n\t\texpect:\n\t\t%t\n\t}\n", word, !c.failing)
	} else {
		declare, body := "fun", ""
		if c.failing {
			body = "assert(false)"
			if call := usesEquals.Find(f.Data); call != nil {
				body = string(call) + "1L, 2L)"
			}
		}
		if path.Ext(site) == ".groovy" {
			declare = "void"
		}
		method = fmt.Sprintf("\t@%s.Test\n\t%s test%s() { %s }\n", framework[1], declare, word, body)
	}
	end := class[1] - 1
	c.Files[site] = filediff.NewFile(slices.Concat(f.Data[:end], []byte(method), f.Data[end:]), f.Mode)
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
