package report

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"

	"github.com/agenteval/agenteval/internal/plain"
)

// These keep report.md within what a pull request's comment can hold.
const (
	maxRows   = 50
	maxReason = 300 // bytes
)

func (r *Report) writeMarkdown(w *bufio.Writer) error {
	fmt.Fprintf(w, "## %s: %s\n\n", plain.Markdown(r.SuiteID), plain.Markdown(r.headline()))
	for _, n := range r.notices() {
		fmt.Fprintf(w, "> **Note:** %s\n\n", plain.Markdown(n))
	}
	if len(r.Variants) > 0 {
		r.variantGrid().writeMarkdown(w)
	}
	for _, f := range r.findings() {
		fmt.Fprintf(w, "### %s\n\n", plain.Markdown(f.title()))
		f.Grid.writeMarkdown(w)
		for _, n := range f.Notes {
			fmt.Fprintf(w, "- %s\n", plain.Markdown(n))
		}
		fmt.Fprintln(w)
	}
	if len(r.Gates) > 0 {
		fmt.Fprint(w, "### Gates\n\n")
		for _, g := range r.Gates {
			fmt.Fprintf(w, "- %s\n", plain.Markdown(g.describe()))
		}
		fmt.Fprintln(w)
	}
	if g, more := r.problems(); len(g) > 1 {
		fmt.Fprint(w, "### Trials that did not pass\n\n")
		g.writeMarkdown(w)
		if more > 0 {
			fmt.Fprintf(w, "report.html and report.json have %d more.\n\n", more)
		}
	}
	fmt.Fprint(w, "<details><summary>What ran</summary>\n\n")
	r.provenance().writeMarkdown(w)
	fmt.Fprint(w, "</details>\n")
	return nil
}

// problems lists the first trials that did not pass, and counts the rest. Faults
// come first, since a long list of failures must not hide them.
func (r *Report) problems() (g grid, more int) {
	g = grid{{"case", "variant", "repeat", "outcome", "reason"}}
	for _, outcome := range []Outcome{Error, Invalid, Fail} {
		for i := range r.Cases {
			switch t := &r.Cases[i]; {
			case t.Outcome != outcome:
			case len(g) > maxRows:
				more++
			default:
				g = append(g, []string{plain.Cut(t.ID, maxReason, 0), t.label(), strconv.Itoa(t.Repeat), string(t.Outcome), plain.Cut(t.Reason, maxReason, 0)})
			}
		}
	}
	return g, more
}

func (g grid) writeMarkdown(w *bufio.Writer) {
	for i, row := range g {
		fmt.Fprintf(w, "| %s |\n", joinCells(row, " | ", plain.Markdown))
		if i == 0 {
			fmt.Fprintf(w, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	fmt.Fprintln(w)
}
