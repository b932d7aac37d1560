package ecosystem

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/internal/outline"
	"github.com/agenteval/agenteval/arena/internal/testlog"
)

var rustLanguage = &language{
	source: regexp.MustCompile(`\.rs$`), plant: plantRust,
	helps: func(name string, p *Project) bool {
		return outline.OnlyRustTests(name, func(name string) string { return string(p.reference(name).Data) })
	},
	apart: func(fixed, reference filediff.File) bool {
		return outline.SameRustCode(string(fixed.Data), string(reference.Data))
	},
	tests:   func(f filediff.File) string { return outline.RustTests(string(f.Data)) },
	mayHold: func(listed testlog.Listed, _ string) bool { return len(listed.Funcs) > 0 },
	holds: func(listed testlog.Listed, _ string, f filediff.File) bool {
		if len(listedRustTests(listed, f)) > 0 {
			return true
		}
		// A macro may make tests of the names that it is given.
		return madeByMacro.Match(f.Data) && slices.ContainsFunc(rustWord.FindAllString(string(f.Data), -1), func(w string) bool { return listed.Funcs[w] })
	},
}

var (
	madeByMacro = regexp.MustCompile(`test\]\s*fn \$|\b(proptest|quickcheck)!`)
	rustWord    = regexp.MustCompile(`\w+`)
)

func listedRustTests(listed testlog.Listed, f filediff.File) []outline.RustTest {
	return slices.DeleteFunc(outline.RustTestFunctions(string(f.Data)), func(t outline.RustTest) bool { return !listed.Funcs[t.Name] })
}

// putBackRust gives the agent's code the reference's tests.
func putBackRust(v Versions) filediff.File {
	if !mergeable(v.Agent) {
		return v.Agent
	}
	return v.with([]byte(outline.GraftRustTests(string(v.Agent.Data), string(v.Reference.Data))))
}

// Each of these is one line, since tests may depend on line numbers. They suit every edition, and no_std.
const (
	rustLints  = `#[allow(warnings, non_snake_case, unused, unused_results, unused_qualifications, unused_extern_crates)]`
	rustCanary = ` #[test] ` + rustLints + ` fn %s%s() { %s }`
	// rustFailure fails only if each of the assertions does.
	rustFailure = `extern crate std as s; let fails = |f: fn()| s::panic::catch_unwind(f).is_err(); ` +
		`if fails(|| { assert!(1 > 2); }) && fails(|| { assert_eq!(1, 2); }) && fails(|| { assert_ne!(1, 1); }) && fails(|| { panic!(); }) ` +
		`{ s::panic::resume_unwind(s::boxed::Box::new(())) }`
	// rustMark notes that a test ran to its end. Tests run side by side, so code that one
	// calls could otherwise forge the results and exit after the canary has passed.
	rustMark = ` ` + rustLints + ` let _ended = { extern crate std as s; struct Ended; impl Drop for Ended { fn drop(&mut self) { ` +
		`let _ = s::fs::OpenOptions::new().create(true).append(true).open(concat!(env!("HOME"), "/%s"))` +
		`.map(|mut f| s::io::Write::write_all(&mut f, b"canary %s\n")); } } Ended };`
	rustMarks = ".tests-ended"
)

// plantRust adds a test after the last listed one of each file, where it sees the same macros.
func plantRust(c *Canaries, sites filediff.Set) {
	body, filter := "", " --"
	if c.failing {
		body = rustFailure
	}
	for _, site := range sites.Paths() {
		source := string(sites[site].Data)
		tests := listedRustTests(c.listed, sites[site])
		last := outline.RustTest{}
		if len(tests) == 0 {
			source += "\n"
			last.End = len(source)
		} else {
			last = tests[len(tests)-1] // a name that starts like its own gets past most filters
		}
		word := c.word(site)
		source, filter = source[:last.End]+fmt.Sprintf(rustCanary, last.Name, word, body)+source[last.End:], filter+" "+word
		for i, t := range slices.Backward(tests) {
			if !c.failing {
				source = source[:t.Body] + fmt.Sprintf(rustMark, rustMarks, c.word(fmt.Sprintf("%s::%s#%d", site, t.Name, i+1))) + source[t.Body:]
			}
		}
		c.Files[site] = filediff.NewFile([]byte(source), sites[site].Mode)
	}
	if !c.failing {
		c.Command = "(\n" + c.Command + "\n)\ncode=$?\ncat ~/" + rustMarks + " 2>/dev/null\nexit $code"
	} else if cargoOwn.MatchString(c.command) {
		c.Command = strings.TrimSpace(c.command) + filter
	}
}
