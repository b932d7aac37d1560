package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agenteval/agenteval/evalkit/stats"
)

// Stopping describes a suite that was free to stop once its comparisons were
// settled. Its verdicts and intervals allow for that.
type Stopping struct {
	Seed    string `json:"seed"`
	Planned int    `json:"planned"` // trials
	Skipped int    `json:"skipped"` // trials that were not needed
	// SavedCost is what those would have cost at the others' mean, in US dollars.
	SavedCost Measure `json:"savedCost"`
}

// Rank returns a text by which the cases were put in their random order.
func (s Stopping) Rank(caseID string) string {
	sum := sha256.Sum256([]byte(s.Seed + "\x00" + caseID))
	return string(sum[:])
}

// A Reuse counts the attempts that one earlier run made.
type Reuse struct {
	Run      string `json:"run"`
	Attempts int    `json:"attempts"`
	// AgeSeconds is how long before this suite that run began.
	AgeSeconds Measure `json:"ageSeconds"`
}

// A Regrade says what judging a saved run again has changed.
type Regrade struct {
	Run     string     `json:"run"`
	Changed []Regraded `json:"changed"`
}

// A Regraded is a trial whose outcome a regrade changed.
type Regraded struct {
	ID string `json:"id"`
	Variant
	Repeat int     `json:"repeat"`
	Was    Outcome `json:"was"`
	Now    Outcome `json:"now"`
}

// A test compares the values of one metric.
type test func(metric string, b, t [][]float64, treatments int) (stats.Comparison, error)

func ordinaryTest(_ string, b, t [][]float64, treatments int) (stats.Comparison, error) {
	return stats.CompareAmong(b, t, treatments)
}

// allowForStopping makes tab's tests and intervals hold wherever r's cases ended.
func (tab *table) allowForStopping(r *Report) {
	stop := r.Stopping
	if stop == nil {
		return
	}
	last := stop.Skipped == 0 && r.Status == Complete
	if !last {
		tab.interval = stats.WilsonStopped
	}
	byRank := map[string]int{}
	for row, id := range tab.ids {
		byRank[stop.Rank(id)] = row
	}
	tab.test = func(metric string, b, t [][]float64, treatments int) (stats.Comparison, error) {
		if metric != metricPass {
			return stats.CompareStopped(b, t, treatments, last)
		}
		var before, after [][]float64
		for _, rank := range slices.Sorted(maps.Keys(byRank)) {
			before, after = append(before, b[byRank[rank]]), append(after, t[byRank[rank]])
		}
		return stats.CompareInOrder(before, after, treatments, last)
	}
}

// summarizeSavings derives Reused and the cost that stopping saved.
func (r *Report) summarizeSavings() {
	attempts := map[string]int{}
	var costs []float64
	for i := range r.Cases {
		t := &r.Cases[i]
		if run := cmp.Or(t.AttemptFrom, t.ReusedFrom); run != "" {
			attempts[run]++
		}
		if r.Stopping != nil && t.Usage != nil && t.Usage.Cost.Known {
			costs = append(costs, t.Usage.Cost.Value)
		}
	}
	if len(costs) > 0 {
		r.Stopping.SavedCost = Measured(mean(costs) * float64(r.Stopping.Skipped))
	}
	r.Reused = nil
	now, nowErr := time.Parse(time.RFC3339, r.StartedAt)
	for _, run := range slices.Sorted(maps.Keys(attempts)) { // names start with the time
		reuse := Reuse{Run: run, Attempts: attempts[run]}
		if then, err := time.Parse("20060102-150405", fmt.Sprintf("%.15s", run)); err == nil && nowErr == nil {
			reuse.AgeSeconds = Measured(max(now.Sub(then).Seconds(), 0))
		}
		r.Reused = append(r.Reused, reuse)
	}
}

// savings words what this run did not pay for.
func (r *Report) savings() (out []string) {
	if g := r.Regrade; g != nil {
		var names []string
		for _, c := range g.Changed {
			names = append(names, fmt.Sprintf("%s (%s → %s)", trialName(c.ID, c.Variant, c.Repeat), c.Was, c.Now))
		}
		out = append(out, fmt.Sprintf("This is a regrade of the run %s: no subject ran. %s.", g.Run, listNames("Verdicts that changed", names)))
	}
	kept := map[string][]string{}
	for i := range r.Cases {
		if t := &r.Cases[i]; t.NotJudgedAgain != "" {
			kept[t.NotJudgedAgain] = append(kept[t.NotJudgedAgain], trialName(t.ID, t.Variant, t.Repeat))
		}
	}
	for _, why := range slices.Sorted(maps.Keys(kept)) {
		out = append(out, listNames("Not judged again, because "+why, kept[why])+".")
	}
	if len(r.Reused) > 0 {
		total, oldest := 0, r.Reused[0]
		for _, reuse := range r.Reused {
			total += reuse.Attempts
		}
		out = append(out, fmt.Sprintf("Attempts reused: %d of %d. The oldest is %s, from the run %s.", total, len(r.Cases), age(oldest.AgeSeconds), oldest.Run))
	}
	if s := r.Stopping; s != nil && s.Skipped > 0 {
		text := fmt.Sprintf("Stopped early, with the comparison settled: that saved %d of %d trials", s.Skipped, s.Planned)
		if s.SavedCost.Known {
			text += ", or about " + formatValue(metricCost, s.SavedCost)
		}
		out = append(out, text+". The intervals allow for it; the difference itself tends to look larger than it is.")
	}
	return out
}

func trialName(id string, v Variant, repeat int) string {
	name := strings.TrimSuffix(id+"/"+v.String(), "/")
	if repeat > 1 {
		name += fmt.Sprint("/r", repeat)
	}
	return name
}

func age(seconds Measure) string {
	switch d := time.Duration(seconds.Value) * time.Second; {
	case !seconds.Known:
		return "of unknown age"
	case d >= 48*time.Hour:
		return plural(int(d.Hours()/24), "day") + " old"
	case d >= 2*time.Hour:
		return plural(int(d.Hours()), "hour") + " old"
	case d >= 2*time.Minute:
		return plural(int(d.Minutes()), "minute") + " old"
	}
	return plural(int(seconds.Value), "second") + " old"
}
