package testlog

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/agenteval/agenteval/internal/plain"
)

const (
	logHead    = 2 << 20
	logTail    = 6 << 20
	maxResults = 12 << 20 // of the lines between that may hold a result
	maxRare    = 4 << 20  // of the others
	maxAlike   = 200      // after which lines that differ only in digits are noise
	maxLine    = 4 << 10
)

// A Log takes a test run's output, of any size. It keeps both ends whole and,
// of what lies between, the lines that may hold a result or are unlike the rest.
type Log struct {
	// Format is that of the output, if it is known.
	Format Format
	// Dropped counts the bytes left out.
	Dropped int64
	// Overflow is set when lines that may hold a result are among them.
	Overflow bool

	head, middle, recent []byte
	last                 []byte // the last line of middle
	results, rare        int
	shapes               map[uint64]int
}

func (l *Log) Write(p []byte) (int, error) {
	if l.recent = append(l.recent, p...); len(l.recent) <= logHead+2*logTail {
		return len(p), nil
	}
	old := l.recent[:lineEnd(l.recent, len(l.recent)-logTail)]
	rest := l.recent[len(old):]
	if l.shapes == nil {
		l.head, l.shapes = bytes.Clone(old[:lineEnd(old, logHead)]), map[uint64]int{}
		old = old[len(l.head):]
	}
	for line := range bytes.Lines(old) {
		l.sift(line)
	}
	l.recent = l.recent[:copy(l.recent, rest)]
	return len(p), nil
}

// lineEnd returns where a line ends, at or before at, unless that one is very long.
func lineEnd(text []byte, at int) int {
	if i := bytes.LastIndexByte(text[:at], '\n'); i >= at-1<<20 {
		return i + 1
	}
	return at
}

func (l *Log) sift(line []byte) {
	l.Dropped += int64(len(line))
	if len(line) > maxLine {
		short := plain.Ends{Head: maxLine / 2, Tail: maxLine / 2}
		_, _ = short.Write(line)
		line = short.Bytes()
	}
	switch own := For(l.Format).keepOwn; {
	case bytes.Equal(line, l.last):
		return
	case mayHoldResult(line) || own != nil && own(line):
		if l.results += len(line); l.results > maxResults {
			l.Overflow = true
			return
		}
	case l.rare > maxRare:
		return
	default:
		shape := shapeOf(line)
		if l.shapes[shape] >= maxAlike {
			return
		}
		l.shapes[shape]++
		l.rare += len(line) + 32
	}
	l.middle = append(l.middle, line...)
	l.last = l.middle[len(l.middle)-len(line):]
	l.Dropped -= int64(len(line))
}

// shapeOf hashes a line without its digits.
func shapeOf(line []byte) (sum uint64) {
	for _, c := range line {
		if c < '0' || c > '9' {
			sum = sum*1099511628211 + uint64(c)
		}
	}
	return sum
}

// mayHoldResult reports whether some runner, a marker or a canary may need line.
func mayHoldResult(line []byte) bool {
	if bytes.Contains(line, []byte("canary Q")) {
		return true
	}
	return !slices.ContainsFunc(runners, func(r *Runner) bool { return r.noise != nil && r.noise(line) }) &&
		(holdsAny(line, ">>>>> ") || slices.ContainsFunc(runners, func(r *Runner) bool { return r.keep != nil && r.keep(line) }))
}

func holdsAny(line []byte, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(line, []byte(text)) })
}

func startsWithAny(line []byte, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.HasPrefix(line, []byte(text)) })
}

// Bytes returns what is kept, with a line on each side of the part that has gaps.
func (l *Log) Bytes() []byte {
	if l.head == nil {
		return l.recent
	} else if l.Dropped == 0 {
		return slices.Concat(l.head, l.middle, l.recent)
	}
	opening := fmt.Appendf(nil, "\n[%d bytes are left out between here and the next such mark]\n", l.Dropped)
	return slices.Concat(l.head, opening, l.middle, []byte("\n[from here on the log is whole]\n"), l.recent)
}
