package ecosystem

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/agenteval/agenteval/arena/internal/filediff"
)

var (
	gradleFile = regexp.MustCompile(`\.gradle(\.kts)?$|(^|/)gradle\.properties$|(^|/)gradle/[^/]*\.toml$`)
	// gradleToken matches a comment, a string, or one character of anything else.
	gradleToken = regexp.MustCompile(`^(?s://[^\n]*|/\*.*?\*/|""".*?"""|'''.*?'''|"(?:\\.|[^"\n])*"|'(?:\\.|[^'\n])*'|.)`)
	// gradleSection matches the head of a block whose statements stand each for itself.
	gradleSection   = regexp.MustCompile(`^(dependencies|dependencyManagement|imports|constraints|plugins|ext|subprojects|allprojects|sourceSets|configurations|tasks|java|project\(.*\))$`)
	gradleContinued = regexp.MustCompile(`^\s*([.{]|\?\.|else\b|catch\b|finally\b)`)
	testDependency  = regexp.MustCompile(`^["']?test\w*(Implementation|CompileOnly|RuntimeOnly|Compile|Runtime|Api|AnnotationProcessor)\b`)
	// gradleAction matches what runs other code, which like a pom's execution can do anything to the tests.
	gradleAction   = regexp.MustCompile(`\b(do(First|Last)|afterEvaluate|projectsEvaluated|buildFinished|whenReady|javaagent|includeBuild|apply[ (]*from)\b`)
	gradleVariable = regexp.MustCompile(`^\s*(?:(?:def|val|var)\s+|(?:project\.)?ext\.)?([\w.-]+)\s*(?:=|:|by )`)
	dottedName     = regexp.MustCompile(`\w+(\.\w+)*`)
	accessor       = strings.NewReplacer("-", ".", "_", ".")
)

func isGradleFile(name string, _ *Project) bool { return gradleFile.MatchString(name) }

func putBackGradle(name string, v Versions) filediff.File {
	uses := gradleTestUses(v.Project)
	// A test's dependency is no use without the new entry or variable that it names.
	onlyForTests := func(defined string) bool {
		return !bytes.Contains(v.Start.Data, []byte(defined)) && uses[accessor.Replace(strings.ToLower(defined))]
	}
	if strings.HasSuffix(name, ".toml") {
		start, reference := readCatalogue(v.Start), readCatalogue(v.Reference)
		return putBackTOML(v, func(key string) role {
			_, had := start[key]
			if !had && reference.leadsTo(key, uses) || testLibrary.MatchString(key) {
				return testOnly
			}
			return code
		})
	}
	return putBackParts(v, func(data []byte) (*part, bool) {
		whole := &part{parts: gradleParts(string(data)), tail: "\n"}
		whole.walk(func(p *part) {
			if m := gradleVariable.FindStringSubmatch(p.text); m != nil && onlyForTests(m[1]) {
				p.role = testOnly
			}
		})
		return whole, true
	})
}

func (p *part) walk(visit func(*part)) {
	visit(p)
	for _, inner := range p.parts {
		inner.walk(visit)
	}
}

// gradleTestUses returns the dotted names, in lower case, that the reference's test dependencies mention.
func gradleTestUses(p *Project) map[string]bool {
	uses := map[string]bool{}
	for name, f := range p.Full {
		if !isGradleFile(name, p) {
			continue
		}
		for _, dotted := range dottedName.FindAllString(strings.ToLower(testOnlyText(&part{parts: gradleParts(string(f.Data))})), -1) {
			for rest, more := accessor.Replace(strings.TrimSuffix(dotted, ".get")), true; more; _, rest, more = strings.Cut(rest, ".") {
				uses[rest] = true
			}
		}
	}
	return uses
}

// A catalogue holds, for each key of a version catalogue such as libraries.x, the keys that it refers to.
type catalogue map[string][]string

func readCatalogue(f filediff.File) catalogue {
	var sections map[string]table
	_ = toml.Unmarshal(f.Data, &sections) // Gradle says what is wrong with it
	c := catalogue{}
	for section, entries := range sections {
		for alias, entry := range entries {
			var refers []string
			fields, _ := entry.(table)
			if version, _ := fields["version"].(table); version["ref"] != nil {
				refers = append(refers, fmt.Sprint("versions.", version["ref"]))
			}
			members, _ := entry.([]any)
			for _, member := range members {
				refers = append(refers, fmt.Sprint("libraries.", member))
			}
			c[section+"."+alias] = refers
		}
	}
	return c
}

// leadsTo reports whether key is among uses, or an entry that is refers to it.
func (c catalogue) leadsTo(key string, uses map[string]bool) bool {
	if _, has := c[key]; has && uses[accessor.Replace(strings.ToLower(strings.TrimPrefix(key, "libraries.")))] {
		return true
	}
	for other, refers := range c {
		// Bundles refer to libraries, and those to versions, so the search ends.
		if slices.Contains(refers, key) && other < key && c.leadsTo(other, uses) {
			return true
		}
	}
	return false
}

// gradleParts splits a script, in Groovy or Kotlin, into statements, and drops
// its comments. Any statement that speaks of tests steers them.
func gradleParts(script string) (parts []*part) {
	var statement strings.Builder
	depth, block := 0, 0 // block is where the first { is
	for script += "\n"; script != ""; {
		token := gradleToken.FindString(script)
		script = script[len(token):]
		switch {
		case strings.HasPrefix(token, "//") && !strings.HasSuffix(statement.String(), ":"), strings.HasPrefix(token, "/*"):
			continue
		case token == "{" && depth == 0 && block == 0:
			block = statement.Len()
			depth++
		case token == "{", token == "(", token == "[":
			depth++
		case token == "}", token == ")", token == "]":
			depth--
		}
		if statement.WriteString(token); script != "" && (depth > 0 || token != "\n" && token != ";") {
			continue
		}
		text := strings.TrimRight(statement.String(), " \t\r\n;")
		if script != "" && (gradleContinued.MatchString(script) || strings.TrimRight(text, `,=+\`) != text && strings.Contains(text, " ")) {
			continue
		}
		if strings.TrimSpace(text) != "" {
			parts = append(parts, gradlePart(text, block))
		}
		statement.Reset()
		block = 0
	}
	return parts
}

func gradlePart(text string, block int) *part {
	p := &part{text: "\n" + text, gist: strings.Join(strings.Fields(text), "")}
	if p.key = p.gist; block > 0 {
		p.key = strings.TrimSpace(text[:block])
	}
	switch {
	case block > 0 && gradleSection.MatchString(p.key) && strings.HasSuffix(text, "}"):
		p.text, p.parts, p.tail, p.gist = "\n"+text[:block+1], gradleParts(text[block+1:len(text)-1]), "\n}", ""
	case testDependency.MatchString(strings.TrimSpace(text)):
		p.role = testOnly
	default:
		p.role = steersIf(aboutTests.MatchString(text) || testLibrary.MatchString(text) || gradleAction.MatchString(text))
	}
	return p
}
