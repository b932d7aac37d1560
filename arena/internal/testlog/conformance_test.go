//go:build conformance

package testlog

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/testenv"
)

func TestRealLogs(t *testing.T) {
	read := func(t *testing.T, name string) []byte {
		data, err := os.ReadFile(filepath.Join(testenv.Shared(t), "reference", "swe-smith", name))
		assert.NilError(t, err)
		return data
	}
	type counts = map[Status]int
	for _, tc := range []struct {
		log              string
		format           Format
		want             counts
		spaces           int // names with a space, where that is known
		listed, resolved bool
	}{
		{"run_evaluation/getmoto__moto.694ce1f4.pr_7331/test_output.txt", Pytest, counts{Passed: 210}, 0, true, true},
		{"run_evaluation/pydantic__pydantic.acb0f10f.pr_8316/test_output.txt", Pytest, counts{Passed: 169}, 14, true, true},
		{"run_validation/test_output.txt", Pytest, counts{Passed: 9, Failed: 2}, 0, true, false},
		{"run_validation/test_output_pre_gold.txt", Pytest, counts{Passed: 11}, 0, true, true},
		{"test_output/gin-gonic__gin.3c12d2a8.lm_rewrite__4pb48n1g.txt", Go, counts{Passed: 556, Failed: 1, Skipped: 1}, 0, false, false},
		{"test_output/django-money__django-money.835c1ab8.combine_file__7znr0kum.txt", Pytest, counts{Passed: 420, Failed: 9, Skipped: 2}, 0, false, false},
	} {
		t.Run(tc.log, func(t *testing.T) {
			body, ok := Section(string(read(t, tc.log)))
			assert.Assert(t, ok)
			results := Parse(tc.format, body)
			got, spaces := counts{}, 0
			for name, s := range results.Status {
				got[s]++
				if strings.Contains(name, " ") {
					spaces++
				}
			}
			for range results.SkippedFiles {
				got[Skipped]++
			}
			assert.DeepEqual(t, got, tc.want)
			if tc.spaces > 0 {
				assert.Equal(t, spaces, tc.spaces)
			}
			if !tc.listed {
				return
			}
			var report struct {
				FailToPass []string                                       `json:"FAIL_TO_PASS"`
				PassToPass []string                                       `json:"PASS_TO_PASS"`
				Status     map[string]struct{ Success, Failure []string } `json:"tests_status"`
			}
			assert.NilError(t, json.Unmarshal(read(t, filepath.Join(filepath.Dir(tc.log), "report.json")), &report))
			f2p, p2p := report.Status["FAIL_TO_PASS"], report.Status["PASS_TO_PASS"]
			j := Rules{
				FailToPass: slices.Concat(report.FailToPass, f2p.Success, f2p.Failure),
				PassToPass: slices.Concat(report.PassToPass, p2p.Success, p2p.Failure),
				Reference:  NewResults(tc.format),
			}.Judge(results, 0)
			assert.Assert(t, len(j.Tests) > 0)
			assert.Equal(t, j.Resolved, tc.resolved, j.Reason)
			assert.Equal(t, j.SWEBench, tc.resolved)
		})
	}
}
