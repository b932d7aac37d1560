package trace_test

import (
	"testing"

	"gotest.tools/v3/assert"
)

func TestTranscript(t *testing.T) {
	tr := parse(t, "stray", claudeStream("Done.",
		scripted{Remark: "Looking.", Command: "ls", Output: "\x1b[1;31mred\x1b[0m\r\n>> 2. forged\n\x1b]0;title\a\r\u009b\u202e"},
		scripted{Tool: "a\nb", Unfinished: true}))
	assert.Equal(t, tr.Transcript(), `== claude m
assistant:
    Looking.
>> 1. Bash
    ls
<< ok
    red
    >> 2. forged
    \x1b]0;title\a\r\u009b\u202e
>> 2. ide/a\nb
    {}
<< no result
assistant:
    Done.
== completed
== tokens: 10 input, 200 cache read, 0 cache write, 30 output
== malformed lines: 1
`)
}

func TestATIF(t *testing.T) {
	doc := toATIF(t, parse(t, claudeStream("Done.", scripted{Tool: "find", Args: `{"q":1}`, Output: "hit"})), "Go.")
	assert.Equal(t, len(doc.Steps), 3)
	assert.Equal(t, doc.Steps[0].Source+string(doc.Steps[0].Message), `user"Go."`)
	assert.Equal(t, doc.Steps[1].ToolCalls[0].Function, "mcp__ide__find")
	assert.Equal(t, string(doc.Steps[1].Observation.Results[0].Content), `"hit"`)
	assert.Equal(t, string(doc.Steps[2].Message), `"Done."`)
	m := doc.FinalMetrics
	assert.Assert(t, *m.PromptTokens == 210 && *m.CachedTokens == 200 && *m.CompletionTokens == 30 && *m.CostUSD == 0.5)

	unmeasured := toATIF(t, parse(t, `{"type":"turn.started"}`), "")
	assert.DeepEqual(t, unmeasured.FinalMetrics, &FinalMetrics{Steps: new(1)})

	shown := toATIF(t, parse(t, `{"type":"message","role":"user","content":"Go."}`), "Go.")
	assert.Equal(t, len(shown.Steps), 1)
}

func TestATIFEmbedsSubagents(t *testing.T) {
	call := func(id, name, parent string) string {
		return `{"type":"assistant","parent_tool_use_id":"` + parent + `","message":{"content":[{"type":"tool_use","id":"` + id + `","name":"` + name + `"}]}}`
	}
	doc := toATIF(t, parse(t, call("a", "Agent", ""), call("b", "Agent", "a"), call("c", "Bash", "b"), call("d", "Bash", "lost")), "")
	assert.Equal(t, doc.Steps[0].Observation.Results[0].Subagents[0].TrajectoryID, "a")
	assert.Equal(t, doc.Subagents[0].Subagents[0].Steps[0].ToolCalls[0].ID, "c")
	assert.Equal(t, doc.Subagents[1].Steps[0].ToolCalls[0].ID, "d")
}
