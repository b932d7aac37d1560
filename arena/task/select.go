package task

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Filter says which tasks to keep: those that meet every field that is set.
type Filter struct {
	IDs         []string
	Tags        []string // any one of them, in any case
	BuildSystem string
	// Sample keeps this many, at random, of the tasks that the other fields leave.
	// The choice depends only on Seed and the IDs, and a larger sample contains
	// every smaller one.
	Sample int
	Seed   int
}

// Select returns the tasks that f keeps, in their original order. An ID, tag or
// build system that no task has is an error that lists the near ones, and so is
// a filter that keeps nothing.
func Select(tasks []Task, f Filter) ([]Task, error) {
	if f.Sample < 0 {
		return nil, fmt.Errorf("cannot sample %d tasks", f.Sample)
	}
	var ids, tags, systems []string
	for _, t := range tasks {
		ids, tags, systems = append(ids, t.ID), append(tags, lower(t.Tags...)...), append(systems, lower(t.BuildSystem)...)
	}
	wantTags, wantSystems := lower(f.Tags...), lower(f.BuildSystem)
	if err := errors.Join(unknown("ID", f.IDs, ids), unknown("tag", wantTags, tags), unknown("build system", wantSystems, systems)); err != nil {
		return nil, err
	}
	var kept []Task
	for _, t := range tasks {
		if meets(f.IDs, t.ID) && meets(wantTags, lower(t.Tags...)...) && meets(wantSystems, lower(t.BuildSystem)...) {
			kept = append(kept, t)
		}
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("none of the %d tasks meets the whole filter %+v", len(tasks), f)
	}
	if f.Sample == 0 || f.Sample >= len(kept) {
		return kept, nil
	}
	rank := func(t Task) string {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", f.Seed, t.ID))
		return string(sum[:])
	}
	ranks := make([]string, len(kept))
	for i, t := range kept {
		ranks[i] = rank(t)
	}
	slices.Sort(ranks)
	return slices.DeleteFunc(kept, func(t Task) bool { return rank(t) > ranks[f.Sample-1] }), nil
}

// lower returns the names that are not empty, in lower case.
func lower(names ...string) []string {
	var out []string
	for _, name := range names {
		if name != "" {
			out = append(out, strings.ToLower(name))
		}
	}
	return out
}

func meets(want []string, have ...string) bool {
	return len(want) == 0 || slices.ContainsFunc(have, func(name string) bool { return slices.Contains(want, name) })
}

func unknown(kind string, want, have []string) error {
	have = slices.Compact(slices.Sorted(slices.Values(have)))
	var errs []error
	for _, name := range want {
		if _, found := slices.BinarySearch(have, name); !found {
			errs = append(errs, fmt.Errorf("no task has the %s %q; the nearest are %q", kind, name, nearest(name, have)))
		}
	}
	return errors.Join(errs...)
}

// nearest returns a few names: those that contain name, then the least edited.
func nearest(name string, names []string) []string {
	name = strings.ToLower(name)
	score := make(map[string]int, len(names))
	for _, other := range names {
		score[other] = levenshtein.ComputeDistance(name, strings.ToLower(other))
		if strings.Contains(strings.ToLower(other), name) {
			score[other] -= 1 << 20
		}
	}
	sorted := slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return cmp.Compare(score[a], score[b]) })
	return sorted[:min(5, len(sorted))]
}
