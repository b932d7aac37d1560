package report

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/golden"

	"github.com/agenteval/agenteval/internal/plain"
)

func text(t *testing.T, r *Report) string {
	t.Helper()
	var b strings.Builder
	assert.NilError(t, r.WriteText(&b))
	return b.String()
}

func TestRenderings(t *testing.T) {
	r := summarized("scripted",
		spending(column(base, "ff pf ff pp ff pf pp ff"), 90),
		spending(column(mcp, "pp pp pf pp ff pp pf ee"), 60))
	for i := range r.Cases {
		r.Cases[i].Usage.Cost = Measure{}
	}
	r.Summarize("")
	r.Gates = []Gate{{"min rate", "failed", "71% is below 80%"}}
	var err error
	r.Baseline, err = Compare(summarized("scripted", column(base, "p f f f")), r)
	assert.NilError(t, err)
	golden.Assert(t, text(t, r), "report.txt")
	golden.Assert(t, read(t, written(t, r), "report.md"), "report.md.golden")
}

func TestMarkupStaysText(t *testing.T) {
	r := marked()
	dir := written(t, r)
	md, page := read(t, dir, "report.md"), read(t, dir, "report.html")
	for name, out := range map[string]string{"terminal": text(t, r), "report.md": md} {
		assert.Assert(t, !strings.ContainsAny(out, "\x1b\u009b\u202e\r"), "%s: %q", name, out)
		assert.Assert(t, strings.Contains(out, `x1b`) && !strings.Contains(out, "\n# heading"), name)
	}
	for _, live := range []string{"<script", "<img", "<!--", "**bold**", "[link](", "`code`", "a|b", "@someone"} {
		assert.Assert(t, !strings.Contains(md, live), live)
	}
	assert.Equal(t, strings.Count(page, "</script>"), strings.Count(asset("page.html"), "</script>"))
	assert.Assert(t, !strings.Contains(page, "<!--") && !strings.Contains(page, "<img") && !strings.Contains(page, "\x1b"))
}

func TestMarkdownEscapes(t *testing.T) {
	for in, want := range map[string]string{
		"repo__name-1.2/a_b": "repo__name-1.2/a_b",
		"_a_ __b__":          `\_a\_ \_\_b\_\_`,
		`a\|b`:               `a\\\|b`,
		"http://a.test":      `http\://a.test`,
		"www.a.test #1":      `www\.a.test \#&#8203;1`,
		"&lt;\n\n- $x$":      `&amp;lt; - \$x\$`,
	} {
		assert.Equal(t, plain.Markdown(in), want)
	}
}

func TestMarkdownIsBounded(t *testing.T) {
	r := summarized("", column(base, strings.Repeat("f ", 999)+"e"))
	for i := range r.Cases {
		r.Cases[i].Reason = strings.Repeat("long ", 1000)
	}
	md := read(t, written(t, r), "report.md")
	assert.Assert(t, len(md) < 32<<10, len(md))
	assert.Assert(t, strings.Contains(md, "| case-999 |") && strings.Contains(md, "have 950 more"))
}

func TestNumbers(t *testing.T) {
	for _, tt := range []struct {
		metric string
		value  float64
		want   string
	}{
		{"pass", 1, "100%"}, {"pass", 0.9999, "99.99%"}, {"pass", 0.001, "0.1%"}, {"pass", 2.0 / 3, "67%"},
		{"cost", 0.00042, "$0.00042"}, {"cost", 12.3, "$12.30"},
		{"seconds", 0.0123, "12.3ms"}, {"seconds", 12.34, "12.3s"}, {"seconds", 3700, "1h1m40s"},
		{"tokens", 1234567.4, "1,234,567"}, {"score", -123456, "-123,456"},
	} {
		assert.Equal(t, formatValue(tt.metric, Measured(tt.value)), tt.want)
	}
}
