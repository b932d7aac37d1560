package trace

import (
	"encoding/json"

	"github.com/agenteval/agenteval/evalkit/report"
)

// The values of Trace.Agent, which but for Gateway name parsers too.
const (
	Claude  = "claude"
	Codex   = "codex"
	Gemini  = "gemini"
	Qwen    = "qwen"
	Gateway = "gateway" // the trace was made from the model's traffic
)

// None names no parser: what the agent prints is never taken for events.
const None = "none"

// The values of Trace.Ending.
const (
	NoEnding      = ""               // no final event: the CLI was killed, or the stream cut
	Completed     = "completed"      // success, even if some calls failed
	LimitReached  = "limit"          // out of turns or budget
	ProviderError = "provider_error" // the provider, or the CLI itself, failed
)

// The values of Call.Kind.
const (
	Shell    = "shell"
	Read     = "read"
	Edit     = "edit"
	MCP      = "mcp"
	Subagent = "subagent"
	Other    = "other"
)

// The values of Call.Status.
const (
	OK     = "ok"
	Failed = "failed"
	// Unknown is the status of a call without a result, and of a shell command
	// that Gemini ran: its stream says "success" whatever the exit status.
	// It is also the Kind of a call to a tool of which nothing is known.
	Unknown = "unknown"
)

// A Trace is what an agent's event stream shows of one run. A field that the
// stream does not show is zero, and the zero Trace knows nothing of any call.
type Trace struct {
	Agent     string
	Version   string // the CLI's; only Claude shows it
	Model     string // Codex does not show it
	SessionID string

	// Calls are in the order in which they began, those of sub-agents included.
	Calls    []Call
	Messages []Message
	// Answer is the final text of a completed run. Without an ending, it is what
	// the agent said after its last call.
	Answer string

	Complete bool   // Ending is Completed
	Ending   string // of the last turn
	Limit    string // with LimitReached: "turns", "budget" or the CLI's own word
	Error    string // with LimitReached or ProviderError: what the CLI said

	Usage *Usage // nil if unknown
	// UsagePartial is set when no closing summary covers the whole run. Usage is
	// then a lower bound, above all Output, for which Claude prints placeholders.
	UsagePartial bool
	CostUSD      *float64 // the CLI's own figure; nil if it gives none

	// Servers maps each MCP server to its status, such as "connected" or
	// "failed", and Tools lists the tools offered, as the model sees them. Only
	// Claude shows these; otherwise they are nil.
	Servers map[string]string
	Tools   []string
	// States are not from the stream: they are what servers and services said
	// after the last turn, by name. Read them with [Trace.State].
	States map[string]State `json:",omitempty"`

	// Unseen says why Calls may lack some, such as a torn event. It is empty otherwise.
	Unseen string `json:",omitempty"`
	// Unfinished is set when the stream stops before its final event, so that later
	// calls may be lost. Clear it if you stopped the agent and read all that it printed.
	Unfinished bool `json:",omitempty"`

	// Malformed counts the lines that are neither blank nor a JSON object.
	Malformed int
	// Cut says what was left out of a stream that was too large to hold.
	Cut Cut `json:",omitzero"`
}

// A Call is one use of a tool, paired with its result.
type Call struct {
	ID     string // the CLI's; Codex starts again after a resume
	Parent string // the ID of the sub-agent call that it ran under
	Kind   string
	Name   string // the tool, without an MCP server's prefix
	Server string // of an MCP call

	// Input holds the arguments as they were logged, always as an object.
	Input   json.RawMessage
	Command string // of a shell call, without the shell that Codex wraps it in
	Path    string // the first file of a read or an edit

	Status string
	// Output is the text of the result or of the error. An MCP server's error is
	// given in its own words, without what the CLI wraps it in.
	Output    string
	Finished  bool // a result was seen
	Truncated bool // Output is not whole
}

// A Message is text between calls.
type Message struct {
	// Role is "user", "assistant", "reasoning", or "notice" for the CLI's own
	// words, such as a retry. Only Gemini shows the user's prompt.
	Role   string
	Text   string
	Parent string // as in Call
	After  int    // the number of calls that began before it
}

const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleReasoning = "reasoning"
	roleNotice    = "notice"
)

// Usage counts tokens. The four counts are disjoint; Output includes reasoning.
type Usage = report.Usage

// walk visits messages and calls in the order of the stream.
func (t *Trace) walk(message func(Message), call func(int, Call)) {
	rest := t.Messages
	for i, c := range t.Calls {
		for ; len(rest) > 0 && rest[0].After <= i; rest = rest[1:] {
			message(rest[0])
		}
		call(i, c)
	}
	for _, m := range rest {
		message(m)
	}
}
