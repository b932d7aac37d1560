package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
)

// These types are the part of the Agent Trajectory Interchange Format that we write.
type (
	trajectory struct {
		SchemaVersion string `json:"schema_version"`
		SessionID     string `json:"session_id,omitempty"`
		TrajectoryID  string `json:"trajectory_id,omitempty"`
		Agent         struct {
			Name      string `json:"name"`
			Version   string `json:"version"`
			ModelName string `json:"model_name,omitempty"`
		} `json:"agent"`
		Steps        []atifStep    `json:"steps"`
		FinalMetrics *atifMetrics  `json:"final_metrics,omitempty"`
		Subagents    []*trajectory `json:"subagent_trajectories,omitempty"`
		Extra        struct {
			Ending    string `json:"ending"`
			Error     string `json:"error,omitempty"`
			Malformed int    `json:"malformed_lines,omitempty"`
		} `json:"extra,omitzero"`
	}
	atifStep struct {
		ID          int        `json:"step_id"`
		Source      string     `json:"source"`
		Message     string     `json:"message"`
		Reasoning   string     `json:"reasoning_content,omitempty"`
		ToolCalls   []atifCall `json:"tool_calls,omitempty"`
		Observation struct {
			Results [1]atifResult `json:"results"`
		} `json:"observation,omitzero"`
	}
	atifCall struct {
		ID        string            `json:"tool_call_id"`
		Function  string            `json:"function_name"`
		Arguments json.RawMessage   `json:"arguments"`
		Extra     map[string]string `json:"extra"`
	}
	atifResult struct {
		CallID    string              `json:"source_call_id"`
		Content   *string             `json:"content,omitempty"`
		Subagents []map[string]string `json:"subagent_trajectory_ref,omitempty"`
	}
	atifMetrics struct {
		PromptTokens     *int     `json:"total_prompt_tokens,omitempty"` // cached ones included
		CachedTokens     *int     `json:"total_cached_tokens,omitempty"`
		CompletionTokens *int     `json:"total_completion_tokens,omitempty"`
		CostUSD          *float64 `json:"total_cost_usd,omitempty"`
		Steps            int      `json:"total_steps"`
		Extra            struct {
			Partial    bool `json:"partial,omitempty"`
			CacheWrite *int `json:"total_cache_write_tokens"`
		} `json:"extra,omitzero"`
	}
)

// WriteATIF writes the run as an ATIF v1.8 trajectory, with those of sub-agents
// embedded. Most streams do not show the prompt: unless t has it, a prompt that
// is not empty becomes the first step. Set Version and Model first, if you know
// them and the stream did not show them.
func (t *Trace) WriteATIF(w io.Writer, prompt string) error {
	root := t.trajectory()
	root.SessionID, root.Agent.ModelName = t.SessionID, t.Model
	x := atifWriter{trace: t, root: root, subagents: map[string]*trajectory{}, owners: map[string]*trajectory{}}
	if prompt != "" && (len(t.Messages) == 0 || t.Messages[0].Role != roleUser || t.Messages[0].Parent != "") {
		x.message(Message{Role: roleUser, Text: prompt})
	}
	t.walk(x.message, x.call)
	if t.Answer != "" && !t.endsWithAnswer() {
		x.message(Message{Role: roleAssistant, Text: t.Answer})
	}
	if len(root.Steps) == 0 { // the format demands a step
		x.message(Message{Role: roleNotice, Text: t.Error})
	}
	root.FinalMetrics = t.finalMetrics(len(root.Steps))
	root.Extra.Ending, root.Extra.Error, root.Extra.Malformed = cmp.Or(t.Ending, "none"), t.Error, t.Malformed
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	if err := enc.Encode(root); err != nil {
		return fmt.Errorf("writing the ATIF trajectory: %w", err)
	}
	return nil
}

func (t *Trace) trajectory() *trajectory {
	out := &trajectory{SchemaVersion: "ATIF-v1.8"}
	out.Agent.Name, out.Agent.Version = cmp.Or(t.Agent, "unknown"), cmp.Or(t.Version, "unknown")
	return out
}

func (t *Trace) finalMetrics(steps int) *atifMetrics {
	m := &atifMetrics{Steps: steps}
	u := t.Usage
	if u == nil {
		return m
	}
	m.PromptTokens, m.CachedTokens = new(u.Input+u.CacheRead+u.CacheWrite), new(u.CacheRead)
	m.Extra.CacheWrite, m.Extra.Partial = new(u.CacheWrite), t.UsagePartial
	if !t.UsagePartial {
		m.CompletionTokens, m.CostUSD = new(u.Output), t.CostUSD
	}
	return m
}

type atifWriter struct {
	trace *Trace
	root  *trajectory
	// Both maps are by call ID: the trajectory that the call started, and the one it is in.
	subagents, owners map[string]*trajectory
}

// under returns the trajectory for what ran under the call parent. A sub-agent's
// is embedded in its caller's, and linked from that call, on first use.
func (x *atifWriter) under(parent string) *trajectory {
	if parent == "" {
		return x.root
	}
	if sub := x.subagents[parent]; sub != nil {
		return sub
	}
	sub, owner := x.trace.trajectory(), cmp.Or(x.owners[parent], x.root)
	sub.TrajectoryID = parent
	x.subagents[parent] = sub
	owner.Subagents = append(owner.Subagents, sub)
	for i := len(owner.Steps) - 1; i >= 0; i-- {
		if step := &owner.Steps[i]; len(step.ToolCalls) > 0 && step.ToolCalls[0].ID == parent {
			result := &step.Observation.Results[0]
			result.CallID, result.Subagents = parent, []map[string]string{{"trajectory_id": parent}}
			break
		}
	}
	return sub
}

func (x *atifWriter) add(parent string, step atifStep) {
	t := x.under(parent)
	step.ID = len(t.Steps) + 1
	t.Steps = append(t.Steps, step)
}

func (x *atifWriter) message(m Message) {
	step := atifStep{Source: "agent", Message: m.Text}
	switch m.Role {
	case roleUser:
		step.Source = "user"
	case roleNotice:
		step.Source = "system"
	case roleReasoning:
		step.Message, step.Reasoning = "", m.Text
	}
	x.add(m.Parent, step)
}

func (x *atifWriter) call(i int, c Call) {
	id := c.ID
	for id == "" || x.owners[id] != nil { // Codex uses an ID again after a resume
		id += "#" + strconv.Itoa(i+1)
	}
	x.owners[id] = x.under(c.Parent)
	if len(c.Input) == 0 {
		c.Input = json.RawMessage("{}")
	}
	step := atifStep{Source: "agent", ToolCalls: []atifCall{{
		ID: id, Function: cmp.Or(c.fullName("__"), "unknown"), Arguments: c.Input,
		Extra: map[string]string{"kind": c.Kind, "status": c.Status},
	}}}
	if c.Finished {
		step.Observation.Results[0] = atifResult{CallID: id, Content: &c.Output}
	}
	x.add(c.Parent, step)
}
