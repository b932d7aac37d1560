package evalkit

import (
	"cmp"
	"errors"
	"fmt"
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

// An earlierTrial has a verdict, an attempt that can be judged, or both.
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
		attempts := map[trialID]*record{}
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
			}
			if e.Attempt != nil && e.Attempt.Live == "" {
				id := trialID{e.Attempt.ID, e.Attempt.Variant, e.Attempt.Repeat}
				attempts[id] = e.Attempt
				h.trials[id] = append(h.trials[id], earlierTrial{entry{Case: e.Case, Inputs: e.Inputs, Attempt: e.Attempt}, source})
			}
			if e.Trial != nil && e.Trial.Outcome != report.Error {
				id := trialID{e.Trial.ID, e.Trial.Variant, e.Trial.Repeat}
				e.Attempt = attempts[id]
				// A verdict goes before any attempt that has none.
				i := slices.IndexFunc(h.trials[id], func(other earlierTrial) bool { return other.Trial == nil })
				if i < 0 {
					i = len(h.trials[id])
				}
				h.trials[id] = slices.Insert(h.trials[id], i, earlierTrial{e, source})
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
	return slices.DeleteFunc(slices.Sorted(maps.Keys(merged(a, b))), func(key string) bool { return a[key] == b[key] })
}

// reuse fills row from an earlier run, if one holds a verdict that still stands.
// If it holds only the attempt, the trial takes that over.
func (e *execution) reuse(trial *Trial, c Cell, inputs map[string]string, row *report.Trial) bool {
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
	if found.Trial != nil {
		fresh := *row
		*row = *found.Trial
		row.Task, row.Source, row.Boundary = fresh.Task, fresh.Source, fresh.Boundary
		row.ReusedFrom = cmp.Or(row.ReusedFrom, filepath.Base(filepath.Dir(found.source.dir)))
		row.Evidence = slices.DeleteFunc(slices.Clone(row.Evidence), func(name string) bool { return !e.carry(found.source, name) })
	} else {
		attempt := *found.Attempt
		if err := attempt.verify(filepath.Join(found.source.dir, trial.folder())); err != nil {
			e.warn(fmt.Sprintf("the saved attempt at %s cannot be judged, and is made again: %v", row.ID, err))
			return false
		}
		attempt.Files = slices.DeleteFunc(slices.Clone(attempt.Files), func(f savedFile) bool {
			return !e.carry(found.source, trial.folder()+"/"+f.Name) && f.SHA256 == ""
		})
		trial.adopt(&attempt)
	}
	if found.Attempt != nil { // so that this run stands alone
		e.record(&entry{Case: found.Case, Inputs: found.Inputs, Attempt: found.Attempt})
	}
	for _, f := range found.source.facts {
		e.learn(e.unknown(f))
	}
	return found.Trial != nil
}

// carry copies a file of evidence from an earlier run, and reports whether it could.
func (e *execution) carry(from *earlierSuite, name string) bool {
	copied := filepath.IsLocal(name) && e.evidence.put(func() error {
		return copyFile(filepath.Join(from.dir, name), filepath.Join(e.dir, name))
	}) == nil
	if !copied {
		e.warn("some evidence of reused trials could not be copied from " + filepath.Base(filepath.Dir(from.dir)))
	}
	return copied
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
