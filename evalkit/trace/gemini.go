package trace

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/agenteval/agenteval/evalkit/trace/internal/tape"
)

type geminiDecoder struct {
	*builder
	deltas []byte // the assistant's message so far
	open   bool   // a process has begun and given no usage yet
}

func (d *geminiDecoder) decode(e tape.Value) {
	switch string(e.Get("type").Bytes()) {
	case "init":
		d.flush()
		d.reopen()
		d.SessionID, d.Model, d.said = e.Get("session_id").String(), e.Get("model").String(), ""
		d.UsagePartial, d.open = d.UsagePartial || d.open, true
		clear(d.pending)
	case "message":
		d.reopen()
		if e.Get("role").Is("user") {
			d.flush()
			d.say(roleUser, "", e.Get("content").String())
			d.said = ""
		} else {
			d.deltas = append(d.deltas, e.Get("content").Bytes()...)
		}
	case "tool_use":
		d.flush()
		d.reopen()
		d.call(e)
	case "tool_result":
		d.callResult(e)
	case "error":
		d.say(roleNotice, "", e.Get("message").String())
	case "result":
		d.flush()
		d.result(e)
	}
}

// flush ends the assistant's message.
func (d *geminiDecoder) flush() {
	if len(d.deltas) > 0 {
		d.say(roleAssistant, "", strings.ToValidUTF8(string(d.deltas), "\uFFFD"))
		d.deltas = d.deltas[:0]
	}
}

func (d *geminiDecoder) call(e tape.Value) {
	input := e.Get("parameters")
	c := d.begin(e.Get("tool_id").String(), "", arguments(input))
	d.said = ""
	switch c.Name = e.Get("tool_name").String(); c.Name {
	case "run_shell_command":
		c.Kind, c.Command = Shell, input.Get("command").String()
	case "read_file", "read_many_files":
		c.Kind, c.Path = Read, input.Get("file_path").String()
	case "replace", "write_file":
		c.Kind, c.Path = Edit, input.Get("file_path").String()
	case "invoke_agent":
		c.Kind = Subagent
	default:
		c.splitName(Gemini)
	}
}

func (d *geminiDecoder) callResult(e tape.Value) {
	c := d.awaiting(e.Get("tool_id"))
	if c == nil {
		return
	}
	status, output := e.Get("status"), e.Get("output").String()
	failed := status.Is("error") || status.Is("failed") || e.Get("error").Exists()
	if failed {
		message := errorText(e.Get("error"))
		output = cmp.Or(geminiServerError(message), output, message)
	}
	d.finish(c, failed, output)
	if !failed && (c.Kind == Shell || !status.Is("success")) {
		c.Status = Unknown
	}
}

// geminiServerError finds an MCP server's words in the JSON that ends the CLI's
// message. The arguments, which come first, may hold the separator too.
func geminiServerError(message string) string {
	var index tape.Tape
	for rest, found := []byte(message), true; found; {
		_, rest, found = bytes.Cut(rest, []byte(" with response: "))
		parts, _ := index.Scan(rest)
		for part := range parts.Each() {
			response := part.Get("functionResponse").Get("response")
			fault := response.Get("error")
			return cmp.Or(contentText(response.Get("content")), contentText(fault.Get("content")), errorText(fault))
		}
	}
	return ""
}

func (d *geminiDecoder) result(e tape.Value) {
	stats := e.Get("stats")
	if input := stats.Get("input_tokens"); input.IsNumber() {
		cached := max(stats.Get("cached").Int(), 0)
		// output_tokens leaves out thoughts, and total_tokens does not.
		output := max(stats.Get("total_tokens").Int()-input.Int(), stats.Get("output_tokens").Int(), 0)
		// Each process of a resumed session counts for itself.
		total := cmp.Or(d.Usage, &Usage{}).plus(Usage{Input: max(input.Int()-cached, 0), CacheRead: cached, Output: output})
		d.Usage, d.open = &total, false
	}
	d.UsagePartial = d.UsagePartial || d.open
	switch fault := e.Get("error"); {
	case e.Get("status").Is("success"):
		d.end(Completed, d.said)
	case fault.Get("type").Is("FatalTurnLimitedError"):
		d.end(LimitReached, errorText(fault))
		d.Limit = "turns"
	default:
		d.end(ProviderError, errorText(fault))
	}
}
