package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/agenteval/agenteval/internal/bounded"
)

// A Record is one value, or the reason why it could not be read.
type Record struct {
	Where string // "line 3" or "record 3"
	Key   string // in the object around it, if any
	Data  json.RawMessage
	Err   error
}

// Parquet yields the rows of a Parquet file as JSON objects. It is nil unless
// arena/task/parquet is imported, so that nobody else compiles that code.
// It refuses a file that unpacks to more than most.
var Parquet func(file io.ReaderAt, size int64, most bounded.Size) iter.Seq[Record]

// Records yields the values in r, holding one in memory at a time. In JSON Lines it
// goes on after a bad line; elsewhere a syntax error is the last record. So is a
// value of more than most, or a long stretch of white space.
func Records(r io.Reader, most bounded.Size) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		checked := func(rec Record) bool {
			if rec.Err == nil && !utf8.Valid(rec.Data) {
				rec.Err = errNotUTF8
			}
			return yield(rec)
		}
		br := bufio.NewReaderSize(NewReader(r), 1<<16)
		head, byLine, err := sniff(br, most)
		if err != nil {
			yield(Record{Where: "line 1", Err: err})
			return
		}
		if all := io.MultiReader(bytes.NewReader(head), br); byLine {
			lines(all, most, checked)
		} else {
			newStream(all, most).values(checked)
		}
	}
}

var errNotUTF8 = errors.New("the text is not UTF-8; save the file as UTF-8")

const space = " \t\r\n"

// sniff reads just enough to tell whether every line is a value of its own.
func sniff(br *bufio.Reader, most bounded.Size) (head []byte, byLine bool, err error) {
	// An array may be one line of any length. An error comes again with the next read.
	if start, _ := br.Peek(br.Size()); bytes.HasPrefix(bytes.TrimLeft(start, space), []byte("[")) {
		return nil, false, nil
	}
	var line []byte
	for start := 0; len(line) == 0 && err == nil; {
		var part []byte
		part, err = br.ReadSlice('\n')
		if err := cmp.Or(most.Check(int64(len(head)+len(part))), bounded.Document.Check(int64(start))); err != nil {
			return nil, false, err
		}
		if head = append(head, part...); errors.Is(err, bufio.ErrBufferFull) {
			err = nil
		} else {
			line, start = bytes.TrimSpace(head[start:]), len(head)
		}
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, false, err
	case len(line) == 0 || line[0] == '[':
		return head, false, nil
	case json.Valid(line):
		return head, true, nil
	}
	// Either the first line is damaged, or an object goes on over several lines.
	rest, _ := br.Peek(64)
	rest = bytes.TrimLeft(rest, "\r\n")
	return head, bytes.HasPrefix(rest, []byte("{")) && !bytes.HasSuffix(line, []byte("[")), nil
}

func lines(r io.Reader, most bounded.Size, yield func(Record) bool) {
	all := most.Lines(r)
	for n, blank := 1, 0; ; n++ {
		line, err := all.Next()
		// Files that were joined with cat keep their byte-order marks.
		data := bytes.Trim(line, space+"\ufeff")
		if blank += len(line); len(data) > 0 {
			blank = 0
		} else if err == nil {
			if err = bounded.Document.Check(int64(blank)); err == nil {
				continue
			}
		}
		rec := Record{Where: fmt.Sprintf("line %d", n)}
		if err != nil && !errors.Is(err, io.EOF) {
			rec.Err = err
			yield(rec)
			return
		}
		if rec.Data = bytes.Clone(data); len(data) > 0 {
			if !json.Valid(rec.Data) {
				rec.Err = fmt.Errorf("not valid JSON: %w", json.Unmarshal(rec.Data, new(struct{})))
			}
			if !yield(rec) {
				return
			}
		}
		if err != nil {
			return
		}
	}
}

// A stream decodes values of a bounded size, and knows its line.
type stream struct {
	*json.Decoder
	bound   *bounded.Reader
	counter *lineCounter
	source  *bufio.Reader
}

func newStream(r io.Reader, most bounded.Size) stream {
	s := stream{source: bufio.NewReader(r)}
	s.counter = &lineCounter{r: s.source}
	s.bound = most.Reader(s.counter)
	s.Decoder = json.NewDecoder(s.bound)
	return s
}

func (s stream) next() (data json.RawMessage, err error) {
	err = s.Decode(&data)
	s.bound.Restart(s.InputOffset())
	return data, err
}

func (s stream) failure(err error) Record {
	rest, _ := io.ReadAll(s.Buffered())
	rest = bytes.TrimLeft(rest, ","+space)
	if !errors.Is(err, bounded.ErrExceeded) {
		if syntax := (*json.SyntaxError)(nil); errors.As(json.Unmarshal(rest, new(struct{})), &syntax) && syntax.Error() == err.Error() {
			rest = rest[max(0, min(int(syntax.Offset)-1, len(rest))):]
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file is cut off")
		}
		err = fmt.Errorf("not valid JSON, so nothing after it is read: %w", err)
	}
	return Record{Where: fmt.Sprintf("line %d", s.counter.n-bytes.Count(rest, []byte("\n"))+1), Err: err}
}

func (s stream) values(yield func(Record) bool) {
	inArray := false
	for n := 1; ; {
		if more := s.More(); !more || !inArray && nextByte(s.Decoder) == '[' {
			_, err := s.Token() // a bracket, or the end
			if errors.Is(err, io.EOF) && !inArray {
				return
			} else if err != nil {
				yield(s.failure(err))
				return
			}
			inArray = more
			continue
		}
		data, err := s.next()
		if err != nil {
			yield(s.failure(err))
			return
		}
		if !yield(Record{Where: fmt.Sprintf("record %d", n), Data: data}) {
			return
		}
		n++
	}
}

// nextByte is the byte at which More has stopped.
func nextByte(dec *json.Decoder) byte {
	var b [1]byte
	_, _ = dec.Buffered().Read(b[:]) // zero will do if there is none
	return b[0]
}

type lineCounter struct {
	r io.Reader
	n int
}

// Read fills p, since a json.Decoder scans a run of white space again after each read.
func (c *lineCounter) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = c.r.Read(p[n:])
		n += more
	}
	c.n += bytes.Count(p[:n], []byte("\n"))
	return n, err
}
