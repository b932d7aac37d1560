package jsoncheck

import (
	"context"
	"embed"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/internal/redact"
	"github.com/agenteval/agenteval/replay"
	"github.com/agenteval/agenteval/replay/artifact/filestore"
	v1 "github.com/agenteval/agenteval/replay/internal/v1"
	"github.com/agenteval/agenteval/replay/jsoncheck/fieldcheck"
)

//go:embed testdata/suite.json
var bundle embed.FS

// A Checker is the code under test: a store that keeps a file's bytes at
// <dir>/<id>, and the check that reads them.
type Checker interface {
	Put(f filestore.File) (id string)
	Check(req fieldcheck.Request) (fieldcheck.Result, error)
}

// Config chooses the cases and the code. Its zero value is the bundled suite
// against [fieldcheck.Check] on a [filestore.Store].
type Config struct {
	Path string // a suite file in this mode's format
	// Open makes the checker for one case, in an empty folder.
	Open func(dir string) Checker
}

// File is the suite format: schemaVersion 1, a suiteId and 1 to 100 tasks.
type File = v1.File[Task]

// A Task is one case.
type Task struct {
	ID             string   `json:"id" replay:"id"`
	Task           string   `json:"task" replay:"task,nonblank"`
	Source         string   `json:"source" replay:"source,nonblank"`
	Operation      string   `json:"operation" replay:"oneof=CHECK|REWRITE_DISK|TOO_SMALL_BUDGET|FOREIGN_OWNER"`
	Content        string   `json:"content" replay:"max=16384"`
	RequiredFields []string `json:"requiredFields"` // see [fieldcheck.ValidateFields]
	Expected       Outcome  `json:"expected" replay:"expected"`
}

// An Outcome is what a case expects, and what it finds.
type Outcome struct {
	Status             fieldcheck.Status `json:"status" replay:"oneof=UNAVAILABLE|UNKNOWN|STALE|INVALID_JSON|MISSING_FIELDS|MATCH"`
	MissingFields      []string          `json:"missingFields"`
	RecipeInvoked      bool              `json:"recipeInvoked"`
	AcceptanceEligible bool              `json:"acceptanceEligible"`
}

// Suite returns a suite for [replay.Run]. With a checker of your own, name its
// package in the suite's Packages, so that the report hashes it.
func Suite(c Config) replay.Suite[File, Task, Outcome] {
	s := replay.Suite[File, Task, Outcome]{Validate: validate}
	s.FS, s.Path = v1.Source(c.Path, bundle)
	s.ExecutionMode = "offline_platform_fixture_jsoncheck"
	if c.Open == nil {
		c.Open = func(dir string) Checker { return checker{filestore.Open(dir)} }
		s.Packages = []string{reflect.TypeFor[fieldcheck.Result]().PkgPath(), reflect.TypeFor[filestore.Store]().PkgPath()}
	}
	s.Subject = c.run
	return s
}

type checker struct{ store *filestore.Store }

func (c checker) Put(f filestore.File) string { return c.store.Put(f, nil) }

func (c checker) Check(req fieldcheck.Request) (fieldcheck.Result, error) {
	return fieldcheck.Check(c.store, req)
}

func validate(t Task, refuse func(field, problem string)) {
	if err := fieldcheck.ValidateFields(t.RequiredFields); err != nil {
		for problem := range strings.SplitSeq(err.Error(), "\n") {
			refuse("requiredFields", problem)
		}
	}
	required := map[string]bool{}
	for _, name := range t.RequiredFields {
		required[name] = true
	}
	for i, name := range t.Expected.MissingFields {
		if !required[name] {
			refuse(fmt.Sprintf("expected.missingFields[%d]", i), fmt.Sprintf("%.128q is not among the requiredFields", redact.String(name)))
		}
	}
}

func (c Config) run(ctx context.Context, t Task) (Outcome, error) {
	return v1.InTempDir(func(dir string) (Outcome, error) {
		owner := filestore.Owner{Workspace: "workspace", User: "user", Conversation: "conversation"}
		subject := c.Open(dir)
		id := subject.Put(filestore.File{Data: []byte(t.Content), Name: "artifact.json", MIMEType: "application/json", Owner: owner})
		req := fieldcheck.Request{
			File:           filestore.Version{ID: id, SHA256: filestore.Digest([]byte(t.Content)), Owner: owner},
			Budget:         filestore.MaxBudget,
			RequiredFields: slices.Clone(t.RequiredFields),
		}
		switch t.Operation {
		case "REWRITE_DISK":
			if err := v1.Overwrite(dir, id, "{}"); err != nil {
				return Outcome{}, err
			}
		case "TOO_SMALL_BUDGET":
			req.Budget = 1
		case "FOREIGN_OWNER":
			req.File.Owner.Workspace = "another workspace"
		}
		r, err := subject.Check(req)
		if err != nil {
			return Outcome{}, err
		}
		return Outcome{
			Status: r.Status, MissingFields: append([]string{}, r.MissingFields...),
			RecipeInvoked: r.RecipeInvoked, AcceptanceEligible: r.AcceptanceEligible,
		}, v1.SaveEvidence(ctx, "check.json", r)
	})
}
