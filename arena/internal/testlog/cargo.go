package testlog

import (
	"regexp"
	"strings"
)

// Cargo is cargo test.
const Cargo Format = "cargo"

var (
	cargoResult = says(`^test (?P<name>.+?)(?: - should panic)? \.\.\. (?P<word>ok$|FAILED$|ignored)`, "ok", "FAILED", "ignored")
	cargoTarget = regexp.MustCompile(`^ +Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]{16}\)$`)
	cargoBroken = regexp.MustCompile("^error: could not compile `([^`]+)`")
)

func init() {
	r := console(Cargo, "cargo", cargoResult)
	isResult := r.keepOwn
	r.keepOwn = func(line []byte) bool { return isResult(line) || holdsAny(line, " Running ", "could not compile") }
	r.read = (*Results).readCargo
	r.locate = func(listed *Listed, id string) { listed.Funcs[id[strings.LastIndex(id, ":")+1:]] = true }
	register(r)
}

// readCargo tells apart the tests of one name in several crates by the program that ran them.
func (r *Results) readCargo(output string) {
	target := ""
	for line := range lines(output) {
		if name, s := cargoResult.read(line); s != "" {
			r.setIn(target, name, s)
			r.harness[name] = s
		} else if m := cargoTarget.FindStringSubmatch(line); m != nil {
			target = m[2] + "/" + m[1]
		} else if m := cargoBroken.FindStringSubmatch(line); m != nil {
			r.Unbuilt = append(r.Unbuilt, m[1])
		}
	}
}
