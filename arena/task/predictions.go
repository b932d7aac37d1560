package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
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
	var all problems
	all.eachRecord(path, path, "prediction for", func(r *record, _ string) error {
		p := Prediction{InstanceID: r.id, Model: r.word("model_name_or_path"), Patch: r.text("model_patch")}
		if _, ok := r.fields["model_patch"]; !ok {
			r.fault("no model_patch; write null for a task that was not attempted")
		}
		if len(r.faults) == 0 {
			predictions = append(predictions, p)
		}
		return r.oneLine()
	})
	if len(predictions) == 0 && all.err() == nil {
		return nil, fmt.Errorf("%s holds no predictions", path)
	}
	return predictions, all.err()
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
