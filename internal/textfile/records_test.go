package textfile

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/bounded"
)

func TestJSON(t *testing.T) {
	for in, want := range map[string]string{
		" \n":                          "",
		"[]":                           "",
		"[1, [2],\n{}]\n[3]":           "record 1=1|record 2=[2]|record 3={}|record 4=3",
		"\n{}\r\n\nnope\n{}":           "line 2={}|line 4 is bad|line 5={}",
		"{\"torn\n{}\n":                "line 1 is bad|line 2={}",
		"{\"a\":[\n{}\n]}\n{\n}":       "record 1={\"a\":[\n{}\n]}|record 2={\n}",
		"[\n1,\n{\n\"a\": x\n},\n2\n]": "record 1=1|line 4 is bad",
		"[\n1\n2\n]":                   "record 1=1|line 3 is bad",
		"[1":                           "record 1=1|line 1 is bad",
		"[\"\xe9\", \"\xc3\xa9\"]":     "record 1 is bad|record 2=\"é\"",
		"{\n}\n]":                      "record 1={\n}|line 3 is bad",
	} {
		var got []string
		for rec := range Records(iotest.OneByteReader(strings.NewReader(in)), bounded.Record) {
			if rec.Err != nil {
				got = append(got, rec.Where+" is bad")
			} else {
				got = append(got, fmt.Sprintf("%s=%s", rec.Where, rec.Data))
			}
		}
		assert.Check(t, strings.Join(got, "|") == want, "%q gives %q, want %q", in, got, want)
	}
}
