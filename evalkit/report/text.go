package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/agenteval/agenteval/internal/plain"
)

// WriteText writes a short summary for a terminal. Control characters in the
// report's texts are spelled out, not obeyed.
func (r *Report) WriteText(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", plain.Line(r.SuiteID), plain.Line(r.headline()))
	for _, n := range r.notices() {
		fmt.Fprintf(&b, "  %s\n", plain.Line(n))
	}
	if len(r.Variants) > 0 && !r.Legend.NoRate {
		r.variantGrid().writeText(&b, "  ")
	}
	for _, f := range r.findings() {
		fmt.Fprintf(&b, "  %s\n", plain.Line(f.title()))
		f.Grid.writeText(&b, "    ")
		for _, n := range f.sentences() {
			fmt.Fprintf(&b, "    %s\n", plain.Line(n))
		}
	}
	for _, g := range r.gates() {
		fmt.Fprintf(&b, "  %s\n", plain.Line(g.describe()))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// Brief is WriteText for several reports, with their verdicts and notices only.
// A notice that all have stands once, at the end.
func Brief(reports []*Report) string {
	var b strings.Builder
	count, shared := map[string]int{}, ""
	for _, r := range reports {
		for _, n := range r.notices() {
			if count[n]++; count[n] == len(reports) {
				shared += plain.Line(n) + "\n"
			}
		}
	}
	for _, r := range reports {
		fmt.Fprintf(&b, "%s: %s\n", plain.Line(r.SuiteID), plain.Line(r.headline()))
		for _, n := range r.notices() {
			if count[n] < len(reports) {
				fmt.Fprintf(&b, "  %s\n", plain.Line(n))
			}
		}
		for _, f := range r.findings() {
			fmt.Fprintf(&b, "  %s\n", plain.Line(f.title()))
		}
	}
	return b.String() + shared
}

func (g grid) writeText(b *strings.Builder, indent string) {
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, row := range g {
		fmt.Fprintf(w, "%s%s\n", indent, joinCells(row, "\t", plain.Line))
	}
	w.Flush()
}

func joinCells(row []string, sep string, escape func(string) string) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		cells[i] = escape(cell)
	}
	return strings.Join(cells, sep)
}
