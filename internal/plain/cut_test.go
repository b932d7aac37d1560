package plain

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/redact"
)

func TestCut(t *testing.T) {
	assert.Equal(t, Cut("abcdef", 3, 3), "abcdef")
	assert.Equal(t, Cut("abcdef", 2, 1), "ab\n[3 bytes left out]\nf")
	assert.Equal(t, Cut("abcdef", 0, 2), "[4 bytes left out]\nef")
	assert.Equal(t, Cut("ééé", 3, 0), "é\n[4 bytes left out]")
}

func TestCutAccountsForEveryByteAndSplitsNoCharacter(t *testing.T) {
	random, mark := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`\n?\[(\d+) bytes left out\]\n?`)
	for range 2000 {
		var whole strings.Builder
		ends := Ends{Head: random.IntN(20), Tail: random.IntN(20)}
		for range random.IntN(30) {
			piece := []string{"a", "é", "語", "🙂", " ", "a longer piece"}[random.IntN(6)]
			whole.WriteString(piece)
			_, _ = ends.Write([]byte(piece))
		}
		text := whole.String()
		for _, got := range []string{Cut(text, ends.Head, ends.Tail), string(ends.Bytes())} {
			assert.Assert(t, utf8.ValidString(got), "%q", got)
			if !ends.Cut() {
				assert.Equal(t, got, text)
				continue
			}
			kept := mark.Split(got, 2)
			left, _ := strconv.Atoi(mark.FindStringSubmatch(got)[1])
			assert.Equal(t, text[:len(kept[0])]+text[len(kept[0])+left:], kept[0]+kept[1])
		}
	}
}

func TestACutSplitsNoSecret(t *testing.T) {
	const phrase, token = "QQQ WWW-4711 ZZZ", "Bearer QW3ZQW7ZQW1ZQW9ZQW5Z"
	redact.Secret(phrase)
	filler := strings.Repeat(",", 3*redact.Reach)
	for _, secret := range []string{phrase, token} {
		text := filler + secret + filler + secret + filler
		for n := range len(secret) + 1 {
			ends := Ends{Head: len(filler) + n, Tail: len(filler) + n}
			for piece := range slices.Chunk([]byte(text), 1000) {
				_, _ = ends.Write(piece)
			}
			for _, got := range []string{Cut(text, ends.Head, ends.Tail), string(ends.Bytes())} {
				assert.Assert(t, len(got) > 2*len(filler) && !strings.ContainsAny(redact.String(got), "QWZ"), strings.ReplaceAll(got, ",", ""))
			}
		}
	}
}
