package testlog

import (
	"regexp"
	"strconv"
	"strings"
)

// StartMarker is what a SWE-bench eval_script prints before it runs the tests.
const StartMarker = ">>>>> Start Test Output"

const endMarker = ">>>>> End Test Output"

var exitMarker = regexp.MustCompile(`>>>>> Test Exit Code\W*?(\d+)`)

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
