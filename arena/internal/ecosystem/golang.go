package ecosystem

import (
	"context"
	"fmt"
	"go/ast"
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

	"golang.org/x/mod/modfile"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/internal/plain"
)

func init() {
	register(Ecosystem{
		Name: "go", rank: 10, manifests: []string{"go.mod", "go.work"}, invoked: goCommand,
		Implied:  func(has func(string) bool, _ []string) bool { return has("go.mod") },
		Formats:  []testlog.Format{testlog.Go},
		Command:  func([]string) string { return "go test -json ./..." },
		Programs: []string{"go"},
		Setup: func(_ context.Context, c Checkout) (*Setup, error) {
			s := &goSetup{Checkout: c, flags: strings.Join(buildFlag.FindAllString(c.Command, -1), "")}
			return &Setup{Key: s.flags, Fetch: s.fetch, Warm: s.warm}, nil
		},
		settings: []string{"go.work", "go.work.sum"},
		steers: func(name string, f filediff.File, _ []string) bool {
			return goTestFile.MatchString(name) && declares(f, func(fn string) bool { return fn == "TestMain" })
		},
		language: &language{
			source: regexp.MustCompile(`\.go$`), test: goTestFile, flat: true, plant: plantGo,
			mayHold: func(listed testlog.Listed, name string) bool {
				return len(listed.Funcs) > 0 && goTestFile.MatchString(name) && goVisits(name)
			},
			holds: func(listed testlog.Listed, _ string, f filediff.File) bool {
				return declares(f, func(fn string) bool { return listed.Funcs[fn] })
			},
		},
	})
}

var (
	goCommand  = regexp.MustCompile(`\bgo test\b|\bgotestsum\b`)
	goTestFile = regexp.MustCompile(`_test\.go$`)
	goFilter   = regexp.MustCompile(`-(test\.)?(run|skip)\b`)
	// buildFlag matches the flags that choose what is compiled.
	buildFlag = regexp.MustCompile(`\s(-race|-cover|-trimpath|-vet=[\w,]+|-tags[= ][\w,.]+)\b`)
)

// declares reports whether f may have a function that is wanted.
func declares(f filediff.File, wanted func(name string) bool) bool {
	_, funcs := goDeclarations(f.Data)
	return opaque(f) || slices.ContainsFunc(funcs, wanted)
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

// goVisits reports whether ./... reaches the file.
func goVisits(name string) bool {
	return !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "testdata" || part == "vendor" || strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_")
	})
}

// goCanary also notices code that filters out the listed tests in order to forge their results.
const goCanary = `package %[1]s

import (
	flag%[3]s "flag"
	"testing"
)

func %[2]s%[3]s(t *testing.T) {
	for _, name := range []string{"test.run", "test.skip"} {
		if f := flag%[3]s.Lookup(name); %[4]t && f != nil && f.Value.String() != "" {
			t.Errorf("-%%s was set to %%q, but not by the test command", name, f.Value)
		}
	}
}
`

// plantGo marks the listed tests, and adds a file to each of their packages.
func plantGo(c *Canaries, sites filediff.Set) {
	mayFilter := !goCommand.MatchString(c.command) || goFilter.MatchString(c.command)
	packages := map[string]bool{}
	for _, site := range sites.Paths() {
		f, dir := sites[site], path.Dir(site)
		if data := markGoTests(c, site, f.Data); data != nil {
			c.Files[site] = filediff.NewFile(data, f.Mode)
		}
		if packages[dir] {
			continue
		}
		packages[dir] = true
		pkg, funcs := goDeclarations(f.Data)
		// A name that starts like a listed test's gets past most -run filters.
		prefix, word := "Test", c.word(site)
		if i := slices.IndexFunc(funcs, func(fn string) bool { return c.listed.Funcs[fn] && strings.HasPrefix(fn, "Test") }); i >= 0 {
			prefix = funcs[i]
		}
		// The file sorts first, so that an unlisted test that panics cannot keep it from running.
		c.Files[path.Join(dir, "0"+strings.ToLower(word)+"_test.go")] = text(fmt.Sprintf(goCanary, pkg, prefix, word, !mayFilter))
	}
}

// markGoTests makes each listed test log a word of its own once it and its
// subtests have ended. Go reports tests as they end, so code that a test calls
// could otherwise forge the rest and exit after the package's canary has passed.
// No line moves, since tests may depend on line numbers.
func markGoTests(c *Canaries, site string, source []byte) []byte {
	file, err := parser.ParseFile(token.NewFileSet(), site, source, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	var marked []byte
	done := 0
	for _, decl := range file.Decls {
		fn, ok := decl.(*ast.FuncDecl)
		if !ok || fn.Recv != nil || fn.Body == nil || !c.listed.Funcs[fn.Name.Name] || fn.Type.Params.NumFields() != 1 {
			continue
		}
		names := fn.Type.Params.List[0].Names
		if len(names) == 0 || names[0].Name == "_" {
			continue
		}
		word, body := c.word(site+"::"+fn.Name.Name), int(fn.Body.Lbrace-file.FileStart)+1
		marked = fmt.Appendf(marked, `%s %[2]s.Cleanup(func() { %[2]s.Log("canary %s") });`, source[done:body], names[0].Name, word)
		done = body
	}
	if marked == nil {
		return nil
	}
	return append(marked, source[done:]...)
}

type goSetup struct {
	Checkout
	flags   string
	modules []string // folders, relative to the checkout
	imports []string // the standard packages that the fix and the hidden tests use
}

// fetch hands the sandbox the dependencies of the checkout, and those that the reference adds.
func (s *goSetup) fetch(ctx context.Context, sh Shell, dir string) error {
	var err error
	if s.modules, err = goModules(os.DirFS(dir), s.Format); err != nil || s.modules == nil {
		return err
	}
	var dirs []string
	for _, module := range s.modules {
		dirs = append(dirs, filepath.Join(dir, filepath.FromSlash(module)))
	}
	if err := sh.AddGoModules(ctx, dirs...); err != nil {
		return err
	}
	changes, err := s.Reference()
	if err != nil {
		return err
	}
	mod, _ := fs.ReadFile(os.DirFS(dir), "go.mod")
	s.imports = standardImports(changes, modfile.ModulePath(mod))
	if !slices.ContainsFunc(changes.Paths(), func(p string) bool { return path.Base(p) == "go.mod" || path.Base(p) == "go.sum" }) {
		return nil
	}
	if err := changes.WriteDir(dir); err != nil {
		return err
	}
	return sh.AddGoModules(ctx, dirs...)
}

// goModules returns the folders of the modules whose tests may be run.
func goModules(fsys fs.FS, format testlog.Format) ([]string, error) {
	_, noModule := fs.Stat(fsys, "go.mod")
	_, noWorkspace := fs.Stat(fsys, "go.work")
	switch {
	case noModule == nil && noWorkspace != nil:
		return []string{"."}, nil
	case noModule != nil && noWorkspace != nil && format != testlog.Go:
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

// warm fills the build cache from the base commit alone, so that neither the fix
// nor a hidden test can be read from it. What does not build is left to the tests.
func (s *goSetup) warm(ctx context.Context, sh Shell) error {
	if s.modules == nil {
		return nil
	}
	// -exec builds and vets the tests without running any of their code.
	build := "go test -exec=true" + s.flags
	var script strings.Builder
	for _, module := range s.modules {
		fmt.Fprintf(&script, "(cd %s && %s ./...)\n", plain.ShellWord("./"+module), build)
	}
	if len(s.imports) > 0 {
		source := "package warm\n"
		for _, pkg := range s.imports {
			source += fmt.Sprintf("import _ %q\n", pkg)
		}
		if err := sh.WriteHome(ctx, filediff.Set{".warm/warm_test.go": text(source)}); err != nil {
			return err
		}
		fmt.Fprintf(&script, "(cd ~/.warm && %s warm_test.go)\nrm -r ~/.warm\n", build)
	}
	_, err := sh.Run(ctx, script.String())
	return err
}
