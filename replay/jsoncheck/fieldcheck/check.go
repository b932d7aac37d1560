package fieldcheck

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agenteval/agenteval/replay/artifact/filestore"
	"github.com/agenteval/agenteval/replay/internal/strictjson"
)

const (
	recipeID       = "json-required-fields"
	recipeRevision = 1
	maxFields      = 16
	maxFieldLength = 128
)

var fileLimits = strictjson.Limits{Depth: 32, KeyLength: 1024}

// A Status is the outcome of a check. The first that applies wins.
type Status string

const (
	Unavailable Status = Status(filestore.Unavailable)
	Unknown     Status = Status(filestore.Unknown)
	Stale       Status = Status(filestore.Stale)
	// InvalidJSON: not exactly one object, a repeated key at any depth, more
	// than 32 levels, or a key of more than 1,024 characters.
	InvalidJSON Status = "INVALID_JSON"
	// MissingFields: a required field is absent or null.
	MissingFields Status = "MISSING_FIELDS"
	Match         Status = "MATCH"
)

// A Reader gives the verified bytes of a file. [*filestore.Store] is one.
type Reader interface {
	Read(v filestore.Version, budget int) ([]byte, filestore.ReadStatus)
}

// A Request asks for one check.
type Request struct {
	File   filestore.Version
	Budget int // in bytes; with none, the status is Unknown
	// RequiredFields are literal top-level keys, never paths.
	RequiredFields []string
}

// A Result describes the bytes that were on disk at CheckedAt, and no others.
type Result struct {
	Status        Status               `json:"status"`
	MissingFields []string             `json:"missingFields"` // in the request's order
	ReadStatus    filestore.ReadStatus `json:"readStatus"`
	// RecipeInvoked says whether the file was read and its content examined.
	RecipeInvoked      bool      `json:"recipeInvoked"`
	RecipeID           string    `json:"recipeId"`
	RecipeRevision     int       `json:"recipeRevision"`
	AcceptanceEligible bool      `json:"acceptanceEligible"` // always false
	CheckedAt          time.Time `json:"checkedAt"`
}

// ValidateFields returns all that is wrong with a list of required fields. It
// must have 1 to 16 different names, none blank, longer than 128 UTF-16 units
// or with a control character.
func ValidateFields(fields []string) error {
	if len(fields) < 1 || len(fields) > maxFields {
		return fmt.Errorf("has %d names, want 1 to %d", len(fields), maxFields)
	}
	var errs []error
	for i, name := range fields {
		switch {
		case strings.TrimSpace(name) == "":
			errs = append(errs, fmt.Errorf("name %d is blank", i+1))
		case strictjson.Length(name) > maxFieldLength:
			errs = append(errs, fmt.Errorf("name %d is longer than %d characters", i+1, maxFieldLength))
		case strings.ContainsFunc(name, unicode.IsControl):
			errs = append(errs, fmt.Errorf("name %d has a control character", i+1))
		case slices.Contains(fields[:i], name):
			errs = append(errs, fmt.Errorf("name %d is a duplicate", i+1))
		}
	}
	return errors.Join(errs...)
}

// Check reads a file and looks for the required fields. It writes nothing.
// The only error is that of [ValidateFields].
func Check(files Reader, req Request) (Result, error) {
	if err := ValidateFields(req.RequiredFields); err != nil {
		return Result{}, fmt.Errorf("requiredFields: %w", err)
	}
	data, read := files.Read(req.File, req.Budget)
	r := Result{
		Status: Status(read), MissingFields: []string{}, ReadStatus: read,
		RecipeID: recipeID, RecipeRevision: recipeRevision, CheckedAt: time.Now().UTC(),
	}
	if read != filestore.Verified {
		return r, nil
	}
	r.RecipeInvoked = true
	root, problems := strictjson.Parse(data, fileLimits)
	if len(problems) > 0 || root.Kind != strictjson.Object {
		r.Status = InvalidJSON
		return r, nil
	}
	r.Status = Match
	for _, name := range req.RequiredFields {
		if root.Get(name).Kind == strictjson.Null {
			r.Status, r.MissingFields = MissingFields, append(r.MissingFields, name)
		}
	}
	return r, nil
}
