package evalkit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/redact"
)

// A Trial is the running trial, as subjects, checks and fixtures see it. Its
// methods are safe for concurrent use.
type Trial struct {
	Suite   string
	ID      string // the case's
	Case    int    // the case's index in the table
	Variant report.Variant
	Repeat  int // from 1

	execution *execution
	t         *testing.T

	mu        sync.Mutex
	scores    map[string]float64
	rationale map[string]string
	usage     *report.Usage
	evidence  []string
	files     []*evidenceFile
	cleanups  []func()
	fault     error
	limit     string
	lost      time.Duration
	pauses    pauses
	began     time.Time
	stopper   bool
	over      bool
}

type trialKey struct{}

// TrialFrom returns the trial that ctx belongs to, or nil.
func TrialFrom(ctx context.Context) *Trial {
	t, _ := ctx.Value(trialKey{}).(*Trial)
	return t
}

// Input returns the case's input: a string as it is, anything else as JSON.
func (t *Trial) Input() string {
	input := t.execution.plan.Cases[t.Case].Input
	var text string
	if json.Unmarshal(input, &text) == nil {
		return text
	}
	return string(input)
}

// Score records a named score, on which variants are compared. Higher is better.
func (t *Trial) Score(name string, value float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.scores == nil {
		t.scores = map[string]float64{}
	}
	t.scores[name] = value
}

// Explain records why the score of that name was given.
func (t *Trial) Explain(name, rationale string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rationale == nil {
		t.rationale = map[string]string{}
	}
	t.rationale[name] = rationale
}

// Logf writes to the subtest's log, with secrets redacted.
func (t *Trial) Logf(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.over {
		fmt.Fprintln(t.t.Output(), printable(fmt.Sprintf(format, args...)))
	}
}

// Cleanup has f called when the trial ends, before its result is recorded.
func (t *Trial) Cleanup(f func()) {
	t.mu.Lock()
	over := t.over
	if !over {
		t.cleanups = append(t.cleanups, f)
	}
	t.mu.Unlock()
	if over {
		f()
	}
}

// Fault makes the trial an error whatever it returns, for a fault of the
// infrastructure that the subject may hide or take the blame for.
func (t *Trial) Fault(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fault = cmp.Or(t.fault, err)
}

// Stop is Fault for a fault that every later trial would meet too, such as a
// rejected key. The run ends now, ready to be resumed.
func (t *Trial) Stop(err error) {
	t.mu.Lock()
	err = cmp.Or(err, context.Canceled)
	t.fault, t.stopper = err, true
	t.mu.Unlock()
	t.execution.run.stop(err)
}

func (t *Trial) stoppedRun() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.stopper
}

// ResetTimer leaves the time so far, such as a wait for a shared fixture, out
// of the trial's seconds. It does not extend Options.Timeout.
func (t *Trial) ResetTimer() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.began = time.Now()
}

// Warn adds a warning to the suite's report, once.
func (t *Trial) Warn(text string) { t.execution.warn(text) }

// Describe adds an entry to the report's environment, such as a tool's version.
func (t *Trial) Describe(key, value string) {
	t.execution.learn(facts{Environment: map[string]string{key: redact.String(value)}})
}

// UseModel records that the trial's model was "scripted", "recorded", "record"
// or "live", and describes the model under key, which should end in "model".
func (t *Trial) UseModel(mode, key, model string) {
	known := facts{ModelMode: mode}
	if model != "" {
		known.Environment = map[string]string{key: redact.String(model)}
	}
	t.execution.learn(known)
}

// release runs the cleanups, last first, and closes the evidence left open.
func (t *Trial) release() {
	for {
		t.mu.Lock()
		cleanups, files := t.cleanups, t.files
		t.cleanups, t.over = nil, len(cleanups) == 0
		t.mu.Unlock()
		if len(cleanups) == 0 {
			for _, file := range files {
				file.Close()
			}
			return
		}
		for _, cleanup := range slices.Backward(cleanups) {
			t.Fault(contain("a cleanup", func() error { cleanup(); return nil }))
		}
	}
}

// end completes row from what the trial returned and what it recorded.
func (t *Trial) end(row *report.Trial, result report.Result, err error) {
	ended := time.Now()
	t.release()
	if t.execution.refusedStray.Load() {
		t.Fault(t.execution.settings.errBudget())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	ended = ended.Add(-t.pauses.sum())
	if !t.began.IsZero() {
		row.Seconds = float64(max(ended.Sub(t.began), 0).Microseconds()) / 1e6
	}
	result.Outcome = cmp.Or(result.Outcome, report.Pass)
	if err != nil {
		result.Outcome, result.Reason = OutcomeOf(err), err.Error()
	}
	if len(t.scores) > 0 {
		scores := maps.Clone(t.scores)
		maps.Copy(scores, result.Scores)
		result.Scores = scores
	}
	if len(t.rationale) > 0 {
		detail, rationale := *cmp.Or(result.Detail, &report.Detail{}), maps.Clone(t.rationale)
		maps.Copy(rationale, detail.Rationale)
		detail.Rationale = rationale
		result.Detail = &detail
	}
	t.applyLimit(&result, err, ended.Sub(t.began))
	if fault := cmp.Or(t.fault, checkResult(&result)); fault != nil {
		result.Outcome, result.Reason = report.Error, fault.Error()
	}
	row.Result, row.Evidence = result, slices.Clone(t.evidence)
	if u := t.usage; u != nil && (u.Tokens() > 0 || u.Cost.Known) {
		if row.Usage = new(*u); t.execution.strayed.Load() {
			row.Usage.Cost = report.Measure{}
		}
	}
}

// checkResult removes what no report could hold, and says what that was.
func checkResult(result *report.Result) (problem error) {
	if gravity[result.Outcome] == 0 {
		problem = fmt.Errorf("%q is not an outcome", result.Outcome)
	}
	if len(result.Actual) == 0 {
		result.Actual = nil
	} else if !json.Valid(result.Actual) {
		result.Actual, problem = nil, fmt.Errorf("the actual value is not JSON: %s", quote(string(result.Actual)))
	}
	for name, score := range result.Scores {
		if math.IsNaN(score) || math.IsInf(score, 0) {
			delete(result.Scores, name)
			problem = fmt.Errorf("the score %q is %v; a score must be a finite number", name, score)
		}
	}
	return problem
}
