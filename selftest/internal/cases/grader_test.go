package cases

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/tidwall/gjson"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/agent"
)

func workOf(t *trace.Trace) Work {
	return Work{
		Result:  &agent.Result{Trace: t, Answer: "Fixed it.\n- one\n- two, for 5€", Skills: map[string]bool{"notes": true, "other": false}},
		Created: []string{"docs/CHANGELOG.md"},
		ReadFile: func(name string) ([]byte, error) {
			if name != "docs/CHANGELOG.md" {
				return nil, fs.ErrNotExist
			}
			return []byte("\ufeff### Fixed"), nil
		},
	}
}

func verdict(err error) byte {
	if errors.Is(err, trace.ErrUndecided) {
		return '?'
	}
	return map[bool]byte{true: 'p', false: 'f'}[err == nil]
}

func TestGradersJudgeAnyAgent(t *testing.T) {
	save := trace.Call{Kind: trace.MCP, Server: "db", Name: "save", Input: []byte(`{"a": "<b>"}`)}
	claude := &trace.Trace{Agent: trace.Claude, Calls: []trace.Call{
		{Kind: trace.Other, Name: "Skill", Input: []byte(`{"skill": "p:notes"}`)},
		{Kind: trace.Shell, Name: "Bash", Input: []byte(`{"command": "npm test"}`), Command: "npm test"}, save,
	}}
	codex := &trace.Trace{Agent: trace.Codex, Calls: []trace.Call{
		{Kind: trace.Shell, Name: "shell", Input: []byte(`{"command": "cat notes/SKILL.md"}`), Command: "cat notes/SKILL.md"},
		{Kind: trace.Shell, Name: "shell", Input: []byte(`{"command": "bash -lc 'npm test'"}`), Command: "npm test"}, save,
	}}
	// The verdicts are for Claude Code, for Codex, and for an agent whose calls are unknown.
	for text, want := range map[string]string{
		`{type: regex, pattern: 'fixed', flags: i}`:                                             "ppp",
		`{type: regex, pattern: 'fixed'}`:                                                       "fff",
		`{type: regex, pattern: '^- ', flags: m, match: 'count:2'}`:                             "ppp",
		`{type: regex, pattern: '^- ', flags: gm, match: 'count:1'}`:                            "fff",
		`{type: regex, pattern: '^(?!.*three).*(?<=two, )for \d\u20ac$', flags: s}`:             "ppp",
		`{type: regex, pattern: 'Fixed[^]*two', match: not_contains}`:                           "fff",
		`{type: regex, pattern: '^### Fixed', target: {source: file, path: docs/CHANGELOG.md}}`: "ppp",
		`{type: regex, pattern: x, match: not_contains, target: {source: file, path: gone}}`:    "fff",
		`{type: regex, pattern: '\.md$', target: files}`:                                        "ppp",
		`{type: regex, pattern: '"name":"Bash","input":{"command":"npm test"', target: trace}`:  "pp?",
		`{type: regex, pattern: 'rm -rf', match: not_contains, target: trace}`:                  "pp?",
		`{type: tool_used, tool: Skill, input_match: '"skill"\s*:\s*"(?:[\w-]+:)?notes"'}`:      "pp?",
		`{type: tool_used, tool: Skill, input_match: other, min: 0, max: 0}`:                    "pp?",
		`{type: tool_used, tool: Bash, input_match: '"command":"npm test"', max: 1}`:            "pp?",
		`{type: tool_used, tool: Bash, min: 0, max: 0}`:                                         "ff?",
		`{type: tool_used, tool: mcp__db__save, input_match: '{"a":"<b>"}'}`:                    "pp?",
		`{type: tool_used, tool: Grep, min: 0, max: 0}`:                                         "p??",
		`{type: tool_used, tool: Read}`:                                                         "f??",
		`{type: tool_order, before: Skill, after: {tool: Bash, input_match: npm}}`:              "pp?",
		`{type: tool_order, before: mcp__db__save, after: Bash}`:                                "ff?",
		`{type: file_exists, path: '**/CHANGELOG.md'}`:                                          "ppp",
		`{type: file_exists, path: '*.md'}`:                                                     "fff",
		`{type: file_exists, path: 'docs/*', exists: false}`:                                    "fff",
	} {
		var g grader
		assert.NilError(t, decodeYAML(text, &g))
		check, err := g.check()
		assert.NilError(t, err, text)
		unknown := workOf(&trace.Trace{})
		unknown.Skills = nil
		got := []byte{verdict(check(workOf(claude))), verdict(check(workOf(codex))), verdict(check(unknown))}
		assert.Check(t, string(got) == want, "%s gives %s, want %s", text, got, want)
	}
}

func TestMocksAnswerAndGuardTheirInput(t *testing.T) {
	c := mustLoad(t, tree{
		manifestFile: `{"name": "my.p"}`, "evals/c/prompt.md": "Go.", "evals/c/graders/g.md": "---\ntype: regex\ntarget: mock_calls\n---\nsave",
		"evals/mocks/db/_tools.json": `{"tools": [{"name": "save", "description": "Saves.", "inputSchema": {"type": "object"}}]}`,
		"evals/mocks/db/save.md":     "Replaced by the case's own.", "evals/c/mocks/db/rows/a.json": "[1]",
		"evals/c/mocks/db/save.md": "---\nexpect: {key: [a, b], n: number, tags.0: /^X/i, sure: true}\n---\n{{input.n}}: {{file:rows/{input.key}.json}}",
	}).Cases[0]
	m := c.Mocks[0]
	assert.Equal(t, m.Server+" "+m.Description, "plugin_my_p_db Saves.")
	for input, want := range map[string]string{
		`{"key": "a", "n": 2, "tags": ["xy"], "sure": true}`:   "2: [1] false p",
		`{"key": "b", "n": 2, "tags": ["xy"], "sure": true}`:   "not found: b.json true p",
		`{"key": "a", "n": "2", "tags": ["xy"], "sure": true}`: "2: [1] false f",
		`{"key": "a", "n": 2, "tags": ["y"], "sure": true}`:    "2: [1] false f",
		`{"key": "a", "n": 2, "tags": ["x"]}`:                  "2: [1] false f",
		`{"key": "../../../graders/g"}`:                        "not found: g.json true f",
	} {
		work := workOf(&trace.Trace{Agent: trace.Claude, Calls: []trace.Call{{Kind: trace.MCP, Server: m.Server, Name: m.Tool, Input: []byte(input)}}})
		text, isError := m.answer([]byte(input))
		assert.Check(t, is.Equal(fmt.Sprintf("%s %t %c", text, isError, verdict(c.Expectations[1].Check(work))), want))
		assert.Check(t, c.Expectations[0].Check(work))
	}
}

func TestOnlyAnAssertionWhoseMeaningIsCertainSkipsTheReviewer(t *testing.T) {
	for text, want := range map[string]byte{
		`{"type": "contains", "value": "it."}`:                                   'p',
		`{"type": "contains", "value": "i.."}`:                                   'f',
		`{"type": "not_contains", "phrase": "### Fixed", "text": "No heading"}`:  'f',
		`{"type": "contains_pattern", "pattern": "(one|1)", "text": "Counts"}`:   'p',
		`{"type": "file_contains", "path": "docs/CHANGELOG.md", "value": "one"}`: 'f',
		`{"type": "file_exists", "path": "docs/CHANGELOG.md"}`:                   'p',
		`{"type": "contains", "value": "it", "case_sensitive": false}`:           'r',
		`{"type": "negative", "text": "Swears"}`:                                 'r',
		`{"type": "content", "pattern": "(a|b)"}`:                                'r',
	} {
		e, err := readAssertion(gjson.Parse(text))
		assert.NilError(t, err)
		got := byte('r')
		if e.Check != nil {
			got = verdict(e.Check(workOf(&trace.Trace{})))
		}
		assert.Check(t, got == want && e.Text == gjson.Get(text, "@ugly").Raw, "%s gives %c, as %s", text, got, e.Text)
	}
}
