package trace_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/trace"
)

func parse(t testing.TB, lines ...string) *trace.Trace {
	t.Helper()
	tr, err := trace.Parse(strings.NewReader(strings.Join(lines, "\n")))
	assert.NilError(t, err)
	return tr
}

// toATIF returns what WriteATIF writes, once it has passed the checker.
func toATIF(t *testing.T, tr *trace.Trace, prompt string) *Trajectory {
	t.Helper()
	var b bytes.Buffer
	assert.NilError(t, tr.WriteATIF(&b, prompt))
	doc, err := loadATIF(b.Bytes())
	assert.NilError(t, err)
	return doc
}

func randomText(rng *rand.Rand) string {
	pieces := []string{"ls", " ", "'", `"`, `\`, "\n", "$x", "é😀", "\x1b[31m", `{"type":"result"}`, " with response: ", "<", "\u2028"}
	text := "x"
	for range rng.IntN(8) {
		text += pieces[rng.IntN(len(pieces))]
	}
	return text
}

func randomCalls(rng *rand.Rand) []scripted {
	calls := make([]scripted, rng.IntN(6))
	for i := range calls {
		c := scripted{Remark: randomText(rng), Output: randomText(rng), Failed: rng.IntN(3) == 0, Unfinished: rng.IntN(6) == 0}
		if rng.IntN(2) == 0 {
			c.Command = randomText(rng)
		} else {
			c.Tool, c.Args = "find_it", `{"q":`+quote(randomText(rng))+`}`
		}
		calls[i] = c
	}
	return calls
}

func TestEveryCLIGivesTheSameView(t *testing.T) {
	for agent, write := range writers {
		rng := rand.New(rand.NewPCG(1, 1))
		for range 100 {
			answer, calls := randomText(rng), randomCalls(rng)
			tr := parse(t, write(answer, calls...))
			assert.Equal(t, tr.Agent, agent)
			assert.Equal(t, tr.Answer, answer)
			assert.Assert(t, tr.Complete && !tr.UsagePartial && tr.Malformed == 0)
			assert.Equal(t, *tr.Usage, trace.Usage{Input: 10, CacheRead: 200, Output: 30})
			assert.Equal(t, len(tr.Calls), len(calls))
			for i, want := range calls {
				got, status := tr.Calls[i], trace.OK
				if want.Unfinished || agent == trace.Gemini && want.Command != "" {
					status = trace.Unknown
				} else if want.Failed {
					status = trace.Failed
				}
				assert.Equal(t, got.Status, status)
				assert.Equal(t, got.Command, want.Command)
				assert.Equal(t, got.Finished, !want.Unfinished)
				assert.Assert(t, want.Unfinished || got.Output == want.Output, "%s: %q, want %q", agent, got.Output, want.Output)
				assert.Assert(t, want.Tool == "" || got.Server == "ide" && got.Name == want.Tool && string(got.Input) == want.Args, got)
			}
		}
	}
}

func TestCutStreamIsIncompleteAndKeepsEarlierCalls(t *testing.T) {
	for _, write := range writers {
		rng := rand.New(rand.NewPCG(2, 2))
		for range 100 {
			stream := write("done", randomCalls(rng)...)
			first := strings.Index(stream, "\n") + 1
			cut := stream[:first+rng.IntN(len(stream)-first-1)]
			whole, tr := parse(t, stream), parse(t, cut)
			assert.Assert(t, !tr.Complete && tr.Ending == trace.NoEnding, cut)
			assert.Equal(t, tr.UsagePartial, tr.Usage != nil)
			intact := parse(t, cut[:strings.LastIndex(cut, "\n")])
			assert.Assert(t, len(tr.Calls) >= len(intact.Calls) && tr.Malformed <= 1)
			for i, c := range tr.Calls {
				assert.Equal(t, c.ID, whole.Calls[i].ID)
				assert.Assert(t, c.Status == trace.Unknown || c.Status == whole.Calls[i].Status)
			}
			toATIF(t, tr, "")
		}
	}
}

func TestWrongTypesAreSurvived(t *testing.T) {
	values := []string{"null", "7", "-1e99", `"x"`, "[]", "[null,1]", "{}", "true"}
	key := regexp.MustCompile(`\w":`)
	for agent, write := range writers {
		rng := rand.New(rand.NewPCG(3, 3))
		for range 200 {
			// Give some keys a value of any type, and move theirs to an unknown key.
			damaged := key.ReplaceAllStringFunc(write("done", randomCalls(rng)...), func(key string) string {
				if rng.IntN(12) > 0 {
					return key
				}
				return key + values[rng.IntN(len(values))] + `,"moved":`
			})
			tr := parse(t, write("an intact turn"), damaged)
			assert.Assert(t, tr.Agent == agent && tr.Malformed == 0)
			assert.Assert(t, !strings.Contains(tr.Transcript(), "\x1b"))
			toATIF(t, tr, "go")
		}
	}
}

func TestNoiseAndEncodings(t *testing.T) {
	for agent, write := range writers {
		stream := write("é", scripted{Command: "ls", Output: "a\n"})
		want := parse(t, stream)
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(stream)
		assert.NilError(t, err)
		for name, variant := range map[string]string{
			"mark": "\uFEFF" + stream, "crlf": strings.ReplaceAll(stream, "\n", "\r\n"), "utf-16": utf16,
			"blank lines":    strings.ReplaceAll(stream, "\n", "\n \n"),
			"unknown events": `{"type":"error"}` + "\n" + strings.ReplaceAll(stream, "\n", "\n"+`{"type":"new","item":3}`+"\n"),
		} {
			t.Run(agent+"/"+name, func(t *testing.T) { assert.DeepEqual(t, parse(t, variant), want) })
		}
		slow, err := trace.Parse(iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(stream))))
		assert.NilError(t, err)
		assert.DeepEqual(t, slow, want)

		_, headless, _ := strings.Cut(stream, "\n")
		assert.DeepEqual(t, parse(t, headless).Calls, want.Calls)

		want.Malformed, want.Unseen = 4, `an event is torn: "{\"type\":\"result\",\"status\":\"success\",}"`
		assert.DeepEqual(t, parse(t, "npm warn", "42", `{"type":"result","status":"success",}`, stream+`{"type":"assis`), want)
	}
}

func TestLongLine(t *testing.T) {
	output := strings.Repeat("x", 20<<20)
	stream := strings.Replace(claudeStream("done", scripted{Command: "cat big", Output: "OUTPUT"}), "OUTPUT", output, 1)
	tr := parse(t, stream)
	assert.Assert(t, tr.Calls[0].Output == output)
	assert.Assert(t, tr.Complete && tr.Answer == "done" && tr.Malformed == 0)
}

func TestUnknownFormat(t *testing.T) {
	for stream, want := range map[string]string{
		"":                            "empty",
		"\n\n":                        "empty",
		"Hello.\n":                    "stream-json",
		`{"type":"result","n":1}`:     "of which 0 are not JSON",
		`{"Action":"pass"}` + "\n[1]": "in 2 lines, of which 1",
	} {
		tr, err := trace.Parse(strings.NewReader(stream))
		assert.Assert(t, tr == nil)
		assert.ErrorIs(t, err, trace.ErrUnknownFormat)
		assert.ErrorContains(t, err, want)
	}
}

func TestReadErrorKeepsWhatWasRead(t *testing.T) {
	broken := errors.New("broken pipe")
	tr, err := trace.Parse(io.MultiReader(strings.NewReader(codexStream("hi")), iotest.ErrReader(broken)))
	assert.ErrorIs(t, err, broken)
	assert.Equal(t, tr.Answer, "hi")
}

func TestClaudesSchemaReminderIsNoPartOfAnError(t *testing.T) {
	tr := parse(t,
		`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"a","name":"mcp__ide__find"}]}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","is_error":true,`+
			`"content":"no such file\n\nThis tool's input schema was not in your prompt. {\"required\":[\"path\"]}"}]}}`)
	assert.Equal(t, tr.Calls[0].Output, "no such file")
}
