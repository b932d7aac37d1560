package ends

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gotest.tools/v3/assert"
)

func TestEndsAreKeptHoweverTheyAreWritten(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := make([]byte, r.IntN(200))
		for i := range text {
			text[i] = byte('a' + r.IntN(26))
		}
		b := Buffer{Head: r.IntN(40), Tail: r.IntN(40)}
		for part := range slices.Chunk(text, 1+r.IntN(100)) {
			b.Write(part)
		}
		want := string(text)
		if lost := len(text) - b.Head - b.Tail; lost > 0 {
			want = fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:b.Head], lost, text[len(text)-b.Tail:])
		}
		assert.Equal(t, string(b.Bytes()), want)
		assert.Assert(t, len(b.tail) <= 2*b.Tail)
	}
}

func TestNoWordIsSplit(t *testing.T) {
	b := Buffer{Head: 10, Tail: 10}
	b.Write(bytes.Repeat([]byte("secret "), 10))
	assert.Equal(t, string(b.Bytes()), "secret\n[57 bytes left out]\nsecret ")
}
