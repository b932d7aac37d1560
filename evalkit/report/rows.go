package report

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// Most trials of a large suite are a few plain values, and encoding those by
// reflection would cost more than running them.

// bare reports whether t has none of the fields that JSON leaves out when empty.
func (t *Trial) bare() bool {
	return t.Task == "" && t.Source == "" && t.Boundary == "" && t.ReusedFrom == "" && t.AttemptFrom == "" && t.NotJudgedAgain == "" &&
		len(t.Scores) == 0 && t.Detail == nil && t.Usage == nil && len(t.Evidence) == 0
}

// appendJSON appends what json.Marshal gives for t.
func (t *Trial) appendJSON(b []byte) ([]byte, error) {
	usual := t.Seconds == 0 || t.Seconds >= 1e-6 && t.Seconds < 1e21 // with no exponent
	if !t.bare() || !usual || !isCompact(t.Expected) || !bytes.Equal(t.Actual, t.Expected) || !json.Valid(t.Expected) {
		data, err := json.Marshal(t)
		return append(b, data...), err
	}
	b = appendString(append(b, `{"id":`...), t.ID)
	b = appendString(append(b, `,"agent":`...), t.Agent)
	b = appendString(append(b, `,"arm":`...), t.Arm)
	b = strconv.AppendInt(append(b, `,"repeat":`...), int64(t.Repeat), 10)
	b = appendString(append(b, `,"outcome":`...), t.Outcome)
	b = appendString(append(b, `,"reason":`...), t.Reason)
	b = append(append(b, `,"actual":`...), t.Actual...)
	b = append(append(b, `,"expected":`...), t.Expected...)
	if t.Content != "" {
		b = appendString(append(b, `,"content":`...), t.Content)
	}
	return append(strconv.AppendFloat(append(b, `,"seconds":`...), t.Seconds, 'f', -1, 64), '}'), nil
}

// isCompact reports whether an encoder would leave value as it is, given that it is JSON.
func isCompact(value []byte) bool {
	quoted := false
	for _, c := range value {
		if c == '"' {
			quoted = !quoted
		} else if isEscaped(c) || c == '\\' || c == ' ' && !quoted {
			return false
		}
	}
	return len(value) > 0
}

func isEscaped(c byte) bool { return c < ' ' || c > '~' || c == '<' || c == '>' || c == '&' }

// appendString appends text as a JSON string, which is safe in a script element.
func appendString[T ~string | ~[]byte](b []byte, text T) []byte {
	start := len(b)
	b = append(b, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case isEscaped(c):
			data, _ := json.Marshal(string(text))
			return append(b[:start], data...)
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}
