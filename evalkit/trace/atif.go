package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/agenteval/agenteval/evalkit/trace/internal/atif"
)

// WriteATIF writes the run as an ATIF v1.8 trajectory, with those of sub-agents
// embedded. Most streams do not show the prompt: unless t has it, a prompt that
// is not empty becomes the first step. Set Version and Model first, if you know
// them and the stream did not show them.
func (t *Trace) WriteATIF(w io.Writer, prompt string) error {
	root := t.trajectory()
	root.SessionID, root.Agent.ModelName = t.SessionID, t.Model
	x := atifWriter{trace: t, root: root, subagents: map[string]*atif.Trajectory{}, owners: map[string]*atif.Trajectory{}}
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
	root.Extra = atif.Extra{"ending": atif.Text(cmp.Or(t.Ending, "none"))}
	if t.Error != "" {
		root.Extra["error"] = atif.Text(t.Error)
	}
	if t.Malformed > 0 {
		root.Extra["malformed_lines"] = json.RawMessage(strconv.Itoa(t.Malformed))
	}
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	if err := enc.Encode(root); err != nil {
		return fmt.Errorf("writing the ATIF trajectory: %w", err)
	}
	return nil
}

func (t *Trace) trajectory() *atif.Trajectory {
	return &atif.Trajectory{
		SchemaVersion: atif.Version,
		Agent:         &atif.Agent{Name: cmp.Or(t.Agent, "unknown"), Version: cmp.Or(t.Version, "unknown")},
	}
}

func (t *Trace) finalMetrics(steps int) *atif.FinalMetrics {
	m := &atif.FinalMetrics{Steps: &steps}
	u := t.Usage
	if u == nil {
		return m
	}
	m.PromptTokens, m.CachedTokens = new(u.Input+u.CacheRead+u.CacheWrite), new(u.CacheRead)
	m.Extra = atif.Extra{"total_cache_write_tokens": json.RawMessage(strconv.Itoa(u.CacheWrite))}
	if t.UsagePartial {
		m.Extra["partial"] = json.RawMessage("true")
	} else {
		m.CompletionTokens, m.CostUSD = new(u.Output), t.CostUSD
	}
	return m
}

type atifWriter struct {
	trace *Trace
	root  *atif.Trajectory
	// Both maps are by call ID: the trajectory that the call started, and the one it is in.
	subagents, owners map[string]*atif.Trajectory
}

// under returns the trajectory for what ran under the call parent. A sub-agent's
// is embedded in its caller's, and linked from that call, on first use.
func (x *atifWriter) under(parent string) *atif.Trajectory {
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
			if step.Observation == nil {
				step.Observation = &atif.Observation{Results: []atif.Result{{SourceCallID: parent}}}
			}
			step.Observation.Results[0].Subagents = []atif.Ref{{TrajectoryID: parent}}
			break
		}
	}
	return sub
}

func (x *atifWriter) add(parent string, step atif.Step) {
	t := x.under(parent)
	step.ID = len(t.Steps) + 1
	t.Steps = append(t.Steps, step)
}

func (x *atifWriter) message(m Message) {
	step := atif.Step{Source: "agent", Message: atif.Text(m.Text)}
	switch m.Role {
	case roleUser:
		step.Source = "user"
	case roleNotice:
		step.Source = "system"
	case roleReasoning:
		step.Message, step.ReasoningContent = atif.Text(""), m.Text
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
	step := atif.Step{Source: "agent", Message: atif.Text(""), ToolCalls: []atif.ToolCall{{
		ID: id, Function: cmp.Or(c.fullName("__"), "unknown"), Arguments: c.Input,
		Extra: atif.Extra{"kind": atif.Text(c.Kind), "status": atif.Text(c.Status)},
	}}}
	if c.Finished {
		step.Observation = &atif.Observation{Results: []atif.Result{{SourceCallID: id, Content: atif.Text(c.Output)}}}
	}
	x.add(c.Parent, step)
}
