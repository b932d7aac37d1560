package evalkit

import (
	"cmp"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/agenteval/agenteval/evalkit/internal/subtest"
	"github.com/agenteval/agenteval/evalkit/report"
)

// A slot is a trial that this run is to hold.
type slot struct {
	Cell
	name  string // of its subtest
	index int    // in table order
}

// selectTrials returns, in running order, the trials that the shard and -run
// leave, and how many the whole table has.
func selectTrials(p *Plan, settings Settings, testName string) (slots []slot, total int) {
	variants := p.Variants
	if len(variants) == 0 {
		variants = []report.Variant{{}}
	}
	repeats := cmp.Or(settings.Repeat, p.Repeat, 1)
	total = len(p.Cases) * len(variants) * repeats
	filter := subtest.FromFlags()
	mine := shard(p.Cases, settings.Shard, settings.Shards)
	caseNames, variantNames := make(names, len(p.Cases)), names{}
	suffixes := make([]string, len(variants))
	for i, v := range variants {
		for _, level := range []string{v.Agent, v.Arm} {
			if level != "" {
				suffixes[i] += "/" + subtest.Element(level)
			}
		}
		suffixes[i] = variantNames.unique(suffixes[i])
	}
	slots = make([]slot, 0, len(p.Cases))
	for i, row := range p.Cases {
		caseName := caseNames.unique(subtest.Element(row.ID))
		if !mine[i] {
			continue
		}
		first := len(slots)
		for v, variant := range variants {
			for repeat := 1; repeat <= repeats; repeat++ {
				name := caseName + suffixes[v]
				if repeats > 1 {
					name += "/r" + strconv.Itoa(repeat)
				}
				if filter.Selects(testName + "/" + name) {
					slots = append(slots, slot{Cell{Case: i, Variant: variant, Repeat: repeat}, name, len(slots)})
				}
			}
		}
		if p.Shuffle {
			shuffle(slots[first:], row.ID)
		}
	}
	return slots, total
}

// names keeps apart IDs that read the same as a test's name, like "a b" and "a_b".
type names map[string]bool

func (taken names) unique(name string) string {
	for taken[name] {
		name += "~"
	}
	taken[name] = true
	return name
}

// shard deals the cases out in order of ID, so that shards differ in size by
// at most one, whatever the order of the table.
func shard(cases []Row, i, n int) []bool {
	if n <= 1 {
		return slices.Repeat([]bool{true}, len(cases))
	}
	order := make([]int, len(cases))
	for c := range order {
		order[c] = c
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(cases[a].ID, cases[b].ID) })
	mine := make([]bool, len(cases))
	for rank, c := range order {
		mine[c] = rank%n == i-1
	}
	return mine
}

func shuffle(slots []slot, seed string) {
	hash := fnv.New64a()
	hash.Write([]byte(seed))
	rand.New(rand.NewPCG(hash.Sum64(), 0)).Shuffle(len(slots), func(i, j int) { slots[i], slots[j] = slots[j], slots[i] })
}
