package report

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"

	"github.com/agenteval/agenteval/internal/plain"
)

//go:embed page
var pageFiles embed.FS

// asset joins files of the page. A browser hashes them with plain line ends,
// however they were checked out.
func asset(names ...string) (text string) {
	for _, name := range names {
		data, _ := pageFiles.ReadFile("page/" + name)
		text += strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	return text
}

// writePage writes one file that needs nothing else. The report's texts reach
// it only as JSON, and its policy lets no other script run and nothing load.
func writePage(w *bufio.Writer, title string, summary []byte, body, script string, writeRows func() error) error {
	style := asset("page.css")
	fill := strings.NewReplacer(
		"{{title}}", html.EscapeString(plain.Line(title)), "{{body}}", body,
		"{{style}}", style, "{{styleHash}}", policyHash(style),
		"{{script}}", script, "{{scriptHash}}", policyHash(script),
		"{{summary}}", string(summary),
	)
	before, after, _ := strings.Cut(asset("page.html"), "{{trials}}")
	fmt.Fprint(w, fill.Replace(before))
	err := writeRows()
	fmt.Fprint(w, fill.Replace(after))
	return err
}

func policyHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// A page is what report.html shows above its trials.
type page struct {
	Title      string        `json:"title"`
	Headline   string        `json:"headline"`
	Facts      []string      `json:"facts"`
	Verdict    verdict       `json:"verdict"`
	Gates      []Gate        `json:"gates"`
	Legend     Legend        `json:"legend"`
	Notices    []string      `json:"notices"`
	Variants   []pageVariant `json:"variants"`
	Totals     grid          `json:"totals"`
	Findings   []finding     `json:"findings"`
	Causes     grid          `json:"causes"`
	Provenance grid          `json:"provenance"`
	TableCases int           `json:"tableCases"`

	columns map[Variant]int // each variant's place in Variants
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

func (r *Report) writeHTML(w *bufio.Writer, dir string, c causes) error {
	p := r.page(c)
	summary, err := json.Marshal(p)
	if err != nil {
		return err
	}
	script := asset("dom.js", "view.js", "summary.js", "trial.js", "cases.js")
	return writePage(w, r.SuiteID, summary, asset("suite.html"), script, func() error { return r.writePageRows(w, dir, p.columns, c) })
}

func (r *Report) facts() []string {
	facts := []string{r.modelUse()}
	if r.Sandbox != "" && r.Sandbox != "none" {
		facts = append(facts, r.Sandbox+" sandbox")
	}
	if r.RevisionLabel != "" && r.RevisionSource != "unrecorded" {
		facts = append(facts, "revision "+r.shortRevision())
	}
	return append(facts, r.StartedAt)
}

func (r *Report) shortRevision() string {
	label := r.RevisionLabel
	if r.RevisionSource == "git" {
		label = fmt.Sprintf("%.10s", label)
	}
	if r.Dirty != nil && *r.Dirty {
		label += ", edited"
	}
	return label
}

func (r *Report) page(c causes) page {
	p := page{
		Title: r.SuiteID, Headline: r.headline(), Facts: r.facts(), Verdict: r.verdict(), Gates: r.gates(), Legend: r.Legend,
		Totals: r.variantGrid(), Findings: r.findings(), Causes: c.grid(r, maxRows), Provenance: r.provenance(),
		TableCases: r.TableCases, columns: map[Variant]int{},
	}
	p.Notices = slices.DeleteFunc(r.notices(), func(n string) bool { return slices.Contains(p.Verdict.Reasons, n) })
	add := func(s Summary) {
		if _, ok := p.columns[s.Variant]; !ok {
			p.columns[s.Variant] = len(p.Variants)
			p.Variants = append(p.Variants, pageVariant{s.label(), -1, s.Rate, s.Low, s.High, s.rateText(), r.Legend.describe(s.Counts)})
		}
	}
	for _, s := range r.Variants {
		add(s)
	}
	for i := range r.Cases {
		if i == 0 || r.Cases[i].Variant != r.Cases[i-1].Variant {
			add(Summary{Variant: r.Cases[i].Variant}) // if it was not summarized
		}
	}
	for _, place := range r.NotRun {
		add(Summary{Variant: place.Variant})
	}
	for _, c := range r.Comparisons {
		if i, ok := p.columns[c.Treatment]; ok {
			p.Variants[i].Baseline = p.columns[c.Baseline]
		}
	}
	for i, f := range p.Findings {
		for _, v := range f.variants {
			p.Findings[i].Columns = append(p.Findings[i].Columns, p.columns[v])
		}
	}
	return p
}

// rowExtras is what a row of the page holds beyond the values that all have.
type rowExtras struct {
	Kind       string             `json:"kind,omitempty"`  // "earlier" or "extra", if it is not of the table
	Cause      int                `json:"cause,omitempty"` // a row of the page's Causes
	Reason     string             `json:"reason,omitempty"`
	Scores     map[string]float64 `json:"scores,omitempty"`
	Detail     *Detail            `json:"detail,omitempty"`
	Task       string             `json:"task,omitempty"`
	Source     string             `json:"source,omitempty"`
	Boundary   string             `json:"boundary,omitempty"`
	Usage      *Usage             `json:"usage,omitempty"`
	Evidence   []string           `json:"evidence,omitempty"`
	ReusedFrom string             `json:"reusedFrom,omitempty"`
	Whole      string             `json:"whole,omitempty"` // a link, if it was cut
	Keywords   string             `json:"keywords,omitempty"`
}

// writePageRows writes [id, variant, repeat, outcome, seconds, expected, actual, extras]
// for each trial. The actual value is 0 where it is the expected one. Both are
// text, because a browser that parsed them would round large numbers.
func (r *Report) writePageRows(w *bufio.Writer, dir string, columns map[Variant]int, c causes) (err error) {
	var earlier []Trial
	if r.Baseline != nil {
		earlier = r.Baseline.Earlier
	}
	notRun := make([]Trial, len(r.NotRun))
	for i, place := range r.NotRun {
		notRun[i] = Trial{ID: place.ID, Variant: place.Variant, Repeat: place.Repeat, Result: Result{Outcome: "unrun"}}
	}
	var b []byte
	share, n := fairShare(r.Cases, r.Rechecks, earlier), 0
	for list, trials := range [][]Trial{r.Cases, notRun, r.Rechecks, earlier} {
		for i := range trials {
			t, x := &trials[i], rowExtras{Kind: [...]string{"", "", "extra", "earlier"}[list]}
			if group, ok := c.of[t]; ok {
				x.Cause = min(group, maxRows) + 1
			}
			same := bytes.Equal(t.Actual, t.Expected)
			if n++; t.weight() > t.room(share) {
				if x.Whole, err = t.saveWhole(dir, n); err != nil {
					return err
				}
				x.Keywords, t = t.keywords(), new(t.fit(t.room(share)))
			}
			if b = b[:0]; n > 1 {
				b = append(b, ",\n"...)
			}
			b = appendString(append(b, '['), t.ID)
			b = strconv.AppendInt(append(b, ','), int64(columns[t.Variant]), 10)
			b = strconv.AppendInt(append(b, ','), int64(t.Repeat), 10)
			b = appendString(append(b, ','), t.Outcome)
			b = strconv.AppendFloat(append(b, ','), t.Seconds, 'g', 3, 64)
			if b = append(appendString(append(b, ','), t.Expected), ','); same {
				b = append(b, '0')
			} else {
				b = appendString(b, t.Actual)
			}
			if !t.bare() || t.Reason != "" || x.Kind != "" || x.Cause > 0 || x.Whole != "" {
				if b, err = x.append(b, t); err != nil {
					return fmt.Errorf("case %q: %w", t.ID, err)
				}
			}
			if _, err := w.Write(append(b, ']')); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x rowExtras) append(b []byte, t *Trial) ([]byte, error) {
	x.Reason, x.Scores, x.Detail, x.Usage = t.Reason, t.Scores, t.Detail, t.Usage
	x.Task, x.Source, x.Boundary, x.ReusedFrom = t.Task, t.Source, t.Boundary, cmp.Or(t.ReusedFrom, t.AttemptFrom)
	if x.Kind != "earlier" { // whose files are in another run's folder
		x.Evidence = t.Evidence
	}
	data, err := json.Marshal(x)
	return append(append(b, ','), data...), err
}
