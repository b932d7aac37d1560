package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/internal/redact"
)

// A builder holds what the decoders have in common.
type builder struct {
	Trace
	format
	opened  bool           // the event that starts a run was seen
	foreign int            // events of types that the CLI is not known to print
	pending map[string]int // calls that await a result, by ID
	said    string         // the main agent's last text of this turn
	spoke   bool           // no call of the main agent came after said
}

// begin adds a call. The pointer lasts until the next one is added.
func (b *builder) begin(id, parent string, input json.RawMessage) *Call {
	b.pending[id] = len(b.Calls)
	b.spoke = b.spoke && parent != ""
	b.Calls = append(b.Calls, Call{ID: id, Parent: parent, Input: input, Kind: Other, Status: Unknown})
	return &b.Calls[len(b.Calls)-1]
}

// call adds a call to one of the format's tools, or to an MCP server's.
func (b *builder) call(id, parent, name string, input value) *Call {
	c := b.begin(id, parent, arguments(input))
	c.Name, c.Kind = name, Unknown
	for kind, names := range b.tools {
		if slices.Contains(names, name) {
			c.Kind = kind
		}
	}
	if rest, ok := strings.CutPrefix(name, "mcp"+b.separator); ok {
		c.Kind = MCP // with the shortest name that the server could have
		if server, tool, ok := strings.Cut(rest, b.separator); ok {
			c.Server, c.Name = server, tool
		}
	}
	switch c.Kind {
	case Shell:
		c.Command = input.Get("command").String()
	case Read, Edit:
		c.Path = cmp.Or(input.Get("file_path").String(), input.Get("notebook_path").String())
	}
	return c
}

// miss notes why calls may be missing. The first reason stays.
func (b *builder) miss(why string) { b.Unseen = cmp.Or(b.Unseen, why) }

var callLike = regexp.MustCompile(`(?i)tool|call|function|command|exec|shell`)

// skip passes over an event, or a part of one, of a type that is not known. Unless
// the CLI has named itself, that may be how a look-alike shows its calls.
func (b *builder) skip(kind string) {
	if b.Version != "" {
		return
	}
	if b.foreign++; callLike.MatchString(kind) {
		b.miss(fmt.Sprintf("the stream is like %s's, but has events of type %.40q", b.Agent, redact.String(kind)))
	}
}

// open notes the event that starts a run, or a later turn's process.
func (b *builder) open(session string) {
	if !b.opened && (len(b.Calls) > 0 || b.Ending != NoEnding) {
		b.miss(noStart)
	}
	b.reopen()
	b.opened, b.SessionID = true, session
}

const noStart = "the stream lacks its first event"

// awaiting returns the unfinished call with that ID, or nil.
func (b *builder) awaiting(id value) *Call {
	if i, ok := b.pending[id.String()]; ok {
		return &b.Calls[i]
	}
	return nil
}

func (b *builder) finish(c *Call, failed bool, output string) {
	delete(b.pending, c.ID)
	c.Finished, c.Status, c.Output = true, OK, output
	if failed {
		c.Status = Failed
	} else if c.Kind == Shell && b.hidesStatus {
		c.Status = Unknown
	}
}

func (b *builder) say(role, parent, text string) {
	if text == "" {
		return
	}
	b.Messages = append(b.Messages, Message{Role: role, Text: text, Parent: parent, After: len(b.Calls)})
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
	if !b.opened {
		b.miss(noStart)
	}
	t := b.Trace
	for i, c := range t.Calls {
		t.Calls[i].Truncated = c.Truncated || t.Cut.Texts && strings.Contains(c.Output, cutMark)
	}
	t.Complete = t.Ending == Completed
	if t.Ending == NoEnding {
		if b.spoke {
			t.Answer = b.said
		}
		t.UsagePartial, t.Unfinished = true, true
	}
	t.UsagePartial = t.UsagePartial && t.Usage != nil
	return &t
}

// arguments copies a call's input. What is not an object goes under "value".
func arguments(v value) json.RawMessage {
	if v.IsObject() {
		return v.Raw()
	}
	return member("value", v)
}

// member returns an object that holds v alone, or nothing if v is absent.
func member(key string, v value) json.RawMessage {
	if !v.Exists() {
		return json.RawMessage("{}")
	}
	return fmt.Appendf(nil, "{%q:%s}", key, v.Raw())
}

// contentText returns a string, or the text of content blocks, one to a line.
func contentText(v value) string {
	if s := v.String(); s != "" {
		return s
	}
	texts := make([]string, 0, 4)
	for block := range v.Each {
		if text := block.Get("text"); text.Exists() {
			texts = append(texts, text.String())
		} else if text := block.Get("resource").Get("text"); text.Exists() {
			texts = append(texts, text.String())
		}
	}
	return strings.Join(texts, "\n")
}

// errorText returns the words of an error that is a string or has a message.
func errorText(v value) string {
	if v.IsObject() {
		v = v.Get("message")
	}
	return v.String()
}

// counts reads a Usage from the named members, and reports whether it is known:
// some are there, and all of those are numbers.
func counts(v value, input, cacheRead, cacheWrite, output string) (Usage, bool) {
	found, numbers := false, true
	get := func(key string) int {
		n := v.Get(key)
		if n.Exists() {
			found, numbers = true, numbers && n.IsNumber()
		}
		return max(n.Int(), 0)
	}
	u := Usage{Input: get(input), CacheRead: get(cacheRead), CacheWrite: get(cacheWrite), Output: get(output)}
	return u, found && numbers
}
