package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
)

const (
	key    = "sk-made-up-0123456789"
	oddKey = `ma/de"up\n<key>é😀`
)

// fresh gives the test the rules of a new process, with two secrets.
func fresh(t testing.TB) {
	for _, name := range KeyVariables {
		t.Setenv(name, "")
	}
	published.Store(nil)
	Secret(key)
	Secret(oddKey)
}

func TestString(t *testing.T) {
	fresh(t)
	for in, want := range map[string]string{
		"KEY=" + key + "\n":                  "KEY=[REDACTED]\n",
		key + key:                            "[REDACTED][REDACTED]",
		"a " + oddKey + " b":                 "a [REDACTED] b",
		`sk\u002dmade-up-0123456789!`:        "[REDACTED]!",
		"Authorization: Bearer " + key:       "Authorization: Bearer [REDACTED]",
		"Authorization: Bearer a.b_~+/=-, x": "Authorization: Bearer <redacted>, x",
		"authorization: bearer abc":          "authorization: bearer <redacted>",
		"Bearer Bearer abc":                  "Bearer <redacted> <redacted>",
		`GET /?_ijt=abc&x=1 "/a?b&_ijt=d%2"`: `GET /?_ijt=<redacted>&x=1 "/a?b&_ijt=<redacted>"`,
		`sent "x-ijt": "a\"b", "y": "z"`:     `sent "x-ijt": "<redacted>", "y": "z"`,
		"X-Ijt: abc\nnext":                   "X-Ijt: <redacted>\nnext",
		"tcp://h:1#jt=abc-1&p=IU":            "tcp://h:1#jt=<redacted>&p=IU",

		`{"X-Ijt":["abc"],"n":1}`:                `{"X-Ijt":["<redacted>"],"n":1}`,
		`{"u":"/?a=1\u0026_ijt=abc\u0026b=2"}`:   `{"u":"/?a=1&_ijt=<redacted>&b=2"}`,
		`{"log":"{\"x-ijt\": \"abc\",\"y\":1}"}`: `{"log":"{\"x-ijt\": \"<redacted>\",\"y\":1}"}`,
		`log: "Bearer ab\/cd\nnext"`:             `log: "Bearer <redacted>\nnext"`,
		`log: "\\\"x-ijt\\\":\\\"abc\\\" end"`:   `log: "\\\"x-ijt\\\":\\\"<redacted>\\\" end"`,
	} {
		assert.Equal(t, String(in), want)
		assert.Equal(t, String(want), want, "a rescan changed it")
	}
}

func TestOtherTextSurvives(t *testing.T) {
	fresh(t)
	Secret("dummy")
	for _, s := range []string{
		"", "the bearer of bad news", "Bearer\nnext", "my_ijt=3", "?_ijt=&a", `"x-ijt": ""`, "a dummy",
		`C:\new\u12 \ud83d`, "\xff\xfe", `{"a":"?_ijt=\u003credacted\u003e","x-ijt":"\u003credacted\u003e"}`,
	} {
		assert.Equal(t, String(s), s)
	}
}

func TestCleanInputIsNotCopied(t *testing.T) {
	fresh(t)
	in := []byte(`{"text":"nothing here"}`)
	assert.Assert(t, &Bytes(in)[0] == &in[0])
	assert.Assert(t, &Rules{}.JSON(in)[0] == &in[0])
}

func TestEnvironmentKeysAreSecrets(t *testing.T) {
	fresh(t)
	t.Setenv("GEMINI_API_KEY", "made-up-gemini-key\n")
	assert.Equal(t, String("<made-up-gemini-key>"), "<[REDACTED]>")
}

func TestPatterns(t *testing.T) {
	fresh(t)
	var r Rules
	for _, expr := range []string{`token=\S+`, `"password":"[^"]*"`, `[A-Z]{8}`, `q*`, `\b4\d{15}\b`} {
		r = append(r, regexp.MustCompile(expr))
	}
	end := r.Begin()
	for in, want := range map[string]string{
		"a token=abc b " + key:                    "a <redacted> b [REDACTED]",
		"x\n" + `{"a":"token=abc","b":1}` + "\ny": "x\n" + `{"a":"<redacted>","b":1}` + "\ny",
		`{"password":"abc","b":"c"}`:              `{"password":"<redacted>","b":"c"}`,
		`{"card":4000000000000002}`:               `{"card":"<redacted>"}`,
	} {
		assert.Equal(t, String(in), want)
		assert.Equal(t, String(want), want, "a rescan changed it")
	}
	assert.Equal(t, string(r.JSON([]byte(`"token=abc"`))), `"<redacted>"`)
	assert.Equal(t, Rules{}.Log("token=abc"), "token=abc", "it reached another suite")
	end()
	assert.Equal(t, String("token=abc"), "token=abc", "it outlived its suite")
}

func TestSecretOfSeveralLines(t *testing.T) {
	fresh(t)
	Secret("first-line\nsecond-line")
	var out bytes.Buffer
	w := Rules{}.LogWriter(&out)
	_, _ = io.WriteString(w, "a first-line\n")
	_, _ = io.WriteString(w, "second-line b")
	assert.NilError(t, w.Close())
	assert.Equal(t, out.String(), "a [REDACTED]\n[REDACTED] b")
}

// Whatever the nesting and the splits, the secrets go and all else stays.
func TestProperty(t *testing.T) {
	fresh(t)
	rng := rand.New(rand.NewPCG(1, 2))
	pieces := [][2]string{
		{key, keyMark}, {oddKey, keyMark},
		{"Bearer t0k/en=", "Bearer " + tokenMark},
		{"/a?b=1&_ijt=t0k&c", "/a?b=1&_ijt=" + tokenMark + "&c"},
		{`"x-ijt": "t0k"`, `"x-ijt": "` + tokenMark + `"`},
		{"tcp://h:1#jt=t0k", "tcp://h:1#jt=" + tokenMark},
	}
	for _, s := range []string{"word", "\n", `"`, `\`, "<é>", "\t", "{}"} {
		pieces = append(pieces, [2]string{s, s})
	}
	for range 1000 {
		var in, want string
		for range rng.IntN(8) {
			p := pieces[rng.IntN(len(pieces))]
			in, want = in+p[0]+" ", want+p[1]+" "
		}
		depth := rng.IntN(4)
		for range depth {
			b, err := json.Marshal([]string{in})
			assert.NilError(t, err)
			in = string(b)
		}
		var out bytes.Buffer
		w := Rules{}.LogWriter(&out)
		for rest := in; rest != ""; {
			n := 1 + rng.IntN(min(len(rest), 9))
			_, _ = io.WriteString(w, rest[:n])
			rest = rest[n:]
		}
		assert.NilError(t, w.Close())
		got := out.String()
		assert.Equal(t, got, String(in))
		assert.Equal(t, got, String(got))
		for range depth {
			var list []string
			assert.NilError(t, json.Unmarshal([]byte(got), &list), got)
			got = list[0]
		}
		assert.Equal(t, got, want, in)
	}
}

func TestLongLineIsCutOutsideSecrets(t *testing.T) {
	fresh(t)
	const secret = ` Bearer abc ` + key + ` `
	for shift := 0; shift < len(secret); shift += 3 {
		head := strings.Repeat(".", maxLine+1-holdBack-shift)
		tail := strings.Repeat(".", maxLine+1-len(head)-len(secret))
		var out bytes.Buffer
		w := Rules{}.LogWriter(&out)
		_, _ = io.WriteString(w, head+secret+tail)
		assert.Assert(t, out.Len() > 0, "the line was held whole")
		assert.NilError(t, w.Close())
		assert.Assert(t, out.String() == head+" Bearer <redacted> [REDACTED] "+tail, "shift %d", shift)
	}
}

func TestEndlessTokenTakesBoundedMemory(t *testing.T) {
	fresh(t)
	var out bytes.Buffer
	w := Rules{}.LogWriter(&out)
	_, _ = io.WriteString(w, "a Bearer ")
	for range 20 {
		_, _ = w.Write(bytes.Repeat([]byte("t"), 64<<10))
		assert.Assert(t, len(w.(*writer).held) <= maxLine)
	}
	_, _ = io.WriteString(w, " b")
	assert.NilError(t, w.Close())
	assert.Equal(t, out.String(), "a Bearer <redacted> b")
}

func TestWriterReportsErrors(t *testing.T) {
	fresh(t)
	full := errors.New("disk full")
	r, pipe := io.Pipe()
	r.CloseWithError(full)
	w := Rules{}.LogWriter(pipe)
	_, err := fmt.Fprintln(w, "line")
	assert.ErrorIs(t, err, full)
	assert.ErrorIs(t, w.Close(), full)
}
