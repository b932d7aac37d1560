package report

import (
	"slices"
	"strconv"
)

// Align returns the earlier report with each numbered case under the ID that
// its content has in the later one. One that is not there any more gets an ID
// that pairs with nothing. Cases that have a name of their own keep it.
func Align(earlier, later *Report) *Report {
	now, then := contents(later), contents(earlier)
	if len(now) == 0 || len(then) == 0 && earlier.SuiteSHA256 == later.SuiteSHA256 {
		return earlier
	}
	ids := map[string]string{}
	for id, content := range now {
		ids[content] = id
	}
	aligned := *earlier
	aligned.Cases, aligned.Rechecks = slices.Clone(earlier.Cases), slices.Clone(earlier.Rechecks)
	for _, trials := range [][]Trial{aligned.Cases, aligned.Rechecks} {
		for i := range trials {
			if t := &trials[i]; ids[then[t.ID]] != "" {
				t.ID = ids[then[t.ID]]
			} else if now[t.ID] != "" {
				t.ID += " of the earlier run"
			}
		}
	}
	return &aligned
}

// contents maps the IDs of numbered cases to keys that differ even for equal cases.
func contents(r *Report) map[string]string {
	keys, seen := map[string]string{}, map[string]int{}
	for i := range r.Cases {
		if t := &r.Cases[i]; t.Content != "" && keys[t.ID] == "" {
			seen[t.Content]++
			keys[t.ID] = t.Content + "#" + strconv.Itoa(seen[t.Content])
		}
	}
	return keys
}
