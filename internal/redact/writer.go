package redact

import (
	"bytes"
	"io"
	"slices"
	"sync"
)

const (
	maxLine  = 1 << 20  // a longer line is written in parts
	holdBack = 64 << 10 // of which this much waits, since a secret may start in it
	edge     = 1 << 10  // what is kept of each end of a token that does not end
)

// LogWriter applies [Rules.Log] to what passes to w, however it is split
// across writes. It holds back an unfinished line, and events that may hold the
// start of a secret, up to a bound; so a user's pattern is sure to match only
// within a line, or a text that events cut. Close writes what is held, and
// does not close w.
func (r Rules) LogWriter(w io.Writer) io.WriteCloser {
	return &writer{w: w, finder: func() finder { return r.finder(anyToken) }}
}

// SealWriter is LogWriter for [Rules.Seal].
func (r Rules) SealWriter(w io.Writer, public ...string) io.WriteCloser {
	return &writer{w: w, finder: func() finder { return r.sealer(public) }}
}

type writer struct {
	finder func() finder // asked each time, since secrets become known meanwhile

	mu   sync.Mutex
	w    io.Writer
	held []byte
	kept int // how much of held had to wait at the last look
	err  error
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for part := range slices.Chunk(p, maxLine) {
		if i := bytes.LastIndexByte(part, '\n'); i >= 0 {
			w.held = append(w.held, part[:i+1]...)
			// What waits is searched again, so that is done only as it grows.
			if w.kept < 4*edge || len(w.held) > min(2*w.kept, maxLine) {
				w.flush(w.finder().settled(borrow(w.held)))
			}
			part = part[i+1:]
		}
		w.held = append(w.held, part...)
		if len(w.held) > maxLine {
			w.flushPart()
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush(len(w.held))
	return w.err
}

func (w *writer) flush(n int) {
	if f := w.finder(); f.sealing {
		w.emit([]byte(f.seal(string(w.held[:n]))))
	} else {
		w.emit(f.bytes(w.held[:n]))
	}
	w.held = append(w.held[:0], w.held[n:]...)
	w.kept = len(w.held)
}

// flushPart writes the start of a long line, cut where no secret is split.
func (w *writer) flushPart() {
	s := string(w.held)
	cut := len(s) - holdBack
	for floor := cut - edge; cut > floor && s[cut-1] == '\\'; {
		cut--
	}
	f := w.finder()
	spans := f.findSealed(s)
	rest, n := s[cut:], 0
	for _, sp := range spans {
		if sp.from >= cut {
			break
		}
		if sp.end > len(s)-edge && sp.end-sp.start > 2*edge {
			// The token may go on. Its middle would be hidden anyway.
			cut, rest = sp.from, s[sp.from:sp.start+edge]+s[sp.end-edge:]
			if n > 0 {
				cut = max(cut, spans[n-1].end)
			}
			break
		}
		if sp.end > cut {
			cut, rest = sp.end, s[sp.end:]
		}
		n++
	}
	w.emit([]byte(f.replace(s[:cut], spans[:n])))
	w.held = append(w.held[:0], rest...)
}

func (w *writer) emit(p []byte) {
	if w.err == nil && len(p) > 0 {
		_, w.err = w.w.Write(p)
	}
}
