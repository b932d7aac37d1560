package trace_test

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

const document = `{"schema_version":"ATIF-v1.8","agent":{"name":"a","version":"1"},"steps":[
{"step_id":1,"source":"user","timestamp":"2026-01-02T03:04:05.6Z","message":[{"type":"audio","source":{"media_type":"audio/wav","path":"a.wav"}}]},
{"step_id":2,"source":"agent","message":"","tool_calls":[{"tool_call_id":"c","function_name":"f","arguments":{}}],
 "observation":{"results":[{"source_call_id":"c","subagent_trajectory_ref":[{"trajectory_id":"s"}]}]}}],
"subagent_trajectories":[{"trajectory_id":"s","schema_version":"ATIF-v1.7","agent":{"name":"b","version":"2"},"steps":[{"step_id":1,"source":"system","message":"x"}]}]}`

func TestATIFRules(t *testing.T) {
	doc, err := loadATIF([]byte("\uFEFF" + document))
	assert.NilError(t, err)
	assert.Equal(t, doc.Subagents[0].Agent.Name, "b")
	for _, c := range []struct{ old, new, want string }{
		{"v1.8", "v2.0", `schema_version is "ATIF-v2.0"`},
		{"v1.8", "v1.6", "session_id is required"},
		{"v1.8", "v1.7", "needs v1.8"},
		{`"agent":{"name":"a","version":"1"},`, "", "agent is required"},
		{`,"version":"2"`, "", "subagent_trajectories[0].agent.version is required"},
		{`"step_id":2`, `"step_id":3`, "steps[1].step_id is 3, not 2"},
		{`"source":"user"`, `"source":"tool"`, "steps[0].source must be"},
		{`"source":"agent"`, `"source":"user"`, "only agent steps may"},
		{`"message":"",`, "", "steps[1].message must be"},
		{`"message":""`, `"message":null`, "steps[1].message must be"},
		{`"type":"audio"`, `"type":"text"`, "needs text"},
		{`,"path":"a.wav"`, "", "needs a source"},
		{"2026-01-02T", "yesterday ", "ISO 8601"},
		{`"arguments":{}`, `"arguments":"{}"`, "arguments must be an object"},
		{`"source_call_id":"c"`, `"source_call_id":"d"`, "names no call"},
		{`{"trajectory_id":"s"}`, `{"trajectory_id":"t"}`, "needs a trajectory_path"},
		{`{"step_id":1,"source":"system","message":"x"}`, "", "must hold a step"},
		{`"message":"x"`, `"message":"x","mine":1`, `unknown field "mine"`},
		{`"x"}]}]}`, `"x"}]},null]}`, "subagent_trajectories[1] must be an object"},
		{`"x"}]}]}`, `"x"}]},{"trajectory_id":"s"}]}`, "must be unique"},
		{`"x"}]}]}`, `"x"}]}]} {}`, "text follows"},
	} {
		_, err := loadATIF([]byte(strings.Replace(document, c.old, c.new, 1)))
		assert.ErrorContains(t, err, c.want)
	}
}
