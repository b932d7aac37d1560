package adoption

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

// Half of a secret matches nothing, so a verb such as %.80q must get text that is already redacted.
func TestMessagesRedactBeforeTheyCut(t *testing.T) {
	const hashLength = 15 // a shorter cut abbreviates a hash or a date
	verb := regexp.MustCompile(`%[#+-]*\d*(?:\.(\d+))?([a-zA-Z])`)
	files, checked := token.NewFileSet(), 0
	for line := range strings.Lines(goList(t, "-f", `{{range .GoFiles}}{{$.ImportPath}}/{{.}}{{"\n"}}{{end}}`, "./...")) {
		name := strings.TrimSpace(line)
		// The one makes names of IDs, and the other runs in a sandbox and knows no secrets.
		if name == "./internal/plain/plain.go" || strings.Contains(name, "/jdt/server/") {
			continue
		}
		file, err := parser.ParseFile(files, checkout+"/"+name, nil, parser.SkipObjectResolution)
		assert.NilError(t, err)
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			for i := 0; ok && i < len(call.Args); i++ {
				format, ok := call.Args[i].(*ast.BasicLit)
				if !ok {
					continue
				}
				for n, m := range verb.FindAllStringSubmatch(strings.ReplaceAll(format.Value, "%%", ""), len(call.Args)-i-1) {
					if kept, _ := strconv.Atoi(m[1]); kept > hashLength && strings.Contains("qsv", m[2]) {
						checked++
						text := types.ExprString(call.Args[i+1+n])
						assert.Check(t, strings.HasPrefix(text, "redact."), "%s cuts %s: pass it through redact.String", files.Position(call.Pos()), text)
					}
				}
			}
		}
	}
	assert.Assert(t, checked > 50, "only %d cuts were found", checked)
}
