// Package ends keeps the start and the end of output that may be of any size.
package ends

import (
	"bytes"
	"fmt"
	"slices"
)

// A Buffer keeps the first Head and the last Tail bytes that are written to it.
type Buffer struct {
	Head, Tail int

	head, tail []byte
	written    int64
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.written += int64(len(p))
	n := min(len(p), b.Head-len(b.head))
	b.head = append(b.head, p[:n]...)
	rest := p[max(n, len(p)-b.Tail):]
	if len(b.tail)+len(rest) > 2*b.Tail {
		b.tail = b.tail[:copy(b.tail, b.tail[len(b.tail)-b.Tail:])]
	}
	b.tail = append(b.tail, rest...)
	return len(p), nil
}

// Cut reports whether more was written than is kept.
func (b *Buffer) Cut() bool { return b.written > int64(b.Head+b.Tail) }

// Bytes returns what is kept, with a line in place of what is not.
func (b *Buffer) Bytes() []byte {
	if !b.Cut() {
		return slices.Concat(b.head, b.tail)
	}
	// Half a word could be half a secret, which no filter would know.
	const reach, space = 4 << 10, " \t\r\n"
	head, tail := b.head, b.tail[len(b.tail)-b.Tail:]
	if i := bytes.LastIndexAny(head, space); i >= max(0, len(head)-reach) {
		head = head[:i]
	}
	if i := bytes.IndexAny(tail, space); i >= 0 && i < reach {
		tail = tail[i+1:]
	}
	return slices.Concat(head, fmt.Appendf(nil, "\n[%d bytes left out]\n", b.written-int64(len(head)+len(tail))), tail)
}
