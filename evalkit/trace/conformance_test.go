//go:build conformance

package trace_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/internal/testenv"
)

type expectedCall struct {
	Kind, Name, Command, Path, Server, Tool string
	Arguments                               map[string]string
	Error                                   *bool
	Parent                                  *int
	InStream                                *bool `json:"in_stream"`
}

type expectedTrace struct {
	Agent, Prompt, Terminal, Note string
	Calls                         []expectedCall `json:"tool_calls"`
	Answer                        string         `json:"final_answer"`
	UsageInStream                 string         `json:"usage_in_stream"`
	Usage                         struct {
		Input      int `json:"uncached_input"`
		CacheRead  int `json:"cache_read"`
		CacheWrite int `json:"cache_write"`
		Output     int
	}
}

func readShared(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Shared(t), filepath.Join(path...)))
	assert.NilError(t, err)
	return data
}

func TestReferenceStreams(t *testing.T) {
	var expected struct{ Traces map[string]expectedTrace }
	assert.NilError(t, json.Unmarshal(readShared(t, "reference", "traces", "expected.json"), &expected))
	assert.Equal(t, len(expected.Traces), 31)
	endings := map[string]string{
		"completed": trace.Completed, "max_turns": trace.LimitReached, "killed": trace.NoEnding,
		"auth_error": trace.ProviderError, "provider_error": trace.ProviderError,
	}
	for name, want := range expected.Traces {
		t.Run(name, func(t *testing.T) {
			tr := parse(t, string(readShared(t, "reference", "traces", name)))
			assert.Equal(t, tr.Agent, want.Agent)
			assert.Equal(t, tr.Answer, want.Answer)
			assert.Equal(t, tr.Ending, endings[want.Terminal])
			assert.Equal(t, tr.Complete, want.Terminal == "completed")
			assert.Equal(t, tr.Error != "", !tr.Complete && want.Terminal != "killed")
			assert.Equal(t, tr.Malformed, 0)
			assert.Check(t, tr.Unseen == "" || len(tr.Find(trace.Match{Kind: trace.Subagent})) > 0, tr.Unseen)
			checkUsage(t, tr, want)
			checkCalls(t, tr, want)
			assert.Equal(t, toATIF(t, tr, want.Prompt).Steps[0].Source, "user")
		})
	}
}

func checkUsage(t *testing.T, tr *trace.Trace, want expectedTrace) {
	usage := trace.Usage{Input: want.Usage.Input, CacheRead: want.Usage.CacheRead, CacheWrite: want.Usage.CacheWrite, Output: want.Usage.Output}
	assert.Equal(t, tr.UsagePartial, want.UsageInStream == "input_only")
	switch want.UsageInStream {
	case "none":
		assert.Assert(t, tr.Usage == nil)
		return
	case "input_only":
		assert.Assert(t, tr.Usage.Output <= usage.Output)
		usage.Output = tr.Usage.Output
	}
	assert.DeepEqual(t, tr.Usage, &usage)
}

func checkCalls(t *testing.T, tr *trace.Trace, expected expectedTrace) {
	calls := slices.DeleteFunc(expected.Calls, func(c expectedCall) bool { return c.InStream != nil && !*c.InStream })
	assert.Equal(t, len(tr.Calls), len(calls))
	if strings.Contains(expected.Note, "compare as a set") {
		slices.SortFunc(calls, func(a, b expectedCall) int { return strings.Compare(a.Command, b.Command) })
		slices.SortFunc(tr.Calls, func(a, b trace.Call) int { return strings.Compare(a.Command, b.Command) })
	}
	for i, want := range calls {
		got := tr.Calls[i]
		status, parent := trace.OK, ""
		if want.Error == nil || tr.Agent == trace.Gemini && want.Kind == trace.Shell {
			status = trace.Unknown
		} else if *want.Error {
			status = trace.Failed
		}
		if want.Parent != nil {
			parent = tr.Calls[*want.Parent].ID
		}
		if want.Kind == trace.MCP {
			var arguments map[string]string
			assert.NilError(t, json.Unmarshal(got.Input, &arguments))
			assert.DeepEqual(t, arguments, want.Arguments)
			assert.Assert(t, arguments["key"] != "omega" || got.Output == "no note named omega", got.Output)
			want.Name = want.Tool
		}
		assert.Equal(t, got.Finished, want.Error != nil)
		assert.DeepEqual(t,
			[]string{got.Kind, got.Name, got.Server, got.Command, got.Path, got.Status, got.Parent},
			[]string{want.Kind, want.Name, want.Server, want.Command, want.Path, status, parent})
	}
}

func TestCommandCases(t *testing.T) {
	var file struct {
		Cases []struct {
			ID, Program, Command string
			Accept               bool
			Argv                 []string
		}
	}
	assert.NilError(t, json.Unmarshal(readShared(t, "cases", "commands.json"), &file))
	assert.Assert(t, len(file.Cases) > 0)
	for _, c := range file.Cases {
		t.Run(c.ID, func(t *testing.T) {
			argv, err := trace.Invocation(c.Command, c.Program)
			assert.Equal(t, err == nil, c.Accept, "error: %v", err)
			assert.DeepEqual(t, argv, c.Argv)
		})
	}
}
