package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	maxPoints    = 12
	maxSearched  = 200     // earlier runs
	maxHeadBytes = 1 << 20 // of a report, up to the end of its variants
)

// A point is how a suite did in one run.
type point struct {
	Run      string      `json:"run"`
	When     string      `json:"when"`
	Revision string      `json:"revision"`
	Unlike   string      `json:"unlike"` // why it does not quite compare with this run
	Rates    []pointRate `json:"rates"`
}

type pointRate struct {
	Label  string  `json:"label"`
	Rate   Measure `json:"rate"`
	Counts string  `json:"counts"`
}

// earlierRuns returns the runs that lie next to dir and began no later, newest first.
func earlierRuns(dir string) (runs []string) {
	const stamp = "20060102-150405"
	entries, _ := os.ReadDir(filepath.Dir(dir))
	own := filepath.Base(dir)
	for _, e := range slices.Backward(entries) {
		began := e.Name()[:min(len(e.Name()), len(stamp))]
		if _, err := time.Parse(stamp, began); err == nil && e.Name() != own && began <= own && len(runs) < maxSearched {
			runs = append(runs, filepath.Join(filepath.Dir(dir), e.Name()))
		}
	}
	return runs
}

// trend never sets a scripted model beside a real one.
func (r *Report) trend(runs []string, folder string) []point {
	if r.Legend.NoRate {
		return nil
	}
	var points []point
	written := map[string]time.Time{}
	for _, run := range runs {
		if len(points) == maxPoints-1 {
			break
		}
		then, when := readHead(filepath.Join(run, folder, jsonFile))
		if then != nil && then.SuiteID == r.SuiteID && then.Counts.valid() > 0 && (then.ModelMode == "scripted") == (r.ModelMode == "scripted") {
			points, written[filepath.Base(run)] = append(points, then.point(filepath.Base(run), r)), when
		}
	}
	slices.SortFunc(points, func(a, b point) int { // several may begin within a second
		return cmp.Or(strings.Compare(a.When, b.When), written[a.Run].Compare(written[b.Run]))
	})
	return append(points, r.point("", r))
}

func (r *Report) point(run string, now *Report) point {
	p := point{Run: run, When: r.StartedAt, Revision: r.shortRevision()}
	switch {
	case r.Status != Complete:
		p.Unlike = string(r.Status)
	case r.SuiteSHA256 != now.SuiteSHA256:
		p.Unlike = "other cases"
	}
	for _, s := range r.Variants {
		p.Rates = append(p.Rates, pointRate{s.label(), s.Rate, now.Legend.describe(s.Counts)})
	}
	return p
}

// readHead reads a report no further than its variants, or returns nil. It
// relies on the layout that writeJSON has always had.
func readHead(path string) (*Report, time.Time) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, time.Time{}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, time.Time{}
	}
	defer file.Close()
	var head []byte
	inVariants := false
	for lines := bufio.NewScanner(io.LimitReader(file, maxHeadBytes)); lines.Scan(); {
		head = append(head, lines.Bytes()...)
		inVariants = inVariants || bytes.HasPrefix(lines.Bytes(), []byte(`  "variants":`))
		if r := new(Report); inVariants && string(lines.Bytes()) == "  ]," {
			if json.Unmarshal(append(head[:len(head)-1], '}'), r) == nil && r.SchemaVersion <= SchemaVersion {
				return r, info.ModTime()
			}
			break
		}
	}
	return nil, time.Time{}
}
