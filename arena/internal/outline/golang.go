package outline

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
)

func readGo(s *source) (found []Declaration) {
	file, _ := parser.ParseFile(token.NewFileSet(), s.name, s.text, parser.SkipObjectResolution) // as much as parses
	text := func(from, to token.Pos) string {
		end := min(max(int(to-file.FileStart), 0), len(s.bare))
		return oneLine(s.bare[min(max(int(from-file.FileStart), 0), end):end])
	}
	addType := func(spec *ast.TypeSpec) {
		head, members := "type "+text(spec.Pos(), spec.End()), &ast.FieldList{}
		switch t := spec.Type.(type) {
		case *ast.StructType:
			head, members = "type "+text(spec.Pos(), t.Fields.Opening), t.Fields
		case *ast.InterfaceType:
			head, members = "type "+text(spec.Pos(), t.Methods.Opening), t.Methods
		}
		found = append(found, Declaration{Name: spec.Name.Name, Signature: head})
		for _, field := range members.List {
			for _, name := range field.Names {
				found = append(found, Declaration{name.Name, spec.Name.Name, head, text(field.Pos(), field.Type.End())})
			}
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			d := Declaration{Name: decl.Name.Name, Signature: text(decl.Pos(), decl.Type.End())}
			if decl.Recv.NumFields() > 0 {
				d.Owner = word.FindString(types.ExprString(decl.Recv.List[0].Type))
			}
			found = append(found, d)
		case *ast.GenDecl:
			kind := ""
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					addType(spec)
				case *ast.ValueSpec:
					if spec.Type != nil {
						kind = text(spec.Type.Pos(), spec.Type.End())
					} else if spec.Values != nil { // or else it is that of the constant before
						kind = ""
					}
					for _, name := range spec.Names {
						found = append(found, Declaration{Name: name.Name, Signature: strings.TrimSpace(decl.Tok.String() + " " + name.Name + " " + kind)})
					}
				}
			}
		}
	}
	return found
}
