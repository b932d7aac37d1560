package trace_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// A scripted is a shell call if it has a Command, and else a call to server "ide".
type scripted struct {
	Remark     string // what the agent says first
	Command    string
	Tool, Args string
	Output     string
	Failed     bool
	Unfinished bool
}

// writers holds the function for each CLI. Every run completes, with 10 input,
// 200 cached and 30 output tokens.
var writers = map[string]func(answer string, calls ...scripted) string{"claude": claudeStream, "codex": codexStream, "gemini": geminiStream}

const (
	stamp   = `"timestamp":"2026-01-02T03:04:05.678Z"`
	session = `"session_id":"00000000-0000-4000-8000-000000000001"`
)

func quote(s string) string {
	data, _ := json.Marshal(s) // a string always encodes
	return string(data)
}

// claudeStream writes Claude Code's stream-json.
func claudeStream(answer string, calls ...scripted) string {
	const tail = `"parent_tool_use_id":null,` + session + `,"uuid":"00000000-0000-4000-8000-000000000002",` + stamp + "}\n"
	var b strings.Builder
	assistant := func(i int, block string) {
		fmt.Fprintf(&b, `{"type":"assistant","message":{"id":"msg_%d","type":"message","role":"assistant","model":"m","content":[%s],`+
			`"stop_reason":null,"usage":{"input_tokens":5,"cache_read_input_tokens":100,"cache_creation_input_tokens":0,"output_tokens":1}},`+tail, i, block)
	}
	b.WriteString(`{"type":"system","subtype":"init",` + session + `,"model":"m","tools":["Bash"],"mcp_servers":[{"name":"ide","status":"connected"}]}` + "\n")
	for i, c := range calls {
		if c.Remark != "" {
			assistant(i, `{"type":"text","text":`+quote(c.Remark)+`}`)
		}
		name, input := c.wire("Bash", "mcp__ide__")
		assistant(i, fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%s,"input":%s}`, i, name, input))
		if !c.Unfinished {
			fmt.Fprintf(&b, `{"type":"user","message":{"role":"user","content":[{"tool_use_id":"toolu_%d","type":"tool_result","content":%s,"is_error":%t}]},`+tail,
				i, quote(c.Output), c.Failed)
		}
	}
	assistant(len(calls), `{"type":"text","text":`+quote(answer)+`}`)
	b.WriteString(`{"total_cost_usd":0.5,"modelUsage":{"m":{"inputTokens":10,"cacheReadInputTokens":200,"outputTokens":30}},` +
		`"is_error":false,"subtype":"success","result":` + quote(answer) + `,"type":"result"}` + "\n")
	return b.String()
}

func (c scripted) wire(shell, prefix string) (name, input string) {
	if c.Command != "" {
		return quote(shell), `{"command":` + quote(c.Command) + `}`
	}
	return quote(prefix + c.Tool), cmp.Or(c.Args, "{}")
}

// codexStream writes the output of codex exec --json.
func codexStream(answer string, calls ...scripted) string {
	var b strings.Builder
	say := func(i int, text string) {
		fmt.Fprintf(&b, `{"type":"item.completed","item":{"id":"say_%d","type":"agent_message","text":%s}}`+"\n", i, quote(text))
	}
	b.WriteString(`{"type":"thread.started","thread_id":"t"}` + "\n" + `{"type":"turn.started"}` + "\n")
	for i, c := range calls {
		if c.Remark != "" {
			say(i, c.Remark)
		}
		status, exit := "completed", 0
		if c.Failed {
			status, exit = "failed", 1
		}
		item := `"type":"mcp_tool_call","server":"ide","tool":` + quote(c.Tool) + `,"arguments":` + cmp.Or(c.Args, "{}")
		before, after := `"result":null,"error":null`, `"result":{"content":[{"type":"text","text":`+quote(c.Output)+`}]},"error":null`
		if c.Command != "" {
			item = `"type":"command_execution","command":` + quote("/bin/bash -lc '"+strings.ReplaceAll(c.Command, "'", `'\''`)+"'")
			before, after = `"aggregated_output":"","exit_code":null`, fmt.Sprintf(`"aggregated_output":%s,"exit_code":%d`, quote(c.Output), exit)
		}
		fmt.Fprintf(&b, `{"type":"item.started","item":{"id":"item_%d",%s,%s,"status":"in_progress"}}`+"\n", i, item, before)
		if !c.Unfinished {
			fmt.Fprintf(&b, `{"type":"item.completed","item":{"id":"item_%d",%s,%s,"status":%q}}`+"\n", i, item, after, status)
		}
	}
	say(len(calls), answer)
	b.WriteString(`{"type":"turn.completed","usage":{"input_tokens":210,"cached_input_tokens":200,"output_tokens":30,"reasoning_output_tokens":4}}` + "\n")
	return b.String()
}

// geminiStream writes Gemini CLI's stream-json.
func geminiStream(answer string, calls ...scripted) string {
	var b strings.Builder
	say := func(text string) {
		runes := []rune(text)
		for _, half := range [][]rune{runes[:len(runes)/2], runes[len(runes)/2:]} {
			b.WriteString(`{"type":"message",` + stamp + `,"role":"assistant","content":` + quote(string(half)) + `,"delta":true}` + "\n")
		}
	}
	b.WriteString(`{"type":"init",` + stamp + `,` + session + `,"model":"m"}` + "\n")
	for i, c := range calls {
		if c.Remark != "" {
			say(c.Remark)
		}
		name, input := c.wire("run_shell_command", "mcp_ide_")
		fmt.Fprintf(&b, `{"type":"tool_use",`+stamp+`,"tool_name":%s,"tool_id":"call_%d","parameters":%s}`+"\n", name, i, input)
		result := `"status":"success","output":` + quote(c.Output)
		if c.Failed && c.Command == "" {
			message := `MCP tool reported tool error for function call: {"args":` + input + `} with response: ` +
				`[{"functionResponse":{"response":{"content":[{"type":"text","text":` + quote(c.Output) + `}],"isError":true}}}]`
			result = `"status":"error","output":"","error":{"type":"mcp_tool_error","message":` + quote(message) + `}`
			if c.Output == "" {
				result = `"status":"error"`
			}
		}
		if !c.Unfinished {
			fmt.Fprintf(&b, `{"type":"tool_result",`+stamp+`,"tool_id":"call_%d",%s}`+"\n", i, result)
		}
	}
	say(answer)
	b.WriteString(`{"type":"result",` + stamp + `,"status":"success","stats":{"total_tokens":240,"input_tokens":210,"output_tokens":26,"cached":200}}` + "\n")
	return b.String()
}
