// Package bounded limits what readers take in and what their errors say. The
// manual's table of input limits repeats the figures here.
package bounded

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// A Size is the most bytes that a reader takes.
type Size int64

// The sizes, by the kind of input.
const (
	Settings  Size = 1 << 20   // TOML, an agent's settings, front matter, a header line, a reviewer's reply, rewards
	Document  Size = 16 << 20  // a prompt, skill, scenario or rubric
	Record    Size = 64 << 20  // one task or prediction
	YAMLTable Size = 64 << 20  // its parser needs several times the memory of the others
	Table     Size = 256 << 20 // of cases, or of test results
	Event     Size = 256 << 20 // one line of an agent's events
	Addon     Size = 1 << 30   // all files of a skill or plugin, with their dependencies
	Dataset   Size = 8 << 30
	Stored    Size = 8 << 30 // what a run wrote, from memory
)

// ErrExceeded is in the chain of every error about a limit.
var ErrExceeded = errors.New("the limit")

// Exceeded returns an error such as "too wide: the limit is 10 columns".
func Exceeded(problem string, most int64, unit string) error {
	return fmt.Errorf("%s: %w is %d %s", problem, ErrExceeded, most, unit)
}

// Check refuses n bytes if they are more than s.
func (s Size) Check(n int64) error {
	switch {
	case n <= int64(s):
		return nil
	case s%(1<<30) == 0:
		return Exceeded("too large", int64(s>>30), "GiB")
	case s >= 1<<20:
		return Exceeded("too large", int64(s>>20), "MiB")
	}
	return Exceeded("too large", int64(s), "bytes")
}

// Open opens a regular file of at most s. It looks first, since merely opening
// a named pipe can wait for ever.
func (s Size) Open(path string) (file *os.File, size int64, err error) {
	if info, err := os.Stat(path); err == nil {
		if err := s.CheckFile(info); err != nil {
			return nil, 0, fmt.Errorf("%s: %w", path, err)
		}
		size = info.Size()
	}
	file, err = os.Open(path)
	return file, size, err
}

// CheckFile refuses all but a regular file of at most s.
func (s Size) CheckFile(info os.FileInfo) error {
	switch {
	case info.IsDir():
		return errors.New("it is a folder, not a file")
	case !info.Mode().IsRegular():
		return errors.New("it is a pipe, socket or device, which may never end; save its content in a file")
	}
	return s.Check(info.Size())
}

// ReadFile is os.ReadFile for what Open accepts.
func (s Size) ReadFile(path string) ([]byte, error) {
	file, size, err := s.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := data.ReadFrom(s.Reader(file)); err != nil { // the file may be growing
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data.Bytes(), nil
}

// A Reader fails, where an io.LimitedReader would end as though all were read.
type Reader struct {
	r           io.Reader
	most        Size
	read, start int64
}

// Reader returns r, failing once it has given more than s.
func (s Size) Reader(r io.Reader) *Reader { return &Reader{r: r, most: s} }

// Restart counts from an offset in the stream, at which the next value starts.
func (r *Reader) Restart(offset int64) { r.start = offset }

func (r *Reader) Read(p []byte) (int, error) {
	used := r.read - r.start
	if err := r.most.Check(used); err != nil {
		return 0, err
	}
	n, err := r.r.Read(p[:min(int64(len(p)), int64(r.most)-used+1)])
	r.read += int64(n)
	if err == io.EOF && used+int64(n) > int64(r.most) {
		err = nil // the next call refuses
	}
	return n, err
}

// Lines reads lines of a bounded length.
type Lines struct {
	r    *bufio.Reader
	most Size
	long []byte // for lines that exceed r's buffer
}

// Lines returns a reader of r's lines, each of at most s.
func (s Size) Lines(r io.Reader) *Lines { return &Lines{r: bufio.NewReaderSize(r, 64<<10), most: s} }

// Next returns a line that lasts until the next call. The last comes with an error.
func (l *Lines) Next() ([]byte, error) {
	line, err := l.r.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	l.long = append(l.long[:0], line...)
	for errors.Is(err, bufio.ErrBufferFull) {
		line, err = l.r.ReadSlice('\n')
		if err := l.most.Check(int64(len(l.long) + len(line))); err != nil {
			return nil, err
		}
		if cap(l.long)-len(l.long) < len(line) {
			// Left to append, a large slice grows by a quarter and is copied five times over.
			l.long = append(make([]byte, 0, 2*cap(l.long)), l.long...)
		}
		l.long = append(l.long, line...)
	}
	return l.long, err
}
