// Package testlog reads what test runners report, and judges it against the
// tests that a task lists. Each runner is one file, which registers a [Runner].
package testlog

import (
	"regexp"
	"slices"
	"strings"
)

// A Format names a Runner.
type Format string

// A Runner describes how one test runner reports. Only Format must be set.
type Runner struct {
	Format Format
	// Reports holds the usual patterns of its JUnit XML files, if it reports through those.
	Reports []string
	// Verifier says that it gives a reward in place of results: see [Rewards].
	Verifier bool
	// Classes says that it finds only the methods of classes, in the order of their names.
	Classes bool

	// parsers matches the names of SWE-bench's parsers for it, less their "parse_log_".
	parsers *regexp.Regexp
	// read adds to results what its output says.
	read func(results *Results, output string)
	// keep reports whether read may need a line, when a [Log] has no room for all.
	// No runner needs a line that is noise to one.
	keep, noise func(line []byte) bool
	// keepOwn is keep for a Log of its own Format only, since it is too slow or too wide for others.
	keepOwn func(line []byte) bool
	// readable returns its output as people would want to see it.
	readable func(log []byte) []byte
	// complaints picks from that the lines that say why tests failed. The default knows the usual words.
	complaints func(results *Results, lines []string) []string

	// locate enters what a listed ID says of its test's source. The default reads file::test.
	locate func(listed *Listed, id string)
	// aliases returns the other spellings under which datasets list a reported name.
	aliases func(name string) []string
	// members returns the reported names that an ID stands for, if it can be several.
	members func(x *index, id string) []string
	// pattern returns an ID in the form of reported names. With it, an ID may hold a *.
	pattern func(id string) string
}

var runners []*Runner

func register(r Runner) { runners = append(runners, &r) }

// For returns the runner of a format. For one that is not Known, it reads
// nothing, and matches IDs as they are.
func For(format Format) *Runner {
	if i := slices.IndexFunc(runners, func(r *Runner) bool { return r.Format == format }); i >= 0 {
		return runners[i]
	}
	return &Runner{}
}

// Known reports whether r is described here, and not by a task's own Parse.
func (r *Runner) Known() bool { return r.Format != "" }

// Formats lists the formats that are known.
func Formats() (formats []Format) {
	for _, r := range runners {
		formats = append(formats, r.Format)
	}
	slices.Sort(formats)
	return formats
}

// ForParser returns the format that one of SWE-bench's log parsers reads, or "".
func ForParser(name string) Format {
	for _, r := range runners {
		if r.parsers != nil && r.parsers.MatchString(name) {
			return r.Format
		}
	}
	return ""
}

// Readable returns a log of r's as people would want to see it.
func (r *Runner) Readable(log []byte) []byte {
	if r.readable == nil {
		return log
	}
	return r.readable(log)
}

// Wildcard reports whether a PassToPass entry stands for the tests that it matches.
func (r *Runner) Wildcard(id string) bool {
	return id == "*" || r.pattern != nil && strings.Contains(id, "*")
}

// Listed is what the IDs of a task's tests say of their source, in any language.
type Listed struct {
	Files  map[string]bool // paths
	Funcs  map[string]bool // functions, in whichever file
	Scopes map[string]bool // dotted names of classes and modules
	Titles map[string]bool // descriptions, such as docstrings
}

// Locate returns what ids say of their tests' source.
func (r *Runner) Locate(ids []string) Listed {
	listed := Listed{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	locate := r.locate
	if locate == nil {
		locate = (*Listed).addFile
	}
	for _, id := range ids {
		locate(&listed, id)
	}
	return listed
}

// addScopes adds a.b.c, a.b and a.
func (l *Listed) addScopes(name string) {
	for name != "" {
		l.Scopes[name] = true
		name = name[:max(strings.LastIndex(name, "."), 0)]
	}
}
