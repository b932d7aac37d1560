package plain

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/agenteval/agenteval/internal/redact"
)

// Cut keeps at most the first head and the last tail bytes of text, and marks
// what it leaves out. It splits no secret, since half of one matches nothing.
func Cut(text string, head, tail int) string {
	if len(text) <= head+tail {
		return text
	}
	head, _ = redact.Around(text, head)
	_, rest := redact.Around(text, len(text)-tail)
	return string(join([]byte(text[:head]), []byte(text[rest:]), int64(len(text))))
}

// Ends is Cut for output of any size, which is written to it.
type Ends struct {
	Head, Tail int

	head, tail []byte // each with a margin, in which a secret may go on
	written    int64
}

func (e *Ends) Write(p []byte) (int, error) {
	e.written += int64(len(p))
	n, keep := min(len(p), e.Head+redact.Reach-len(e.head)), e.Tail+redact.Reach
	e.head = append(e.head, p[:n]...)
	rest := p[max(0, len(p)-keep):]
	if len(e.tail)+len(rest) > 2*keep {
		e.tail = e.tail[:copy(e.tail, e.tail[len(e.tail)-keep:])]
	}
	e.tail = append(e.tail, rest...)
	return len(p), nil
}

// Cut reports whether more was written than is kept.
func (e *Ends) Cut() bool { return e.written > int64(e.Head+e.Tail) }

// Bytes returns what is kept, with a line in place of what is not.
func (e *Ends) Bytes() []byte {
	if !e.Cut() {
		return slices.Concat(e.head, e.tail[len(e.tail)-(int(e.written)-len(e.head)):])
	}
	// Half a word could be half of a secret that becomes known only later.
	const reach, space = 4 << 10, " \t\r\n"
	head, tail := e.head[:e.Head], e.tail[len(e.tail)-e.Tail:]
	if i := bytes.LastIndexAny(head, space); i >= max(0, len(head)-reach) {
		head = head[:i]
	}
	if i := bytes.IndexAny(tail, space); i >= 0 && i < reach {
		tail = tail[i+1:]
	}
	end, _ := redact.Around(e.head, len(head))
	_, start := redact.Around(e.tail, len(e.tail)-len(tail))
	return join(e.head[:end], e.tail[start:], e.written)
}

// join drops the characters that were split, and puts the mark between the ends.
func join(head, tail []byte, whole int64) []byte {
	for i := len(head) - 1; i >= max(0, len(head)-utf8.UTFMax); i-- {
		if utf8.RuneStart(head[i]) {
			if !utf8.FullRune(head[i:]) {
				head = head[:i]
			}
			break
		}
	}
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	parts := [][]byte{head, fmt.Appendf(nil, "[%d bytes left out]", whole-int64(len(head)+len(tail))), tail}
	return bytes.Join(slices.DeleteFunc(parts, func(part []byte) bool { return len(part) == 0 }), []byte("\n"))
}
