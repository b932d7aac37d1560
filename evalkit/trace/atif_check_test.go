package trace_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/agenteval/agenteval/internal/textfile"
)

var versions = []string{
	"ATIF-v1.0", "ATIF-v1.1", "ATIF-v1.2", "ATIF-v1.3", "ATIF-v1.4", "ATIF-v1.5", "ATIF-v1.6", "ATIF-v1.7", Version,
}

// loadATIF decodes a document and checks it. The error lists every broken rule, each
// with its place. A key that the format does not define is an error.
func loadATIF(data []byte) (*Trajectory, error) {
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var t Trajectory
	if err := decodeStrict(data, &t); err != nil {
		return nil, fmt.Errorf("not an ATIF document: %w", err)
	}
	var c checker
	c.trajectory("", &t)
	if err := errors.Join(c.errs...); err != nil {
		return nil, err
	}
	return &t, nil
}

func decodeStrict[T any](data []byte, v *T) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(v); err != nil {
		return err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the JSON value")
	}
	return nil
}

type checker struct{ errs []error }

func (c *checker) require(ok bool, at, rule string) {
	if !ok {
		c.errs = append(c.errs, fmt.Errorf("%s %s", at, rule))
	}
}

// A scope is what a step's checks need to know of its trajectory.
type scope struct {
	minor    int             // the N of v1.N
	embedded map[string]bool // the IDs of its sub-agents
}

func (c *checker) trajectory(at string, t *Trajectory) {
	s := scope{minor: slices.Index(versions, t.SchemaVersion), embedded: map[string]bool{}}
	c.require(s.minor >= 0, at+"schema_version", fmt.Sprintf("is %q, not one of %s to %s", t.SchemaVersion, versions[0], Version))
	if s.minor < 0 {
		s.minor = len(versions) - 1
	}
	c.require(s.minor > 6 || t.SessionID != "", at+"session_id", "is required up to v1.6")
	c.require(t.Agent != nil, at+"agent", "is required")
	if t.Agent != nil {
		c.require(t.Agent.Name != "", at+"agent.name", "is required")
		c.require(t.Agent.Version != "", at+"agent.version", "is required")
	}
	for i, sub := range t.Subagents {
		at := fmt.Sprintf("%ssubagent_trajectories[%d]", at, i)
		c.require(sub != nil, at, "must be an object")
		if sub != nil {
			c.require(sub.TrajectoryID != "" && !s.embedded[sub.TrajectoryID], at+".trajectory_id", "is required and must be unique")
			s.embedded[sub.TrajectoryID] = true
			c.trajectory(at+".", sub)
		}
	}
	c.require(len(t.Steps) > 0, at+"steps", "must hold a step")
	for i, step := range t.Steps {
		at := fmt.Sprintf("%ssteps[%d]", at, i)
		c.require(step.ID == i+1, at+".step_id", fmt.Sprintf("is %d, not %d", step.ID, i+1))
		c.step(at, step, s)
	}
}

func (c *checker) step(at string, step Step, s scope) {
	c.require(slices.Contains([]string{"system", "user", "agent"}, step.Source), at+".source", "must be system, user or agent")
	c.content(at+".message", step.Message, s)
	c.require(step.Timestamp == "" || isTimestamp(step.Timestamp), at+".timestamp", "must be in ISO 8601")
	c.require(step.LLMCallCount >= 0, at+".llm_call_count", "must not be negative")
	agentOnly := step.ModelName != "" || present(step.ReasoningEffort) || step.ReasoningContent != "" ||
		step.ToolCalls != nil || step.Metrics != nil
	c.require(step.Source == "agent" || !agentOnly, at, "has a model, reasoning, tool calls or metrics, which only agent steps may")

	calls := map[string]bool{}
	for i, call := range step.ToolCalls {
		at := fmt.Sprintf("%s.tool_calls[%d]", at, i)
		c.require(call.ID != "" && !calls[call.ID], at+".tool_call_id", "is required and must be unique")
		c.require(call.Function != "", at+".function_name", "is required")
		c.require(bytes.HasPrefix(call.Arguments, []byte("{")), at+".arguments", "must be an object")
		calls[call.ID] = true
	}
	if step.Observation == nil {
		return
	}
	c.require(step.Observation.Results != nil, at+".observation.results", "is required")
	for i, r := range step.Observation.Results {
		at := fmt.Sprintf("%s.observation.results[%d]", at, i)
		c.require(r.SourceCallID == "" || calls[r.SourceCallID], at+".source_call_id", "names no call of this step")
		if present(r.Content) {
			c.content(at+".content", r.Content, s)
		}
		for j, ref := range r.Subagents {
			c.require(ref.TrajectoryPath != "" || s.embedded[ref.TrajectoryID], fmt.Sprintf("%s.subagent_trajectory_ref[%d]", at, j),
				"needs a trajectory_path, or the trajectory_id of an embedded sub-agent")
		}
	}
}

type part struct {
	Type   string  `json:"type"`
	Text   *string `json:"text"`
	Source *struct {
		MediaType   string  `json:"media_type"`
		Path        string  `json:"path"`
		DurationSec float64 `json:"duration_sec"`
	} `json:"source"`
}

func (c *checker) content(at string, raw json.RawMessage, s scope) {
	if bytes.HasPrefix(raw, []byte(`"`)) {
		return
	}
	var parts []part
	c.require(present(raw) && decodeStrict(raw, &parts) == nil, at, "must be a string or a list of content parts")
	for i, p := range parts {
		at := fmt.Sprintf("%s[%d]", at, i)
		switch p.Type {
		case "text":
			c.require(p.Text != nil && p.Source == nil, at, "needs text and no source")
		case "image", "audio":
			c.require(p.Text == nil && p.Source != nil && p.Source.MediaType != "" && p.Source.Path != "", at,
				"needs a source with media_type and path, and no text")
			c.require(p.Type != "audio" || s.minor >= 8, at, "is audio, which needs v1.8")
		default:
			c.require(false, at+".type", "must be text, image or audio")
		}
	}
}

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

func isTimestamp(s string) bool {
	return slices.ContainsFunc([]string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", time.DateOnly}, func(layout string) bool {
		_, err := time.Parse(layout, s)
		return err == nil
	})
}
