package report

import (
	"fmt"
	"strings"
)

// rechecksNotice sums up the extra trials, by case and variant.
func (r *Report) rechecksNotice() []string {
	if len(r.Rechecks) == 0 {
		return nil
	}
	var names []string
	counts := map[string]*Counts{}
	for i := range r.Rechecks {
		t := &r.Rechecks[i]
		name := strings.TrimSuffix(t.ID+"/"+t.String(), "/")
		if counts[name] == nil {
			names, counts[name] = append(names, name), &Counts{}
		}
		counts[name].add(t.Outcome)
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%s)", name, counts[name].describe())
	}
	return []string{fmt.Sprintf("The gates asked for %s, which no rate or comparison counts. %s.",
		plural(len(r.Rechecks), "extra trial"), listNames("Run again", names))}
}
