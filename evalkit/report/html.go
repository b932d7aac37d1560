package report

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"strings"

	"github.com/agenteval/agenteval/internal/plain"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/dom.js
	domJS string
	//go:embed page/summary.js
	summaryJS string
	//go:embed page/trial.js
	trialJS string
	//go:embed page/cases.js
	casesJS string
)

// A page is what report.html shows above its trials.
type page struct {
	Suite      string        `json:"suite"`
	Headline   string        `json:"headline"`
	Facts      []string      `json:"facts"`
	Notices    []string      `json:"notices"`
	Variants   []pageVariant `json:"variants"`
	Totals     grid          `json:"totals"`
	Findings   []finding     `json:"findings"`
	Gates      []Gate        `json:"gates"`
	Provenance grid          `json:"provenance"`
}

type pageVariant struct {
	Label    string  `json:"label"`
	Baseline int     `json:"baseline"` // the variant that this one is compared with, or -1
	Rate     Measure `json:"rate"`
	Low      Measure `json:"low"`
	High     Measure `json:"high"`
	Text     string  `json:"text"`
	Counts   string  `json:"counts"`
}

// writeHTML writes one file that needs nothing else. The report's texts reach
// it only as JSON, and its policy lets no other script run and nothing load.
func (r *Report) writeHTML(w *bufio.Writer) error {
	p, columns := r.page()
	summary, err := json.Marshal(p)
	if err != nil {
		return err
	}
	// A browser hashes with plain line ends, however these files were checked out.
	style := strings.ReplaceAll(pageCSS, "\r\n", "\n")
	script := strings.ReplaceAll(domJS+summaryJS+trialJS+casesJS, "\r\n", "\n")
	fill := strings.NewReplacer(
		"{{title}}", html.EscapeString(plain.Line(r.SuiteID)),
		"{{style}}", style, "{{styleHash}}", policyHash(style),
		"{{script}}", script, "{{scriptHash}}", policyHash(script),
		"{{summary}}", string(summary),
	)
	before, after, _ := strings.Cut(pageHTML, "{{trials}}")
	fmt.Fprint(w, fill.Replace(before))
	if err := r.writePageRows(w, columns); err != nil {
		return err
	}
	fmt.Fprint(w, fill.Replace(after))
	return nil
}

func policyHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// page also returns each variant's place in the page's list.
func (r *Report) page() (page, map[Variant]int) {
	p := page{
		Suite: r.SuiteID, Headline: r.headline(), Notices: r.notices(), Totals: r.variantGrid(),
		Findings: r.findings(), Gates: r.Gates, Provenance: r.provenance(),
	}
	for _, fact := range [][2]string{{"", string(r.Status)}, {"model: ", r.ModelMode}, {"sandbox: ", r.Sandbox}, {"", r.StartedAt}} {
		if fact[1] != "" {
			p.Facts = append(p.Facts, fact[0]+fact[1])
		}
	}
	columns := map[Variant]int{}
	add := func(s Summary) {
		columns[s.Variant] = len(p.Variants)
		p.Variants = append(p.Variants, pageVariant{s.label(), -1, s.Rate, s.Low, s.High, s.rateText(), s.Counts.describe()})
	}
	for _, s := range r.Variants {
		add(s)
	}
	for i := range r.Cases {
		if _, ok := columns[r.Cases[i].Variant]; !ok { // not summarized
			add(Summary{Variant: r.Cases[i].Variant})
		}
	}
	for _, c := range r.Comparisons {
		if i, ok := columns[c.Treatment]; ok {
			p.Variants[i].Baseline = columns[c.Baseline]
		}
	}
	return p, columns
}

// A pageRow is a trial as the page's script reads it.
type pageRow struct {
	ID      string  `json:"id"`
	Variant int     `json:"v,omitempty"`
	Repeat  int     `json:"r"`
	Outcome Outcome `json:"o"`
	// The values are text, because a browser that parsed them would round large numbers.
	Expected string  `json:"e"`
	Actual   *string `json:"a,omitempty"` // nil where it equals Expected

	Reason     string             `json:"reason,omitempty"`
	Scores     map[string]float64 `json:"scores,omitempty"`
	Detail     *Detail            `json:"detail,omitempty"`
	Task       string             `json:"task,omitempty"`
	Source     string             `json:"source,omitempty"`
	Boundary   string             `json:"boundary,omitempty"`
	Usage      *Usage             `json:"usage,omitempty"`
	Seconds    float64            `json:"seconds"`
	Evidence   []string           `json:"evidence,omitempty"`
	ReusedFrom string             `json:"reusedFrom,omitempty"`
}

func (r *Report) writePageRows(w *bufio.Writer, columns map[Variant]int) error {
	var row pageRow
	return r.writeRows(w, "\n", func(t *Trial) any {
		row = pageRow{
			t.ID, columns[t.Variant], t.Repeat, t.Outcome, string(t.Expected), nil,
			t.Reason, t.Scores, t.Detail, t.Task, t.Source, t.Boundary, t.Usage, t.Seconds, t.Evidence, cmp.Or(t.ReusedFrom, t.AttemptFrom),
		}
		if !bytes.Equal(t.Actual, t.Expected) {
			row.Actual = new(string(t.Actual))
		}
		return &row
	})
}
