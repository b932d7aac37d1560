package outline

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Change is a file before and after. One that does not exist is empty.
type Change struct{ Name, Before, After string }

// words returns those of the file's code, and those of its new lines. With
// literals, what is in strings counts too.
func (c Change) words(literals bool) (all, added map[string]bool) {
	all, added = map[string]bool{}, map[string]bool{}
	x := syntaxes[path.Ext(c.Name)]
	if x == nil {
		return all, added
	}
	code := func(text string) string {
		if literals {
			return x.open(c.Name, text).bare
		}
		return x.open(c.Name, text).code
	}
	old := map[string]bool{}
	for line := range strings.Lines(code(c.Before)) {
		old[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(code(c.After)) {
		for _, w := range word.FindAllString(line, -1) {
			if all[w] = true; !old[strings.TrimSpace(line)] {
				added[w] = true
			}
		}
	}
	return all, added
}

var (
	layout = strings.NewReplacer(" ", "", ",", "")
	// variable matches where a test names a value of its own.
	variable = regexp.MustCompile(`\b(?:let|mut|va[lr]|const|for) +(\w+)|(\w+)(?:, \w+)* :=|(?m:^\s*(\w+) = )`)
)

// A Need is a declaration of the fix's that tests use.
type Need struct {
	File string
	Declaration
}

// Needed returns the declarations that fix adds or alters and that tests use.
// Shared lists the other words that the new code of both has.
func Needed(fix, tests []Change) (needs []Need, shared []string) {
	used, newlyUsed := map[string]bool{}, map[string]bool{}
	for _, c := range tests {
		all, added := c.words(false)
		maps.Copy(used, all)
		maps.Copy(newlyUsed, added)
	}
	type key struct{ scope, owner, name string }
	keyOf := func(file, owner, name string) key {
		if path.Ext(file) == ".go" {
			file = path.Dir(file)
		}
		return key{file, owner, name}
	}
	old := map[key][]string{}
	for _, c := range fix {
		for _, d := range Declarations(c.Name, c.Before) {
			k := keyOf(c.Name, d.Owner, d.Name)
			old[k] = append(old[k], layout.Replace(d.Signature))
		}
	}
	var fresh []Need
	newTypes := map[string]bool{}
	for _, c := range fix {
		for _, d := range Declarations(c.Name, c.After) {
			if before := old[keyOf(c.Name, d.Owner, d.Name)]; !slices.Contains(before, layout.Replace(d.Signature)) && !slices.Contains(fresh, Need{c.Name, d}) {
				fresh = append(fresh, Need{c.Name, d})
				newTypes[d.Name] = newTypes[d.Name] || before == nil && d.Owner == ""
			}
		}
	}
	// Tests reach a new type by its name, or through a signature that they use.
	reached := map[string]bool{}
	for count := -1; count < len(needs); {
		count = len(needs)
		needs = slices.DeleteFunc(slices.Clone(fresh), func(n Need) bool {
			altered := old[keyOf(n.File, n.Owner, n.Name)] != nil
			switch {
			case newTypes[n.Owner] && !newlyUsed[n.Owner] && !reached[n.Owner]:
				return true
			case n.Name == "__init__" || n.Name == "constructor":
				return !newlyUsed[n.Owner]
			}
			return !newlyUsed[n.Name] && (!altered || !used[n.Name]) && (!reached[n.Name] || !newTypes[n.Name])
		})
		for _, n := range needs {
			for _, w := range word.FindAllString(n.Signature, -1) {
				reached[w] = true
			}
		}
	}
	for _, c := range tests {
		for _, m := range variable.FindAllStringSubmatch(c.After, -1) {
			delete(newlyUsed, m[1]+m[2]+m[3])
		}
	}
	for _, c := range fix {
		_, added := c.words(true)
		for w := range added {
			if newlyUsed[w] && !reached[w] {
				shared = append(shared, w)
			}
		}
	}
	slices.Sort(shared)
	return needs, slices.Compact(shared)
}
