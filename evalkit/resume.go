package evalkit

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit/internal/budget"
	"github.com/agenteval/agenteval/evalkit/report"
)

// A history is what the resumed runs hold for one suite.
type history struct {
	trials   map[trialID][]earlierTrial
	spend    map[string]spend // by run
	accounts []map[string]budget.Account
	damaged  int // lines that could not be read
}

type trialID struct {
	id      string
	variant report.Variant
	repeat  int
}

type earlierTrial struct {
	entry
	source *earlierSuite
}

type earlierSuite struct {
	dir    string
	header header
	facts  []facts
}

func readHistory(runs []string, folder string) (*history, error) {
	h := &history{trials: map[trialID][]earlierTrial{}, spend: map[string]spend{}}
	for _, run := range runs {
		source := &earlierSuite{dir: filepath.Join(run, folder)}
		damaged, err := readJournal(filepath.Join(source.dir, journalName), func(e entry) {
			switch {
			case e.Header != nil:
				source.header = *e.Header
			case e.Spend != nil && e.Spend.Beside != nil:
				h.accounts = append(h.accounts, e.Spend.Beside)
			case e.Facts != nil:
				source.facts = append(source.facts, *e.Facts)
			case e.Spend != nil && e.Spend.Calls > h.spend[e.Spend.Run].Calls:
				h.spend[e.Spend.Run] = *e.Spend
			case e.Trial != nil && e.Trial.Outcome != report.Error:
				id := trialID{e.Trial.ID, e.Trial.Variant, e.Trial.Repeat}
				h.trials[id] = append(h.trials[id], earlierTrial{e, source})
			}
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		h.damaged += damaged
	}
	return h, nil
}

// findEarlier returns a result that still stands, or else what has changed
// since the newest one.
func (e *execution) findEarlier(c Cell, inputs map[string]string, compareInputs bool) (found *earlierTrial, changed []string) {
	row := &e.plan.Cases[c.Case]
	for _, candidate := range e.earlier.trials[trialID{row.ID, c.Variant, c.Repeat}] {
		then := candidate.source.header
		var differences []string
		if caseHash(row) != candidate.Case {
			differences = append(differences, "case")
		}
		if e.header.Code != then.Code {
			differences = append(differences, "code (the test binary)")
		}
		if e.header.Test != then.Test {
			differences = append(differences, "test")
		}
		if e.header.Model != then.Model {
			differences = append(differences, "EVALKIT_MODEL")
		}
		differences = append(differences, differing(e.header.Environment, then.Environment)...)
		if compareInputs {
			differences = append(differences, differing(inputs, candidate.Inputs)...)
		}
		if len(differences) == 0 {
			return &candidate, nil
		}
		if changed == nil {
			changed = differences
		}
	}
	return nil, changed
}

func differing(a, b map[string]string) []string {
	if maps.Equal(a, b) {
		return nil
	}
	both := map[string]string{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(key string) bool { return a[key] == b[key] })
}

// reuse fills row from an earlier run, if one holds a result that still stands.
func (e *execution) reuse(c Cell, inputs map[string]string, row *report.Trial) bool {
	found, changed := e.findEarlier(c, inputs, true)
	if found == nil {
		if changed != nil {
			what := strings.Join(changed, ", ")
			e.mu.Lock()
			e.changes[what]++
			first := e.changes[what] == 1
			e.mu.Unlock()
			if first {
				Progressf("%s: not reusing the earlier result of %s; changed: %s", e.plan.ID, row.ID, what)
			}
		}
		return false
	}
	fresh := *row
	*row = *found.Trial
	row.Task, row.Source, row.Boundary = fresh.Task, fresh.Source, fresh.Boundary
	row.ReusedFrom = cmp.Or(row.ReusedFrom, filepath.Base(filepath.Dir(found.source.dir)))
	row.Evidence = slices.DeleteFunc(slices.Clone(row.Evidence), func(name string) bool {
		err := fs.ErrInvalid
		if filepath.IsLocal(name) {
			err = e.evidence.put(func() error {
				return copyFile(filepath.Join(found.source.dir, name), filepath.Join(e.dir, name))
			})
		}
		if err != nil {
			e.warn("some evidence of reused trials could not be copied from " + row.ReusedFrom)
		}
		return err != nil
	})
	for _, f := range found.source.facts {
		e.learn(e.unknown(f))
	}
	return true
}

// unknown keeps the facts that this run has not found out for itself.
func (e *execution) unknown(f facts) facts {
	f.Environment = maps.Clone(f.Environment)
	e.update(func(r *report.Report) {
		maps.DeleteFunc(f.Environment, func(key, _ string) bool { return r.Environment[key] != "" })
	})
	return f
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := createFile(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
