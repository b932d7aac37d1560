package textfile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"gotest.tools/v3/assert"
)

func TestEncodings(t *testing.T) {
	for name, tc := range map[string]struct{ in, want string }{
		"empty":         {"", ""},
		"short":         {"a", "a"},
		"plain":         {"né\r\n", "né\r\n"},
		"invalid bytes": {"n\xe9e\n", "n\xe9e\n"},
		"UTF-8 mark":    {"\xef\xbb\xbfné", "né"},
		"only a mark":   {"\xef\xbb\xbf", ""},
		"UTF-16LE":      {"\xff\xfen\x00\xe9\x00\x3d\xd8\x00\xde", "né😀"},
		"UTF-16BE":      {"\xfe\xff\x00n\x00\xe9", "né"},
		"mark, invalid": {"\xef\xbb\xbfn\xe9e", "n\xe9e"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Decode([]byte(tc.in))
			assert.NilError(t, err)
			assert.Equal(t, string(got), tc.want)

			got, err = io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(tc.in))))
			assert.NilError(t, err)
			assert.Equal(t, string(got), tc.want)
		})
	}
}

func TestErrors(t *testing.T) {
	for _, wide := range []string{"n\x00\xe9\x00", "\x00n\x00\xe9", "\xff\xfe\x00\x00n\x00\x00\x00", "\x00\x00\xfe\xff\x00\x00\x00n", "n\x00\x00\x00"} {
		_, err := Decode([]byte(wide))
		assert.ErrorIs(t, err, errWide)
		_, err = io.ReadAll(NewReader(strings.NewReader(wide)))
		assert.ErrorIs(t, err, errWide)
	}

	_, err := Decode([]byte("\xff\xfen\x00e"))
	assert.ErrorContains(t, err, "middle of a character")

	broken := errors.New("disk")
	_, err = io.ReadAll(NewReader(iotest.ErrReader(broken)))
	assert.ErrorIs(t, err, broken)
}
