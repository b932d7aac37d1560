// Package textfile turns text files, as editors and shells save them, into
// UTF-8 with no byte-order mark. Line endings are left alone.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/agenteval/agenteval/internal/bounded"
)

// Decode returns data as UTF-8 with no byte-order mark. UTF-16 and UTF-32 are
// converted. Anything else is returned as it is, valid or not.
func Decode(data []byte) ([]byte, error) {
	enc, mark := detect(data)
	data = data[mark:]
	if enc == nil {
		return data, nil
	}
	if len(data)%2 != 0 {
		return nil, errors.New("the file is UTF-16 but ends in the middle of a character; save it again as UTF-8")
	}
	return enc.NewDecoder().Bytes(data)
}

// NewReader is Decode for a stream. It reads from r at once, to find the encoding.
func NewReader(r io.Reader) io.Reader {
	br := bufio.NewReader(r)
	head, err := br.Peek(4)
	if err != nil && err != io.EOF {
		// Peek has taken the error out of br, so it is handed on here.
		return io.MultiReader(bytes.NewReader(head), failingReader{err})
	}
	enc, mark := detect(head)
	_, _ = br.Discard(mark) // peeked, so it cannot fail
	if enc == nil {
		return br
	}
	return transform.NewReader(br, enc.NewDecoder())
}

// Read returns the decoded content of a regular file.
func Read(path string, most bounded.Size) ([]byte, error) {
	data, err := most.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, err = Decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// detect returns the encoding, nil for UTF-8, and the length of its mark.
func detect(head []byte) (encoding.Encoding, int) {
	little := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	big := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	has := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	switch {
	case has("\xef\xbb\xbf"):
		return nil, 3
	case has("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	case has("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
	case has("\xff\xfe"):
		return little, 2
	case has("\xfe\xff"):
		return big, 2
	case len(head) < 4:
		return nil, 0
	// With no mark, UTF-16 shows by the zero half of its first two characters.
	case head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return little, 0
	case head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		return big, 0
	}
	return nil, 0
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }
