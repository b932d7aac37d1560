package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// AppendJSON appends to b exactly what [json.Marshal] makes of t. It is several
// times faster on the plain rows that large offline suites consist of.
func (t *Trial) AppendJSON(b []byte) ([]byte, error) {
	e := encoder{b: b}
	e.string(`{"id":`, t.ID)
	e.string(`,"agent":`, t.Agent)
	e.string(`,"arm":`, t.Arm)
	e.int(`,"repeat":`, t.Repeat)
	e.string(`,"outcome":`, string(t.Outcome))
	e.string(`,"reason":`, t.Reason)
	e.raw(`,"actual":`, t.Actual)
	e.grading(t)
	e.raw(`,"expected":`, t.Expected)
	e.circumstances(t)
	if e.err != nil {
		return b, fmt.Errorf("case %q: %w", t.ID, e.err)
	}
	return append(e.b, '}'), nil
}

func (e *encoder) grading(t *Trial) {
	if len(t.Scores) > 0 {
		e.scores(`,"scores":`, t.Scores)
	}
	if t.Detail != nil {
		e.marshal(`,"detail":`, t.Detail)
	}
}

func (e *encoder) circumstances(t *Trial) {
	e.optional(`,"task":`, t.Task)
	e.optional(`,"source":`, t.Source)
	e.optional(`,"boundary":`, t.Boundary)
	if t.Usage != nil {
		e.marshal(`,"usage":`, t.Usage)
	}
	e.float(`,"seconds":`, t.Seconds)
	if len(t.Evidence) > 0 {
		e.marshal(`,"evidence":`, t.Evidence)
	}
	e.optional(`,"reusedFrom":`, t.ReusedFrom)
	e.optional(`,"attemptFrom":`, t.AttemptFrom)
}

// hashResults hashes the encoded values, so that a trial read back from a
// journal or a report hashes as it did when it was fresh.
func hashResults(trials []Trial) string {
	h := sha256.New()
	e := encoder{unchecked: true}
	for i := range trials {
		t := &trials[i]
		e.b = e.b[:0]
		for _, s := range [...]string{t.ID, t.Agent, t.Arm, string(t.Outcome)} {
			e.string("", validUTF8(s))
		}
		e.int("", t.Repeat)
		e.raw(",", t.Expected)
		e.raw(",", t.Actual)
		e.scores(",", t.Scores)
		if t.Detail != nil {
			for _, test := range slices.SortedFunc(slices.Values(t.Detail.Tests), compareTests) {
				e.string(",", validUTF8(test.Name))
				e.string(",", validUTF8(test.Status))
			}
		}
		e.text("\n")
		h.Write(e.b)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func compareTests(a, b Test) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Status, b.Status))
}

// validUTF8 replaces bad bytes as a trip through JSON does.
func validUTF8(s string) string { return strings.Map(func(r rune) rune { return r }, s) }

// An encoder appends JSON values, each after a literal prefix. It leaves all
// but the plain ones to encoding/json. Its output is safe in a script element.
type encoder struct {
	b   []byte
	err error
	// unchecked saves validating raw JSON, for output that nothing will parse.
	unchecked bool
}

// literal marks the bytes that stand for themselves in a JSON string.
var literal = func() (set [256]bool) {
	for c := ' '; c <= '~'; c++ {
		set[c] = !strings.ContainsRune(`"\<>&`, c)
	}
	return set
}()

func (e *encoder) text(s string) { e.b = append(e.b, s...) }

func (e *encoder) marshal(prefix string, v any) {
	data, err := json.Marshal(v)
	if e.err == nil {
		e.err = err
	}
	e.b = append(append(e.b, prefix...), data...)
}

func (e *encoder) string(prefix, s string) {
	for i := range len(s) {
		if !literal[s[i]] {
			e.marshal(prefix, s)
			return
		}
	}
	e.b = append(append(append(append(e.b, prefix...), '"'), s...), '"')
}

func (e *encoder) optional(prefix, s string) {
	if s != "" {
		e.string(prefix, s)
	}
}

func (e *encoder) int(prefix string, n int) {
	e.b = strconv.AppendInt(append(e.b, prefix...), int64(n), 10)
}

func (e *encoder) float(prefix string, f float64) {
	if a := math.Abs(f); a == 0 || a >= 1e-6 && a < 1e21 {
		e.b = strconv.AppendFloat(append(e.b, prefix...), f, 'f', -1, 64)
		return
	}
	e.marshal(prefix, f)
}

func (e *encoder) raw(prefix string, raw json.RawMessage) {
	switch {
	case raw == nil:
		e.text(prefix)
		e.text("null")
	case isCompact(raw) && (e.unchecked || json.Valid(raw)):
		e.b = append(append(e.b, prefix...), raw...)
	default:
		e.marshal(prefix, raw)
	}
}

// isCompact reports whether raw surely has nothing to strip or to escape.
func isCompact(raw []byte) bool {
	quoted := false
	for _, c := range raw {
		if c == '"' {
			quoted = !quoted
		} else if !literal[c] || c == ' ' && !quoted {
			return false
		}
	}
	return true
}

func (e *encoder) scores(prefix string, scores map[string]float64) {
	e.text(prefix)
	e.text("{")
	if len(scores) > 0 {
		comma := ""
		for _, name := range slices.Sorted(maps.Keys(scores)) {
			e.string(comma, name)
			e.float(":", scores[name])
			comma = ","
		}
	}
	e.text("}")
}
