package ecosystem

import (
	"regexp"
	"strings"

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
)

func isGradleFile(name string, _ *Project) bool { return gradleFile.MatchString(name) }

func putBackGradle(name string, v Versions) filediff.File {
	if strings.HasSuffix(name, ".toml") { // a catalogue of versions
		return putBackTOML(v, func(key string) role {
			if testLibrary.MatchString(key) {
				return testOnly
			}
			return code
		})
	}
	return putBackParts(v, func(data []byte) (*part, bool) { return &part{parts: gradleParts(string(data)), tail: "\n"}, true })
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
	case testDependency.MatchString(p.gist):
		p.role = testOnly
	default:
		p.role = steersIf(aboutTests.MatchString(text) || testLibrary.MatchString(text))
	}
	return p
}
