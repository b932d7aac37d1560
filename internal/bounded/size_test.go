package bounded

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"gotest.tools/v3/assert"
)

func TestReadersGiveAllOrRefuse(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		most := Size(70_000 + r.IntN(200_000))
		text := strings.Repeat("x", int(most)-2+r.IntN(5))
		all, err := io.ReadAll(most.Reader(iotest.DataErrReader(strings.NewReader(text))))
		line, lineErr := most.Lines(strings.NewReader(text)).Next()
		if len(text) > int(most) {
			assert.ErrorIs(t, err, ErrExceeded)
			assert.ErrorIs(t, lineErr, ErrExceeded)
		} else {
			assert.Assert(t, err == nil && string(all) == text)
			assert.Assert(t, errors.Is(lineErr, io.EOF) && string(line) == text)
		}
	}
}

func TestClipKeepsThePlaceAndTheCause(t *testing.T) {
	err := Clip(errors.Join(errors.New("line 3: "+strings.Repeat("é", 9000)), ErrDepth))
	assert.ErrorIs(t, err, ErrExceeded)
	assert.Assert(t, len(err.Error()) < 2100)
	for _, part := range []string{"line 3: é", "bytes", "100 levels"} {
		assert.ErrorContains(t, err, part)
	}
}
