package ecosystem

import (
	"context"
	"fmt"
	"go/parser"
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
		mixed: goMixed, putBack: putBackGo, strays: goStrays, language: goLanguage,
	})
}

var (
	goCommand = regexp.MustCompile(`\bgo test\b|\bgotestsum\b`)
	// buildFlag matches the flags that choose what is compiled.
	buildFlag = regexp.MustCompile(`\s(-race|-cover|-trimpath|-vet=[\w,]+|-tags[= ][\w,.]+)\b`)
)

// goVisits reports whether ./... reaches the file.
func goVisits(name string) bool {
	return !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "testdata" || part == "vendor" || strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_")
	})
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
