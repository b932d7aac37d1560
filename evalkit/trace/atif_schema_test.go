package trace_test

import "encoding/json"

// These types hold all of ATIF v1.0 to v1.8, apart from those that the writer uses.

// Version is the latest version of the format, and the one that we write.
const Version = "ATIF-v1.8"

// Extra holds custom data, which may go nowhere else.
type Extra map[string]json.RawMessage

// A Trajectory is one document, or one sub-agent's part of it.
type Trajectory struct {
	SchemaVersion string        `json:"schema_version"`
	SessionID     string        `json:"session_id,omitempty"`
	TrajectoryID  string        `json:"trajectory_id,omitempty"`
	Agent         *Agent        `json:"agent"`
	Steps         []Step        `json:"steps"`
	Notes         string        `json:"notes,omitempty"`
	FinalMetrics  *FinalMetrics `json:"final_metrics,omitempty"`
	ContinuedRef  string        `json:"continued_trajectory_ref,omitempty"`
	Subagents     []*Trajectory `json:"subagent_trajectories,omitempty"`
	Extra         Extra         `json:"extra,omitempty"`
}

// An Agent names the program that ran.
type Agent struct {
	Name            string            `json:"name"`
	Version         string            `json:"version"`
	ModelName       string            `json:"model_name,omitempty"`
	ToolDefinitions []json.RawMessage `json:"tool_definitions,omitempty"`
	Extra           Extra             `json:"extra,omitempty"`
}

// A Step is one message, with the calls that follow from it.
type Step struct {
	ID               int             `json:"step_id"`
	Timestamp        string          `json:"timestamp,omitempty"`
	Source           string          `json:"source"`
	ModelName        string          `json:"model_name,omitempty"`
	ReasoningEffort  json.RawMessage `json:"reasoning_effort,omitempty"`
	Message          json.RawMessage `json:"message"` // a string or content parts
	ReasoningContent string          `json:"reasoning_content,omitempty"`
	ToolCalls        []ToolCall      `json:"tool_calls,omitempty"`
	Observation      *Observation    `json:"observation,omitempty"`
	Metrics          *Metrics        `json:"metrics,omitempty"`
	LLMCallCount     int             `json:"llm_call_count,omitempty"`
	IsCopiedContext  bool            `json:"is_copied_context,omitempty"`
	Extra            Extra           `json:"extra,omitempty"`
}

// A ToolCall is one use of a tool.
type ToolCall struct {
	ID        string          `json:"tool_call_id"`
	Function  string          `json:"function_name"`
	Arguments json.RawMessage `json:"arguments"`
	Extra     Extra           `json:"extra,omitempty"`
}

// An Observation holds the results of a step's calls.
type Observation struct {
	Results []Result `json:"results"`
}

// A Result is what one call gave.
type Result struct {
	SourceCallID string          `json:"source_call_id,omitempty"`
	Content      json.RawMessage `json:"content,omitempty"` // a string or content parts
	Subagents    []Ref           `json:"subagent_trajectory_ref,omitempty"`
	Extra        Extra           `json:"extra,omitempty"`
}

// A Ref points to a sub-agent's trajectory, embedded or in a file.
type Ref struct {
	TrajectoryID   string `json:"trajectory_id,omitempty"`
	TrajectoryPath string `json:"trajectory_path,omitempty"`
	SessionID      string `json:"session_id,omitempty"`
	Extra          Extra  `json:"extra,omitempty"`
}

// Metrics is the usage of one step. Prompt tokens include cached ones.
type Metrics struct {
	PromptTokens       *int      `json:"prompt_tokens,omitempty"`
	CachedTokens       *int      `json:"cached_tokens,omitempty"`
	CompletionTokens   *int      `json:"completion_tokens,omitempty"`
	CostUSD            *float64  `json:"cost_usd,omitempty"`
	PromptTokenIDs     []int     `json:"prompt_token_ids,omitempty"`
	CompletionTokenIDs []int     `json:"completion_token_ids,omitempty"`
	Logprobs           []float64 `json:"logprobs,omitempty"`
	Extra              Extra     `json:"extra,omitempty"`
}

// FinalMetrics is the usage of a whole trajectory.
type FinalMetrics struct {
	PromptTokens     *int     `json:"total_prompt_tokens,omitempty"`
	CachedTokens     *int     `json:"total_cached_tokens,omitempty"`
	CompletionTokens *int     `json:"total_completion_tokens,omitempty"`
	CostUSD          *float64 `json:"total_cost_usd,omitempty"`
	Steps            *int     `json:"total_steps,omitempty"`
	Extra            Extra    `json:"extra,omitempty"`
}
