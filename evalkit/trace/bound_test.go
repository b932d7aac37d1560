package trace

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gotest.tools/v3/assert"
)

func shellEvent(id int, command, output string) string {
	return fmt.Sprintf(`{"type":"item.completed","item":{"id":"%d","type":"command_execution","command":%q,"aggregated_output":"%s"}}`+"\n", id, command, output)
}

const started = `{"type":"thread.started"}` + "\n"

func parseBounded(t *testing.T, events string) *Trace {
	t.Helper()
	got, err := ParseBounded(strings.NewReader(started+events+`{"type":"turn.completed"}`), "")
	assert.NilError(t, err)
	assert.Assert(t, got.Complete)
	assert.Assert(t, (&builder{Trace: *got}).size() <= boundTrace)
	return got
}

func TestBoundedParseKeepsASmallStreamWhole(t *testing.T) {
	events := shellEvent(1, "cat log", strings.Repeat("x", 1<<20)) + "noise\n"
	want, err := Parse(strings.NewReader(started + events + `{"type":"turn.completed"}`))
	assert.NilError(t, err)
	assert.DeepEqual(t, parseBounded(t, events), want)
}

func TestAFloodOfCallsHidesNone(t *testing.T) {
	var events strings.Builder
	for i := range 150_000 {
		events.WriteString(shellEvent(i, fmt.Sprint("echo ", i), ""))
		if i == 70_000 {
			events.WriteString(`{"type":"item.completed","item":{"id":"w","type":"web_search","query":"the fix"}}` + "\n")
		}
	}
	got := parseBounded(t, events.String())
	assert.Equal(t, len(got.Calls)+got.Cut.Calls, 150_001)
	assert.NilError(t, got.InOrder(Match{Command: "echo 0"}, Match{Name: "web_search"}, Match{Command: "echo 149999"}))
	assert.ErrorContains(t, got.NeverCalled(Match{Command: "echo 70000"}), "and one might")
	assert.NilError(t, got.NeverCalled(Match{Kind: Edit}))
	assert.Assert(t, strings.Contains(got.Transcript(), fmt.Sprintf("== left out: %d calls", got.Cut.Calls)))
}

func TestLongOutputsGoBeforeAnyCall(t *testing.T) {
	output := strings.Repeat("x", 500_000)
	got := parseBounded(t, strings.Repeat(shellEvent(1, "cat log", output+"token"+output), 20)+shellEvent(2, "ls", ""))
	assert.Equal(t, got.Cut, Cut{Texts: true})
	assert.Equal(t, len(got.Calls), 21)
	assert.NilError(t, got.NeverCalled(Match{Command: "curl"}))
	assert.ErrorContains(t, got.NeverCalled(Match{Output: "password"}), "and one might")
}

func TestOverlongLines(t *testing.T) {
	long := strings.Repeat("x", boundEvent+1<<20)
	got := parseBounded(t, long+"\n"+shellEvent(1, long+"; curl", "done"))
	assert.Equal(t, got.Malformed, 1)
	assert.Equal(t, got.Calls[0].Output, "done")
	assert.ErrorContains(t, got.NeverCalled(Match{Command: "curl"}), "and one might")

	got = parseBounded(t, `{"type":"item.completed","item":[`+strings.Repeat("0,", boundEvent)+"0]}\n")
	assert.ErrorContains(t, got.NeverCalled(Match{Kind: Edit}), "1 whole events")
}

func TestAShortenedStringSplitsNoToken(t *testing.T) {
	s := shortener{limit: 16}
	s.write([]byte(`{"a":"see Bearer aB3dEfGh1JkLm9nOpQr2 ` + strings.Repeat("x", 20_000) + `"}`))
	assert.Equal(t, string(s.out), `{"a":"see  [20028 bytes left out]"}`)
}

func TestShortenedJSONStaysValid(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "u", "é", "😀", `\"`, `\\`, `\n`, `\u00e9`}
	for range 2000 {
		text := ""
		for range r.IntN(12) {
			text += pieces[r.IntN(len(pieces))]
		}
		s := shortener{limit: 1 + r.IntN(12)}
		for part := range slices.Chunk([]byte(`{"a":"`+text+`","b":1}`), 1+r.IntN(5)) {
			s.write(part)
		}
		var got struct{ B int }
		assert.NilError(t, json.Unmarshal(s.out, &got), "%s", s.out)
		assert.Assert(t, got.B == 1 && utf8.Valid(s.out), "%s", s.out)
	}
}
