package report

import "encoding/json"

// SchemaVersion is the format of the reports that this package writes.
const SchemaVersion = 1

// Status says how much of a suite a report covers.
type Status string

const (
	Complete    Status = "complete"
	Partial     Status = "partial"     // filtered, one shard, or out of budget
	Interrupted Status = "interrupted" // a signal, go test's timeout or a fatal fault
)

// A Report is the record of one suite in one run: the content of report.json.
type Report struct {
	SchemaVersion int    `json:"schemaVersion"`
	SuiteID       string `json:"suiteId"`
	SuiteSHA256   string `json:"suiteSha256"`
	Status        Status `json:"status"`
	StatusReason  string `json:"statusReason,omitempty"`

	ExecutionMode    string   `json:"executionMode"`
	Sandbox          string   `json:"sandbox"` // "none", "process" or "docker"
	MockedBoundaries []string `json:"mockedBoundaries"`
	// ModelMode is "scripted", "recorded", "record" or "live", and empty when
	// no trial used the gateway.
	ModelMode string `json:"modelMode,omitempty"`
	// Environment names what the suite ran on: CLI, model, image and database versions.
	Environment map[string]string `json:"environment,omitempty"`

	RevisionLabel      string            `json:"revisionLabel"`
	RevisionSource     string            `json:"revisionSource"` // "git", "caller_supplied_label" or "unrecorded"
	Dirty              *bool             `json:"dirty"`          // nil when unknown
	BinarySHA256       string            `json:"binarySha256"`
	ExecutedCodeSHA256 map[string]string `json:"executedCodeSha256"`
	ResultsSHA256      string            `json:"resultsSha256"`
	StartedAt          string            `json:"startedAt"` // RFC 3339
	Seconds            float64           `json:"seconds"`

	// OnlineModelCalls and OnlineCost include the runs that this one resumes,
	// and so the trials that were run again.
	OnlineModelCalls     int     `json:"onlineModelCalls"`
	OnlineCost           Measure `json:"onlineCost"` // US dollars
	AgentTaskSuccessRate Measure `json:"agentTaskSuccessRate"`

	Counts Counts `json:"counts"`
	// MatchedCases and MismatchedCases are set by replay suites only.
	MatchedCases    *int `json:"matchedCases,omitempty"`
	MismatchedCases *int `json:"mismatchedCases,omitempty"`

	Variants    []Summary    `json:"variants"`
	Comparisons []Comparison `json:"comparisons,omitempty"`
	Baseline    *Change      `json:"baseline,omitempty"` // against EVALKIT_BASELINE
	Stopping    *Stopping    `json:"stopping,omitempty"` // with StopEarly
	Reused      []Reuse      `json:"reused,omitempty"`   // the oldest first
	Regrade     *Regrade     `json:"regrade,omitempty"`  // with EVALKIT_REGRADE
	Gates       []Gate       `json:"gates,omitempty"`
	Warnings    []string     `json:"warnings,omitempty"`

	// Rechecks are the extra trials that gates asked for. Their repeats are numbered
	// on from the table's, and they enter no rate, total, comparison or hash.
	Rechecks []Trial `json:"rechecks,omitempty"`

	Cases []Trial `json:"cases"` // in table order
}

// Counts tallies trials by outcome.
type Counts struct {
	Pass    int `json:"pass"`
	Fail    int `json:"fail"`
	Invalid int `json:"invalid"`
	Error   int `json:"error"`
}

// A Gate is the verdict of one of the suite's gates.
type Gate struct {
	Name    string `json:"name"`
	Verdict string `json:"verdict"` // "passed", "failed" or "not_judged"
	Reason  string `json:"reason,omitempty"`
}

// A Measure is a number that may be unknown. Its zero value is unknown, and is
// written as "not_measured".
type Measure struct {
	Value float64
	Known bool
}

// Measured returns a known value.
func Measured(v float64) Measure { return Measure{Value: v, Known: true} }

const notMeasured = `"not_measured"`

// MarshalJSON writes a number or "not_measured".
func (m Measure) MarshalJSON() ([]byte, error) {
	if !m.Known {
		return []byte(notMeasured), nil
	}
	return json.Marshal(m.Value)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (m *Measure) UnmarshalJSON(data []byte) error {
	*m = Measure{}
	if s := string(data); s == notMeasured || s == "null" {
		return nil
	}
	m.Known = true
	return json.Unmarshal(data, &m.Value)
}
