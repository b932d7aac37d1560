package plain

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"
)

// Cut keeps at most the first head and the last tail bytes of text, and marks
// what it leaves out. Redact first: half of a secret matches nothing.
func Cut(text string, head, tail int) string {
	if len(text) <= head+tail {
		return text
	}
	return string(join([]byte(text[:head]), []byte(text[len(text)-tail:]), int64(len(text))))
}

// Ends is Cut for output of any size, which is written to it.
type Ends struct {
	Head, Tail int

	head, tail []byte
	written    int64
}

func (e *Ends) Write(p []byte) (int, error) {
	e.written += int64(len(p))
	n := min(len(p), e.Head-len(e.head))
	e.head = append(e.head, p[:n]...)
	rest := p[max(n, len(p)-e.Tail):]
	if len(e.tail)+len(rest) > 2*e.Tail {
		e.tail = e.tail[:copy(e.tail, e.tail[len(e.tail)-e.Tail:])]
	}
	e.tail = append(e.tail, rest...)
	return len(p), nil
}

// Cut reports whether more was written than is kept.
func (e *Ends) Cut() bool { return e.written > int64(e.Head+e.Tail) }

// Bytes returns what is kept, with a line in place of what is not.
func (e *Ends) Bytes() []byte {
	if !e.Cut() {
		return slices.Concat(e.head, e.tail)
	}
	// Output is redacted only later, and half a word could be half a secret.
	const reach, space = 4 << 10, " \t\r\n"
	head, tail := e.head, e.tail[len(e.tail)-e.Tail:]
	if i := bytes.LastIndexAny(head, space); i >= max(0, len(head)-reach) {
		head = head[:i]
	}
	if i := bytes.IndexAny(tail, space); i >= 0 && i < reach {
		tail = tail[i+1:]
	}
	return join(head, tail, e.written)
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
