package testlog

import (
	"regexp"
	"strings"
)

// A lineRule reads the lines that give one test's result. Its pattern has the
// groups name and word.
type lineRule struct {
	pattern *regexp.Regexp
	words   map[string]Status
}

// says returns the rule for a pattern whose word is one of passed, failed or
// skipped. Each of those lists its words with a | between them.
func says(pattern, passed, failed, skipped string) lineRule {
	rule := lineRule{regexp.MustCompile(pattern), map[string]Status{}}
	for status, words := range map[Status]string{Passed: passed, Failed: failed, Skipped: skipped} {
		for word := range strings.SplitSeq(words, "|") {
			rule.words[word] = status
		}
	}
	return rule
}

func (rule lineRule) read(line string) (name string, s Status) {
	m := rule.pattern.FindStringSubmatch(strings.TrimSpace(line))
	if m == nil {
		return "", ""
	}
	return m[rule.pattern.SubexpIndex("name")], rule.words[m[rule.pattern.SubexpIndex("word")]]
}

// console describes a runner that prints a line for each test. The first rule that fits counts.
func console(format Format, parsers string, rules ...lineRule) Runner {
	result := func(line string) (string, Status) {
		for _, rule := range rules {
			if name, s := rule.read(line); s != "" {
				return name, s
			}
		}
		return "", ""
	}
	return Runner{
		Format: format, parsers: regexp.MustCompile(`^(` + parsers + `)$`),
		locate: func(*Listed, string) {},
		keepOwn: func(line []byte) bool {
			_, s := result(colour.ReplaceAllString(string(line), ""))
			return s != ""
		},
		read: func(r *Results, output string) {
			for line := range lines(output) {
				if name, s := result(line); s != "" {
					r.setLast(name, s)
				}
			}
		},
	}
}

const took = `(?: \(\d+(?:\.\d+)? ?m?s\))?$`

func init() {
	tap := console("tap", "tap",
		says(`^(?:not )?ok \d+ (?:- )?(?P<name>.+?) # (?P<word>SKIP|skip|TODO)\b`, "", "", "SKIP|skip|TODO"),
		says(`^(?P<word>ok|not ok) \d+ (?:- )?(?P<name>.+)`, "ok", "not ok", ""))
	tap.aliases = func(name string) []string { return []string{"- " + name} }

	jest := console("jest-verbose", "jest|jest_json|immutable_js",
		says(`^(?P<word>[✓✕]|○ skipped) +(?P<name>.+?) *`+took, "✓", "✕", "○ skipped"),
		says(`^\[(?P<word>[A-Z]+)\] (?P<name>.+)`, "PASSED", "FAILED", "PENDING")) // its JSON, through jq
	jest.aliases = func(name string) []string { return []string{"skipped " + name} }

	vitest := console("vitest-verbose", "vitest",
		says(`^(?P<word>[✓×↓]) (?P<name>.+?)(?: \d+m?s| \[skipped\])?$`, "✓", "×", "↓"))
	lastNumber := regexp.MustCompile(` \d+$`) // which datasets take for a duration
	vitest.aliases = func(name string) []string { return []string{lastNumber.ReplaceAllString(name, "")} }

	for _, r := range []Runner{
		tap, jest, vitest,
		console("googletest", "googletest",
			says(`\[ +(?P<word>OK|FAILED|SKIPPED) +\] (?P<name>\S+?)(?:, where .*)? \(\d+ ms\)$`, "OK", "FAILED", "SKIPPED")),
		console("automake", "jq",
			says(`^(?P<word>[A-Z]+): (?P<name>.+)`, "PASS", "FAIL", "SKIP")),
		console("redis", "redis",
			says(`^\[(?P<word>err)\]: (?P<name>.+?) in \S+$`, "", "err", ""),
			says(`^\[(?P<word>\w+)\]: (?P<name>.+?)`+took, "ok", "err", "skip|ignore")),
		console("micropython", "micropython_test",
			says(`^(?P<word>pass|FAIL|skip) +(?P<name>.+)`, "pass", "FAIL", "skip")),
		console("lombok", "ant",
			says(`^\[junit\] +\[(?P<word>[A-Z]+)\] +(?P<name>.+)`, "PASS", "FAIL|ERR", "")),
		console("minitest", "minitest|cucumber|jekyll",
			says(`^(?P<name>[\w:]+#test_: .+)\. .*= (?P<word>[.FES])(?:\W|$)`, ".", "F|E", "S"), // Shoulda's names end in a full stop
			says(`^(?P<name>[\w:]+#.+?) = .*= (?P<word>[.FES])$`, ".", "F|E", "S"),
			says(`^(?P<name>\S+\.feature:\d+ .*) \.+(?P<word>[.F])`, ".", "F", "")), // Jekyll's formatter for Cucumber
		console("test-unit", "ruby_unit",
			says(`^(?:test: )?(?P<name>.+):\s+(?P<word>\.|[EFOP]\b)`, ".", "F|E", "O|P")),
		console("rspec-lines", "rspec_transformed_json",
			says(`^(?P<name>.+) - (?P<word>passed|failed|pending$)`, "passed", "failed", "pending")),
	} {
		register(r)
	}
}
