package replay

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/redact"
)

// A Suite is a file of cases and the code that they are replayed against. Doc
// is the type of the whole file, Case that of one case, and Out that of a
// case's expected value. The package comment describes their tags.
type Suite[Doc, Case, Out any] struct {
	Path string
	FS   fs.FS // where Path is, such as an embed.FS; nil for the disk
	// ID, if set, names the suite in place of the ID in the file.
	ID string
	// Subject runs one case, which it gets with its expected value zeroed. An
	// error or a panic makes the case an error, which counts as a mismatch.
	Subject func(ctx context.Context, c Case) (Out, error)
	// Validate checks what tags cannot say, such as how two fields relate. It is
	// called for each case that has all its values, of the right types. A field
	// is a path of JSON keys within the case, such as "expected.items[0].name".
	Validate func(c Case, refuse func(field, problem string))
	// Compare holds options for go-cmp. An empty slice or map is always equal to
	// a nil one.
	Compare []gocmp.Option
	evalkit.Options
	// Provenance's File, FileName and CountMatches are set by [Run], and its
	// ExecutionMode defaults to "offline_replay".
	evalkit.Provenance
}

// Load reads and validates the file, and runs nothing. Its error lists every
// problem, one to a line.
func (s Suite[Doc, Case, Out]) Load() (Doc, error) {
	l, err := s.load()
	return l.doc, err
}

// Run loads a suite, runs every case as a subtest of t, writes the report and
// returns it. A mismatch fails t and does not stop the other cases. An invalid
// suite ends the test at once, with no case run and no report.
func Run[Doc, Case, Out any](t *testing.T, s Suite[Doc, Case, Out]) *report.Report {
	t.Helper()
	l, err := s.load()
	if err != nil {
		t.Fatal(redact.String(err.Error()))
	}
	name := filepath.Base(s.Path)
	s.File, s.FileName, s.CountMatches = l.raw, name, true
	s.ExecutionMode = cmp.Or(s.ExecutionMode, "offline_replay")
	return evalkit.Run(t, evalkit.Suite[Case, Out]{
		ID:         cmp.Or(s.ID, l.id, strings.TrimSuffix(name, filepath.Ext(name))),
		Cases:      l.cases,
		Subject:    s.Subject,
		Checks:     []evalkit.Check[Out]{evalkit.Equal[Out](gocmp.Options(s.Compare), cmpopts.EquateEmpty())},
		Options:    s.Options,
		Provenance: s.Provenance,
	})
}
