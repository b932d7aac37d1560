package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agenteval/agenteval/internal/plain"
	"github.com/agenteval/agenteval/internal/redact"
)

const (
	boundEvent  = 4 << 20   // a longer event has its strings shortened
	boundString = 128 << 10 // to this
	boundTrace  = 10 << 20  // a larger trace has its texts shortened
	boundText   = 1 << 10   // to this
	boundStep   = 2 << 20   // how much is read between two looks at the size
	itemSize    = 512       // what a call or a message takes besides its texts

	cutMark = " bytes left out]"
)

// A Cut says what [ParseBounded] left out of a trace.
type Cut struct {
	// Texts is set when long inputs, outputs or messages were shortened. Each
	// has "[N bytes left out]" at the place.
	Texts    bool
	Messages int
	// Calls counts the calls left out. Every tool that was used still has one.
	Calls int
	// Events counts those of which nothing is known, not even the tool.
	Events int
}

// String lists what was left out. It is empty if nothing was.
func (c Cut) String() string {
	var parts []string
	if c.Texts {
		parts = append(parts, "parts of long texts")
	}
	for i, n := range []int{c.Messages, c.Calls, c.Events} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"messages", "calls", "whole events"}[i]))
		}
	}
	return strings.Join(parts, ", ")
}

// A bound keeps a parse within its memory.
type bound struct {
	cut     Cut
	long    []byte
	pending int // bytes since the last look
}

// next returns a line, with the strings of a long one shortened.
func (bd *bound) next(r *bufio.Reader) ([]byte, error) {
	line, err := r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		bd.long = append(bd.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) && len(bd.long) <= boundEvent {
			line, err = r.ReadSlice('\n')
			bd.long = append(bd.long, line...)
		}
		if line = bd.long; len(line) > boundEvent {
			line, err = bd.shorten(r, err)
		}
	}
	bd.pending += len(line)
	return line, err
}

// shorten reads the rest of the line that starts in bd.long.
func (bd *bound) shorten(r *bufio.Reader, err error) ([]byte, error) {
	isEvent := bytes.HasPrefix(bytes.TrimLeft(bd.long, "\uFEFF \t"), []byte("{"))
	s := shortener{limit: boundString}
	for part := bd.long; ; part, err = r.ReadSlice('\n') {
		if isEvent && len(s.out) <= boundEvent {
			s.write(part)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	switch {
	case !isEvent:
		return bd.long[:boundText], err // enough to count it as malformed
	case len(s.out) > boundEvent:
		bd.cut.Events++
		return nil, err
	}
	bd.cut.Texts = true
	return s.out, err
}

// A shortener copies JSON, cutting each string after about limit bytes.
type shortener struct {
	limit int
	out   []byte

	inString, escaped bool
	digits            int // of a \u escape, still to come
	start, cutAt      int // in out: where the string starts, and where it reached the limit
	dropped           int
}

func (s *shortener) write(p []byte) {
	for _, c := range p {
		switch {
		case !s.inString:
			s.inString, s.start, s.cutAt, s.dropped = c == '"', len(s.out)+1, 0, 0
		case c == '"' && !s.escaped:
			if s.inString = false; s.cutAt > 0 {
				end, _ := redact.Around(s.out[s.start:], s.cutAt-s.start)
				end += s.start
				s.out = fmt.Appendf(s.out[:end], " [%d%s", s.dropped+len(s.out)-end, cutMark)
			}
		default:
			between := !s.escaped && s.digits == 0 && utf8.RuneStart(c)
			if s.digits = max(s.digits-1, 0); s.escaped && c == 'u' {
				s.digits = 4
			}
			s.escaped = c == '\\' && !s.escaped
			if s.cutAt == 0 && len(s.out)-s.start >= s.limit && between {
				s.cutAt = len(s.out)
			}
			if s.cutAt > 0 && len(s.out)-s.cutAt >= redact.Reach { // until then a secret may go on
				s.dropped++
				continue
			}
		}
		s.out = append(s.out, c)
	}
}

// trim makes room in b when it has outgrown its bound.
func (bd *bound) trim(b *builder, cli decoder) {
	if bd.pending < boundStep {
		return
	}
	bd.pending = 0
	if cli != nil {
		cli.compact()
	}
	// Each step frees half, so that the next is far off.
	if b.size() <= boundTrace {
		return
	}
	for _, step := range []func(*builder){bd.shortenOutputs, bd.dropMessages, bd.shortenInputs, bd.dropCalls} {
		if step(b); b.size() <= boundTrace/2 {
			return
		}
	}
}

// finish bounds what came after the last look.
func (bd *bound) finish(b *builder, cli decoder) {
	bd.pending = boundStep
	bd.trim(b, cli)
	for _, text := range []*string{&b.Answer, &b.Error, &b.said} {
		if written(*text) > boundTrace/2 {
			bd.shortenText(text)
		}
	}
	b.Cut = bd.cut
}

// written is the size of a text once it is saved as JSON.
func written[T ~string | ~[]byte](text T) int {
	n := len(text)
	for i := range len(text) {
		if c := text[i]; c < ' ' && c != '\n' && c != '\t' || c == '<' || c == '>' || c == '&' {
			n += len(`\u0000`) - 1
		}
	}
	return n
}

func (c *Call) size() int {
	return itemSize + len(c.ID) + len(c.Parent) + len(c.Name) + len(c.Server) + len(c.Command) + len(c.Path) + written(c.Input) + written(c.Output)
}

func (m *Message) size() int { return itemSize + written(m.Text) + len(m.Parent) }

func (b *builder) size() (n int) {
	for i := range b.Calls {
		n += b.Calls[i].size()
	}
	for i := range b.Messages {
		n += b.Messages[i].size()
	}
	return n
}

// shortenText keeps both ends of a long text, in memory of their own.
func (bd *bound) shortenText(text *string) {
	if len(*text) > 2*boundText {
		*text, bd.cut.Texts = plain.Cut(*text, boundText/2, boundText/2), true
	}
}

func (bd *bound) shortenOutputs(b *builder) {
	for i := range b.Calls {
		bd.shortenText(&b.Calls[i].Output)
	}
	for i := range b.Messages {
		bd.shortenText(&b.Messages[i].Text)
	}
}

func (bd *bound) dropMessages(b *builder) {
	const keep = 250
	if n := len(b.Messages) - 2*keep; n > 0 {
		b.Messages = slices.Delete(b.Messages, keep, keep+n)
		bd.cut.Messages += n
	}
}

func (bd *bound) shortenInputs(b *builder) {
	for i := range b.Calls {
		c := &b.Calls[i]
		bd.shortenText(&c.Command)
		if len(c.Input) > 8*boundText {
			s := shortener{limit: boundText}
			if s.write(c.Input); len(s.out) > 8*boundText {
				s.out = fmt.Appendf(nil, `{"value":"[%d%s"}`, len(c.Input), cutMark)
			}
			c.Input, bd.cut.Texts = s.out, true
		}
	}
}

// dropCalls keeps what tells most: each tool's first call, the latest calls, and
// then, from the start, those that repeat no earlier one.
func (bd *bound) dropCalls(b *builder) {
	type tool struct{ kind, server, name string }
	keep, room := make([]bool, len(b.Calls)), boundTrace/4
	take := func(i int) bool {
		if keep[i] || room < itemSize {
			return keep[i]
		}
		if size := b.Calls[i].size(); size <= room {
			keep[i], room = true, room-size
		}
		return keep[i]
	}
	tools := map[tool]bool{}
	for i, c := range b.Calls {
		if t := (tool{c.Kind, c.Server, c.Name}); !tools[t] {
			if tools[t] = true; !take(i) {
				bd.cut.Events++
			}
		}
	}
	for i := max(0, len(b.Calls)-100); i < len(b.Calls); i++ {
		take(i)
	}
	seed, seen := maphash.MakeSeed(), map[uint64]bool{}
	for i, c := range b.Calls {
		if sum := maphash.Comparable(seed, [...]string{c.Server, c.Name, string(c.Input), c.Status}); !seen[sum] {
			seen[sum] = true
			take(i)
		}
	}

	place := make([]int, len(b.Calls)+1) // how many kept calls come before each
	var calls []Call
	for i, c := range b.Calls {
		if keep[i] {
			calls = append(calls, c)
		}
		place[i+1] = len(calls)
	}
	pending := map[string]int{}
	for id, i := range b.pending {
		if keep[i] {
			pending[id] = place[i]
		}
	}
	for i, m := range b.Messages {
		b.Messages[i].After = place[m.After]
	}
	bd.cut.Calls += len(b.Calls) - len(calls)
	b.Calls, b.pending = calls, pending
}
