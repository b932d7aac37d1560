package outline

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// testAttribute matches what makes an item a test, or compiles it for tests alone.
	testAttribute  = regexp.MustCompile(`#\s*\[\s*((\w+::)*(test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b|cfg\s*\(\s*(test\s*\)|all\s*\((([^()]|\([^()]*\))*,)?\s*test\s*[,)]))`)
	innerAttribute = regexp.MustCompile(`#!\s*\[\s*cfg\s*\(\s*test\s*\)`)
	rustScope      = regexp.MustCompile(`\bmod\s|^(unsafe )?impl\b|\btrait\s`)
	rustModule     = regexp.MustCompile(`\bmod (\w+)$`)
	rustImport     = regexp.MustCompile(`^(use|extern crate) `)
	rustFunction   = regexp.MustCompile(`\bfn (\w+)`)
)

func (s *source) head(it item) string { return oneLine(s.code[it.head:it.rest]) }

func (s *source) isTest(it item) bool { return testAttribute.MatchString(s.code[it.lead:it.head]) }

func (s *source) isScope(it item) bool {
	return it.from > 0 && rustScope.MatchString(title(s.head(it))+" ")
}

// OnlyRustTests reports whether a file is compiled for tests alone, because it
// says so or a module above it does.
func OnlyRustTests(name string, read func(name string) string) bool {
	s := rust.open("", read(name))
	if items := s.items(0, len(s.code), false); len(items) > 0 && innerAttribute.MatchString(s.code[:items[0].head]) {
		return true
	}
	module := strings.TrimSuffix(strings.TrimSuffix(name, ".rs"), "/mod")
	for ; module != "." && module != "/" && path.Base(module) != "src"; module = path.Dir(module) {
		dir := path.Dir(module)
		for _, parent := range []string{dir + ".rs", path.Join(dir, "mod.rs"), path.Join(dir, "lib.rs"), path.Join(dir, "main.rs")} {
			s := rust.open("", read(parent))
			for _, it := range s.items(0, len(s.code), false) {
				if m := rustModule.FindStringSubmatch(s.head(it)); m != nil && m[1] == path.Base(module) && s.isTest(it) {
					return true
				}
			}
		}
	}
	return false
}

// HoldsTests reports whether a file's language keeps tests among the code.
func HoldsTests(name string) bool { return syntaxes[path.Ext(name)] == rust }

// RustTests returns the items of a file that are tests, or only compiled for them.
func RustTests(text string) string {
	var tests strings.Builder
	s := rust.open("", text)
	s.walk(0, len(text), 0, func(it item) bool {
		if s.isTest(it) {
			tests.WriteString(text[it.lead:it.end])
		}
		return !s.isTest(it)
	})
	return tests.String()
}

// walk visits items, and those within a module or impl for which visit is true.
func (s *source) walk(from, to, depth int, visit func(item) bool) {
	for _, it := range s.items(from, to, false) {
		if visit(it) && s.isScope(it) && depth < maxDepth {
			s.walk(it.from, it.to, depth+1, visit)
		}
	}
}

// A RustTest is a test function. Its body starts at offset Body, and it ends at End.
type RustTest struct {
	Name      string
	Body, End int
}

// RustTestFunctions lists a file's test functions.
func RustTestFunctions(text string) (tests []RustTest) {
	s := rust.open("", text)
	s.walk(0, len(text), 0, func(it item) bool {
		marked := slices.ContainsFunc(testAttribute.FindAllStringSubmatch(s.code[it.lead:it.head], -1), func(m []string) bool { return m[3] != "" })
		if m := rustFunction.FindStringSubmatch(s.head(it)); m != nil && marked && it.from > 0 {
			tests = append(tests, RustTest{m[1], it.from, it.end})
		}
		return true
	})
	return tests
}

// SameRustCode reports whether two files differ only in their tests and their layout.
func SameRustCode(a, b string) bool {
	return slices.Equal(strings.Fields(GraftRustTests(a, "")), strings.Fields(GraftRustTests(b, "")))
}

// GraftRustTests returns the file code, with the tests of the file tests in place of its own.
func GraftRustTests(code, tests string) string {
	if RustTests(code) == RustTests(tests) {
		return code
	}
	c, t := rust.open("", code), rust.open("", tests)
	return c.graft(0, len(code), t, t.items(0, len(tests), false), 0)
}

func (s *source) graft(from, to int, t *source, theirs []item, depth int) string {
	var out strings.Builder
	// take removes from theirs the items that correspond to one of our own.
	take := func(our item, test bool) (taken []item) {
		theirs = slices.DeleteFunc(theirs, func(it item) bool {
			same := t.isTest(it) == test && t.head(it) == s.head(our) && (!test || taken == nil)
			if same {
				taken = append(taken, it)
			}
			return same
		})
		return taken
	}
	ours := s.items(from, to, false)
	// What the code now imports for itself cannot be imported again for the tests.
	theirs = slices.DeleteFunc(theirs, func(test item) bool {
		return rustImport.MatchString(t.head(test)) && slices.ContainsFunc(ours, func(it item) bool {
			return !s.isTest(it) && !strings.Contains(s.code[it.lead:it.head], "cfg") && oneLine(s.code[it.head:it.end]) == oneLine(t.code[test.head:test.end])
		})
	})
	for _, it := range ours {
		out.WriteString(s.text[from:it.lead])
		switch from = it.end; {
		case s.isTest(it):
			for _, test := range take(it, true) {
				out.WriteString(t.text[test.lead:test.end])
			}
		case rustModule.MatchString(s.head(it)) && slices.ContainsFunc(theirs, func(test item) bool { return t.isTest(test) && t.head(test) == s.head(it) }):
			// A module of tests that has lost its attribute is still theirs, and is added below.
		case s.isScope(it) && depth < maxDepth:
			var inner []item
			for _, scope := range take(it, false) {
				inner = append(inner, t.items(scope.from, scope.to, false)...)
			}
			out.WriteString(s.text[it.lead:it.from] + s.graft(it.from, it.to, t, inner, depth+1) + s.text[it.to:it.end])
		default:
			out.WriteString(s.text[it.lead:it.end])
		}
	}
	for _, it := range theirs {
		if t.isTest(it) {
			out.WriteString(t.text[it.lead:it.end])
		}
	}
	return out.String() + s.text[from:to]
}
