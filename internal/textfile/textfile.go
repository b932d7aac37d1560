// Package textfile turns text files, as editors and shells save them, into
// UTF-8 with no byte-order mark, and streams the JSON records that they hold.
// Line endings are left alone.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agenteval/agenteval/internal/bounded"
)

var errWide = errors.New("the text has zero bytes, as UTF-32 has, and UTF-16 with no byte-order mark; save it as UTF-8")

// Decode returns data as UTF-8 with no byte-order mark. UTF-16 with a mark is
// converted, other wide encodings are refused, and the rest is returned as it is.
func Decode(data []byte) ([]byte, error) {
	text, err := bytes.TrimPrefix(data, []byte("\uFEFF")), error(nil)
	if !utf8.Valid(data) { // the library would copy even a large file that needs no change
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	switch replaced := []byte("\uFFFD"); {
	case bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0:
		return nil, errWide
	case bytes.HasSuffix(text, replaced) && !bytes.HasSuffix(data, replaced) && len(data)%2 != 0:
		return nil, errors.New("the file is UTF-16 but ends in the middle of a character; save it again as UTF-8")
	}
	return text, err
}

// NewReader is Decode for a stream. It reads from r at once.
func NewReader(r io.Reader) io.Reader {
	text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if head, _ := text.Peek(4); bytes.IndexByte(head, 0) >= 0 { // an error comes again with the next read
		return refused{}
	}
	return text
}

type refused struct{}

func (refused) Read([]byte) (int, error) { return 0, errWide }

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
