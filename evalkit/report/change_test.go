package report

import (
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

func TestCompareRuns(t *testing.T) {
	earlier := summarized("live", spending(column(base, "ff pf pp pp ee pp"), 100))
	trials := spending(column(base, "pp pp pf pp pp"), 1)
	slices.Reverse(trials)
	c, err := Compare(earlier, summarized("live", trials))
	assert.NilError(t, err)
	assert.DeepEqual(t, [][]string{c.Fixed, c.Broke, c.LeftOut, c.Warnings}, [][]string{{"case-1", "case-0"}, {"case-2"}, {"case-4", "case-5"}, nil})
	pass, _ := c.Metric("pass")
	cost, _ := c.Metric("cost")
	assert.DeepEqual(t, []Measure{pass.Delta, cost.Delta}, []Measure{Measured(0.25), Measured(-0.99)}, approximately)
}

func TestVariantsAreNotFurtherCases(t *testing.T) {
	earlier := summarized("", column(base, "f f f"), column(mcp, "f f e"))
	later := summarized("", column(base, "p p p"), column(mcp, "p p p"), column(Variant{Agent: "new"}, "p"))
	b, tr := PairedRuns("pass", mcp, earlier, later)
	assert.DeepEqual(t, [][][]float64{b, tr}, [][][]float64{{{0}, {0}, nil}, {{1}, {1}, {1}}})
	c, err := Compare(earlier, later)
	assert.NilError(t, err)
	assert.Equal(t, verdicts(c.Metrics)["pass"], "inconclusive")
	assert.Equal(t, c.Fixed[0], "case-0/claude/baseline")
	assert.DeepEqual(t, c.Warnings, []string{`the earlier run has no variant "new", so that one is not compared`})
}

func TestEachVariantIsComparedWithItself(t *testing.T) {
	const passes = "p p p p p p p p"
	later := summarized("", column(base, passes), column(mcp, "f f f f f f f f"))
	var err error
	later.Baseline, err = Compare(summarized("", column(base, passes), column(mcp, passes)), later)
	assert.NilError(t, err)
	c := later.Baseline
	assert.DeepEqual(t, []Measure{c.Variants[0].Metrics[0].Delta, c.Variants[1].Metrics[0].Delta, c.Metrics[0].Delta}, []Measure{Measured(0), Measured(-1), Measured(-1)})
	var text strings.Builder
	assert.NilError(t, later.WriteText(&text))
	assert.Assert(t, strings.Contains(text.String(), mcp.String()+" against the baseline run: worse"), text.String())
	assert.Assert(t, !strings.Contains(text.String(), "50%"), text.String())
}

func TestNumberedCasesArePairedByContent(t *testing.T) {
	run := func(hash, outcomes string, contents ...string) *Report {
		r := summarized("", column(base, outcomes))
		for i, content := range contents {
			r.Cases[i].Content = content
		}
		r.SuiteSHA256 = hash
		return r
	}
	later := run("2", "p f f p", "new", "a", "b", "b")
	c, err := Compare(run("1", "f p p", "a", "b", "b"), later)
	assert.NilError(t, err)
	assert.DeepEqual(t, [][]string{c.Fixed, c.Broke, c.LeftOut}, [][]string{{}, {"case-2"}, {"case-0"}})

	// A report that names no contents pairs by number only while the table is the same.
	for hash, pairs := range map[string]int{"2": 4, "1": 0} {
		c, err = Compare(run(hash, "p p p p"), later)
		assert.NilError(t, err)
		assert.Equal(t, c.Metrics[0].Cases, pairs)
	}
}

func TestUnlikeRuns(t *testing.T) {
	earlier := &Report{SuiteSHA256: "a", ModelMode: "recorded", Environment: map[string]string{"claude model": "small", "image": "1"}}
	later := &Report{SuiteSHA256: "b", ModelMode: "live", Environment: map[string]string{"claude model": "large", "image": "2"}}
	c, err := Compare(earlier, later)
	assert.NilError(t, err)
	assert.DeepEqual(t, c.Warnings, []string{
		`the suite hash differs: it was "a" and is now "b"`,
		`the model mode differs: it was "recorded" and is now "live"`,
		`the claude model differs: it was "small" and is now "large"`,
	})
	earlier.ModelMode = "scripted"
	_, err = Compare(earlier, later)
	assert.ErrorContains(t, err, "a scripted run with a live one")
	_, err = Compare(later, earlier)
	assert.ErrorContains(t, err, "a live run with a scripted one")
}
