package testlog

import (
	"regexp"
	"strconv"
	"strings"
)

// StartMarker is what a SWE-bench eval_script prints before it runs the tests.
const StartMarker = ">>>>> Start Test Output"

const (
	endMarker = ">>>>> End Test Output"
	exitLabel = ">>>>> Test Exit Code"
)

var exitMarker = regexp.MustCompile(exitLabel + `\W*?(\d+)`)

// Section returns the part of log between the markers, and whether both are there.
func Section(log string) (string, bool) {
	_, rest, _ := strings.Cut(log, StartMarker)
	end := strings.LastIndex(rest, endMarker)
	if end < 0 {
		return "", false
	}
	return rest[:end], true
}

// ExitCode returns the tests' exit code as an eval_script last printed it.
func ExitCode(log string) (int, bool) {
	all := exitMarker.FindAllStringSubmatch(log, -1)
	if all == nil {
		return 0, false
	}
	code, err := strconv.Atoi(all[len(all)-1][1])
	return code, err == nil
}

var printsEnd = regexp.MustCompile(`(?m)(?:^|;)[ \t]*((?::|echo|printf) +['"]?(?:\\n)?` + endMarker + `)`)

// WithExitCode returns an eval_script that prints its tests' exit code, as
// SWE-bench's harness makes it do. The script's own is that of its clean-up.
func WithExitCode(script string) string {
	all := printsEnd.FindAllStringSubmatchIndex(script, -1)
	if all == nil || strings.Contains(script, exitLabel) {
		return script
	}
	at := all[len(all)-1][2]
	return script[:at] + `printf '\n` + exitLabel + `: %d\n' $?; ` + script[at:]
}
