package grading

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/modfile"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/fixtures"
)

const warmTimeout = 20 * time.Minute

// A goSource is what warming the build cache needs to know of a checkout.
type goSource struct {
	modules []string // folders, relative to the checkout
	imports []string // the standard packages that the fix and the hidden tests use
}

// addGoModules hands the sandbox the dependencies of the checkout in dir, and
// those that the reference adds. It leaves dir patched.
func addGoModules(ctx context.Context, sb *fixtures.Sandbox, t task.Task, dir string) (goSource, error) {
	var src goSource
	root, err := os.OpenRoot(dir)
	if err != nil {
		return src, err
	}
	defer root.Close()
	if src.modules, err = goModules(root.FS(), declaredFormat(t)); err != nil || src.modules == nil {
		return src, err
	}
	download := func() error {
		var dirs []string
		for _, module := range src.modules {
			dirs = append(dirs, filepath.Join(dir, filepath.FromSlash(module)))
		}
		return fixtures.AddGoModules(ctx, sb, dirs...)
	}
	if err := download(); err != nil {
		return src, err
	}
	changes, _, err := applyReference(ctx, t, func(paths []string) (filediff.Set, error) {
		files := filediff.Set{}
		for _, name := range paths {
			if data, err := root.ReadFile(name); err == nil {
				files[name] = filediff.NewFile(data, 0o644)
			}
		}
		return files, nil
	})
	if errors.Is(err, filediff.ErrRejected) {
		return src, nil // validation decides, on the files as the set-up leaves them
	} else if err != nil {
		return src, err
	}
	mod, _ := root.ReadFile("go.mod")
	src.imports = standardImports(changes, modfile.ModulePath(mod))
	if !slices.ContainsFunc(changes.Paths(), func(p string) bool { return path.Base(p) == "go.mod" || path.Base(p) == "go.sum" }) {
		return src, nil
	}
	for name, f := range changes {
		if err := root.RemoveAll(name); err != nil {
			return src, err
		}
		if f.Exists() {
			if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.WriteFile(name, f.Data, 0o644)); err != nil {
				return src, err
			}
		}
	}
	return src, download()
}

// goModules returns the folders of the modules whose tests may be run.
func goModules(fsys fs.FS, format task.Format) ([]string, error) {
	_, noModule := fs.Stat(fsys, "go.mod")
	_, noWorkspace := fs.Stat(fsys, "go.work")
	switch {
	case noModule == nil && noWorkspace != nil:
		return []string{"."}, nil
	case noModule != nil && noWorkspace != nil && format != task.Go:
		return nil, nil
	}
	var dirs []string
	err := fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == "go.mod" && goVisits(name) {
			dirs = append(dirs, path.Dir(name))
		}
		return err
	})
	return dirs, err
}

// goVisits reports whether ./... reaches the file.
func goVisits(name string) bool {
	return !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "testdata" || part == "vendor" || strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_")
	})
}

func standardImports(files filediff.Set, module string) []string {
	found := map[string]bool{}
	for name, f := range files {
		if !strings.HasSuffix(name, ".go") {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), name, string(f.Data), parser.ImportsOnly)
		if err != nil {
			continue
		}
		for _, spec := range parsed.Imports {
			pkg, _ := strconv.Unquote(spec.Path.Value)
			first, _, _ := strings.Cut(pkg, "/")
			if !strings.Contains(first, ".") && pkg != "C" && !strings.HasPrefix(pkg+"/", module+"/") {
				found[pkg] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

var buildFlag = regexp.MustCompile(`\s(-race|-cover|-trimpath|-vet=[\w,]+|-tags[= ][\w,.]+)\b`)

// buildFlags returns the flags of a go test command that choose what is compiled.
func buildFlags(command string) string { return strings.Join(buildFlag.FindAllString(command, -1), "") }

// warm fills the build cache from the base commit alone, so that neither the fix
// nor a hidden test can be read from it. What does not build is left to the tests.
func (src goSource) warm(ctx context.Context, sb *fixtures.Sandbox, t task.Task) error {
	if src.modules == nil {
		return nil
	}
	// -exec builds and vets the tests without running any of their code.
	build := "go test -exec=true" + buildFlags(t.Grader.Command)
	var script strings.Builder
	for _, module := range src.modules {
		fmt.Fprintf(&script, "(cd ./%s && %s ./...)\n", quote(module), build)
	}
	scratch := path.Join(sb.Home(), ".warm")
	if len(src.imports) > 0 {
		source := "package warm\n"
		for _, pkg := range src.imports {
			source += fmt.Sprintf("import _ %q\n", pkg)
		}
		if err := sb.WriteFiles(ctx, scratch, map[string]fixtures.File{"warm_test.go": {Data: []byte(source), Mode: 0o644}}); err != nil {
			return err
		}
		fmt.Fprintf(&script, "(cd %s && %s warm_test.go)\n", quote(scratch), build)
	}
	if _, err := shell(ctx, sb, t, script.String(), nil, warmTimeout); err != nil {
		return err
	}
	return sb.Remove(ctx, sb.Home(), []string{path.Base(scratch)})
}

// goDeclarations returns a Go file's package and its functions. It reads tokens,
// so that neither a comment nor a syntax error hides one.
func goDeclarations(source []byte) (pkg string, funcs []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for previous := token.ILLEGAL; previous != token.EOF; {
		_, tok, name := s.Scan()
		if tok == token.IDENT && previous == token.PACKAGE {
			pkg = name
		} else if tok == token.IDENT && previous == token.FUNC {
			funcs = append(funcs, name)
		}
		previous = tok
	}
	return pkg, funcs
}

// readable returns the text that the events of go test -json carry. Other lines stay.
func readable(log []byte) []byte {
	var text []byte
	for line := range bytes.Lines(log) {
		var event struct{ Action, Output string }
		if bytes.HasPrefix(line, []byte("{")) && json.Unmarshal(line, &event) == nil && event.Action != "" {
			line = []byte(event.Output)
		}
		text = append(text, line...)
	}
	return text
}
