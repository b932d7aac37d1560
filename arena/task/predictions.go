package task

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/records"
)

// A Prediction is the patch that a model made for a task, in SWE-bench's format.
type Prediction struct {
	InstanceID string `json:"instance_id"`
	Model      string `json:"model_name_or_path"`
	Patch      string `json:"model_patch"` // empty if it changed nothing
}

// LoadPredictions reads JSON Lines, a JSON array, or an object keyed by instance
// ID. Patches are left as they are. Like [Load], it returns the good records
// with an error that names the bad ones.
func LoadPredictions(path string) ([]Prediction, error) {
	var predictions []Prediction
	var errs bounded.Errors
	err := eachRecord(path, &errs, func(rec records.Record) {
		p, err := Prediction{InstanceID: salvageID(rec)}, rec.Err
		if err == nil {
			p, err = parsePrediction(rec.Data)
		}
		switch {
		case err == nil:
			predictions = append(predictions, p)
		case p.InstanceID == "":
			errs.Add(fmt.Errorf("%s, %s: %w", path, rec.Where, err))
		default:
			errs.Add(fmt.Errorf("%s, %s: prediction for %s: %w", path, rec.Where, p.InstanceID, err))
		}
	})
	if err != nil {
		return predictions, errors.Join(errs.Err(), fmt.Errorf("loading predictions: %w", err))
	}
	if len(predictions)+errs.Len() == 0 {
		return nil, fmt.Errorf("%s holds no predictions", path)
	}
	return predictions, errs.Err()
}

func parsePrediction(data []byte) (Prediction, error) {
	r, err := parseRecord(data)
	if err != nil {
		return Prediction{}, err
	}
	p := Prediction{InstanceID: r.word("instance_id"), Model: r.word("model_name_or_path"), Patch: r.text("model_patch")}
	if p.InstanceID == "" {
		return p, cmp.Or(oneLine(r.errs), errors.New("no instance_id"))
	}
	if _, ok := r.fields["model_patch"]; !ok {
		return p, errors.New("no model_patch; write null for a task that was not attempted")
	}
	return p, oneLine(r.errs)
}

// WritePredictions writes JSON Lines, which SWE-bench's harness and
// [LoadPredictions] read. JSON cannot hold a patch that is not UTF-8: it is
// written with replacement characters, and named in the error.
func WritePredictions(w io.Writer, predictions []Prediction) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	var errs []error
	for _, p := range predictions {
		if err := enc.Encode(p); err != nil {
			return err
		}
		if !utf8.ValidString(p.Patch) {
			errs = append(errs, fmt.Errorf("the patch for %s is not UTF-8, so it may not apply as it was written", p.InstanceID))
		}
	}
	return errors.Join(errs...)
}
