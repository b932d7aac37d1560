package trace

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit/trace/internal/tape"
	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/textfile"
)

// ErrUnknownFormat is returned, wrapped, for a stream that is empty or holds no
// event of a known CLI.
var ErrUnknownFormat = errors.New("no Claude Code, Codex or Gemini CLI events")

// Parse reads the JSON event stream of Claude Code, Codex or Gemini CLI, and
// detects which it is. The streams of a resumed session may follow one another.
//
// A line may have 256 MiB. Malformed ones are counted and unknown events are
// ignored. If r fails, Parse returns the error with the trace so far, if any.
func Parse(r io.Reader) (*Trace, error) { return parse(r, nil) }

// parse keeps all of the stream if bd is nil.
func parse(r io.Reader, bd *bound) (*Trace, error) {
	var (
		b      = &builder{pending: map[string]int{}}
		text   = bufio.NewReaderSize(textfile.NewReader(r), 64<<10)
		lines  = bounded.Event.Lines(bounded.Stored.Reader(text))
		index  tape.Tape
		cli    decoder
		unread int
		err    error
	)
	for err == nil {
		var line []byte
		if bd == nil {
			line, err = lines.Next()
		} else {
			bd.trim(b, cli)
			line, err = bd.next(text)
			b.Cut = bd.cut
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
			continue
		}
		event, ok := index.Scan(line)
		if !ok || !event.IsObject() {
			b.Malformed++
			continue
		}
		if cli == nil {
			if cli = detect(event, b); cli == nil {
				unread++
				continue
			}
		}
		cli.decode(event)
	}
	var t *Trace
	if cli != nil {
		if cli.flush(); bd != nil {
			bd.finish(b, cli)
		}
		t = b.build()
	}
	switch {
	case !errors.Is(err, io.EOF):
		return t, fmt.Errorf("reading events: %w", err)
	case t != nil:
		return t, nil
	case b.Malformed+unread == 0:
		return nil, fmt.Errorf("%w: the stream is empty; see the CLI's stderr", ErrUnknownFormat)
	}
	return nil, fmt.Errorf("%w in %d lines, of which %d are not JSON objects: save, one event to a line, the stdout of "+
		"`claude -p --output-format stream-json --verbose`, `codex exec --json` or `gemini -o stream-json`",
		ErrUnknownFormat, b.Malformed+unread, b.Malformed)
}

// A decoder turns one CLI's events into changes to a builder.
type decoder interface {
	decode(event tape.Value)
	flush() // at the end of the stream
}

// detect knows each CLI by any of its events, since the first may be lost.
func detect(e tape.Value, b *builder) decoder {
	has := func(key string) bool { return e.Get(key).Exists() }
	switch kind := e.Get("type").String(); {
	case kind == "system" && has("subtype"),
		(kind == "assistant" || kind == "user") && e.Get("message").IsObject(),
		kind == "result" && (has("subtype") || has("is_error") || has("result")):
		b.Agent = Claude
		return &claudeDecoder{builder: b, messages: map[string]Usage{}}
	case kind == "thread.started", strings.HasPrefix(kind, "turn."), strings.HasPrefix(kind, "item.") && has("item"):
		b.Agent = Codex
		return codexDecoder{b}
	case kind == "init" && (has("session_id") || has("model")),
		kind == "message" && has("role") && has("content"),
		(kind == "tool_use" || kind == "tool_result") && has("tool_id"),
		kind == "result" && has("status"):
		b.Agent = Gemini
		return &geminiDecoder{builder: b}
	}
	return nil
}

// grow makes room for n elements by doubling. Left to append, a large slice
// grows by a quarter and is copied five times over.
func grow[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, max(n, len(s)))
}

// A builder holds what the three decoders have in common.
type builder struct {
	Trace
	pending map[string]int // calls that await a result, by ID
	said    string         // the main agent's last text of this turn
	spoke   bool           // no call of the main agent came after said
}

// begin adds a call. The pointer lasts until the next one is added.
func (b *builder) begin(id, parent string, input json.RawMessage) *Call {
	b.pending[id] = len(b.Calls)
	b.spoke = b.spoke && parent != ""
	b.Calls = append(grow(b.Calls, 1), Call{ID: id, Parent: parent, Input: input, Kind: Other, Status: Unknown})
	return &b.Calls[len(b.Calls)-1]
}

// awaiting returns the unfinished call with that ID, or nil.
func (b *builder) awaiting(id tape.Value) *Call {
	if i, ok := b.pending[string(id.Bytes())]; ok {
		return &b.Calls[i]
	}
	return nil
}

func (b *builder) finish(c *Call, failed bool, output string) {
	delete(b.pending, c.ID)
	c.Finished, c.Status, c.Output = true, OK, output
	if failed {
		c.Status = Failed
	}
}

func (b *builder) say(role, parent, text string) {
	if text == "" {
		return
	}
	b.Messages = append(grow(b.Messages, 1), Message{Role: role, Text: text, Parent: parent, After: len(b.Calls)})
	if role == roleAssistant && parent == "" {
		b.said, b.spoke = text, true
	}
}

// reopen notes that the run goes on, so an earlier turn's ending is not the run's.
func (b *builder) reopen() {
	if b.Ending != NoEnding {
		b.end(NoEnding, "")
		b.said = ""
	}
}

func (b *builder) end(ending, text string) {
	b.Ending, b.Answer, b.Error, b.Limit = ending, "", "", ""
	if ending == Completed {
		b.Answer = text
	} else {
		b.Error = text
	}
}

func (b *builder) build() *Trace {
	t := b.Trace
	t.Complete = t.Ending == Completed
	if t.Ending == NoEnding {
		if b.spoke {
			t.Answer = b.said
		}
		t.UsagePartial = true
	}
	t.UsagePartial = t.UsagePartial && t.Usage != nil
	return &t
}

// arguments copies a call's input. What is not an object goes under "value".
func arguments(v tape.Value) json.RawMessage {
	if v.IsObject() {
		return bytes.Clone(v.Raw())
	}
	return member("value", v)
}

// member returns an object that holds v alone, or nothing if v is absent.
func member(key string, v tape.Value) json.RawMessage {
	if !v.Exists() {
		return json.RawMessage("{}")
	}
	out := make([]byte, 0, len(key)+len(v.Raw())+5)
	out = append(append(append(out, `{"`...), key...), `":`...)
	return append(append(out, v.Raw()...), '}')
}

// contentText returns a string, or the text of content blocks, one to a line.
func contentText(v tape.Value) string {
	if s := v.String(); s != "" {
		return s
	}
	texts := make([]string, 0, 4)
	for block := range v.Each() {
		if text := block.Get("text"); text.Exists() {
			texts = append(texts, text.String())
		} else if text := block.Get("resource").Get("text"); text.Exists() {
			texts = append(texts, text.String())
		}
	}
	return strings.Join(texts, "\n")
}

// errorText returns the words of an error that is a string or has a message.
func errorText(v tape.Value) string {
	if v.IsObject() {
		v = v.Get("message")
	}
	return v.String()
}

// counts reads a Usage from the named members, and reports whether it is known:
// some are there, and all of those are numbers.
func counts(v tape.Value, input, cacheRead, cacheWrite, output string) (Usage, bool) {
	found, numbers := false, true
	get := func(key string) int {
		n := v.Get(key)
		if n.Exists() {
			found, numbers = true, numbers && n.IsNumber()
		}
		return max(n.Int(), 0)
	}
	u := Usage{get(input), get(cacheRead), get(cacheWrite), get(output)}
	return u, found && numbers
}
