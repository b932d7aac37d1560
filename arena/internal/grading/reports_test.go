package grading

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestPrintsAreTakenOutOfALargeReport(t *testing.T) {
	noise := "<![CDATA[" + strings.Repeat("x", 200_000) + "<b></system-err>]]>"
	got, err := withoutPrints(strings.NewReader(`<testcase name="a"><system-out>`+noise+`</system-out><system-err/><failure/></testcase>`), 1000)
	assert.NilError(t, err)
	assert.Equal(t, string(got), `<testcase name="a"><system-out></system-out><system-err/><failure/></testcase>`)
}
