// Package outline reads what source files declare, without their bodies. It
// knows Go, Python, JavaScript, TypeScript, Java, Kotlin, Groovy and Rust, and
// takes files that do not compile.
package outline

import (
	"path"
	"regexp"
	"strings"
)

// A Declaration is a name that other code can use.
type Declaration struct {
	Name string
	// Owner is the name of the type or module that holds it, and Within its signature.
	Owner, Within string
	Signature     string // on one line, with no body or value
}

// A syntax is how one language is read.
type syntax struct {
	// prose matches comments and literals. If its first group matches, that is code which leads up to one.
	prose *regexp.Regexp
	// lineEnds says that a statement needs no semicolon.
	lineEnds bool
	// declares matches the heads that are declarations outside any type.
	declares *regexp.Regexp
}

const (
	comments = `//.*|/\*(?s:.*?)\*/`
	quoted   = `"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
	tripled  = `"""(?s:\\.|.)*?"""|'''(?s:\\.|.)*?'''`
)

var (
	golang = &syntax{prose: regexp.MustCompile(comments + "|`[^`]*`|" + quoted)}
	python = &syntax{prose: regexp.MustCompile(`#.*|` + tripled + `|` + quoted)}
	java   = &syntax{prose: regexp.MustCompile(comments + `|` + tripled + `|` + quoted), declares: container}
	kotlin = &syntax{prose: java.prose, lineEnds: true,
		declares: regexp.MustCompile(`\b(class|interface|enum|trait|object|fun|def|va[lr]|typealias)\s`)}
	script = &syntax{lineEnds: true,
		prose:    regexp.MustCompile(comments + "|`(?s:\\\\.|[^`\\\\])*`|" + quoted + `|((?:[(,=:\[!&|?>]|\breturn)\s*)/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/*\\\n\[])(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n\[])*/`),
		declares: regexp.MustCompile(`^(export|declare|abstract|async|function|class|interface|enum|type|namespace|const|let|var)\b|^[\w.$]*\b(exports|prototype)\b[\w.$]*$`)}
	rust = &syntax{
		prose:    regexp.MustCompile(comments + `|\b[bc]?r(?:"[^"]*"|#"(?s:.*?)"#|##"(?s:.*?)"##|###"(?s:.*?)"###)|"(?s:\\.|[^"\\])*"|'(?:\\.[^'\n]*|[^'\\\n])'`),
		declares: regexp.MustCompile(`\b(fn|struct|enum|union|trait|type|mod|const|static|impl)\b|^macro_rules!`)}

	syntaxes = map[string]*syntax{
		".go": golang, ".py": python, ".pyi": python, ".java": java, ".kt": kotlin, ".groovy": kotlin, ".rs": rust,
		".js": script, ".jsx": script, ".mjs": script, ".cjs": script, ".ts": script, ".tsx": script, ".mts": script, ".cts": script,
	}
)

// A source is a file three times over, with the same offsets in each.
type source struct {
	*syntax
	name string
	text string
	bare string // with blanks for comments
	code string // and for what is in literals
}

func (x *syntax) open(name, text string) *source {
	bare, code := []byte(text), []byte(text)
	for _, m := range x.prose.FindAllStringSubmatchIndex(text, -1) {
		from, to := m[0], m[1]
		if len(m) > 2 && m[3] >= 0 {
			from = m[3]
		}
		comment := text[from] == '#' || strings.HasPrefix(text[from:], "//") || strings.HasPrefix(text[from:], "/*")
		for i := from; i < to; i++ {
			if !comment {
				code[i] = '"'
			} else if text[i] != '\n' {
				bare[i], code[i] = ' ', ' '
			}
		}
	}
	return &source{x, name, text, string(bare), string(code)}
}

// Declarations lists what a file declares, which is nothing in an unknown language.
func Declarations(name, text string) []Declaration {
	switch x := syntaxes[path.Ext(name)]; x {
	case nil:
		return nil
	case golang:
		return readGo(x.open(name, text))
	case python:
		return readPython(x.open(name, text))
	default:
		return x.open(name, text).members(0, len(text), Declaration{}, 0)
	}
}

// Knows reports whether a file's language is one of those.
func Knows(name string) bool { return syntaxes[path.Ext(name)] != nil }

var (
	word   = regexp.MustCompile(`[\pL_$][\pL\pN_$]*`)
	padded = strings.NewReplacer("( ", "(", ", )", ")", " )", ")")
)

func oneLine(text string) string { return padded.Replace(strings.Join(strings.Fields(text), " ")) }

// exported returns a declaration for each name that a list of imports passes on.
func exported(list string) (found []Declaration) {
	for entry := range strings.SplitSeq(list, ",") {
		if words := word.FindAllString(entry, -1); len(words) > 0 {
			name := words[len(words)-1]
			found = append(found, Declaration{Name: name, Signature: name + " (exported from here)"})
		}
	}
	return found
}
