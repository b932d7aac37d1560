package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// hashResults hashes the encoded values, so that a trial read back from a
// journal or a report hashes as it did when it was fresh. Stored reports fix
// the layout: "id""agent""arm""outcome"repeat,expected,actual,{scores},"test","status"...
func hashResults(trials []Trial) string {
	hash := sha256.New()
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	put := func(prefix string, value any) {
		line.WriteString(prefix)
		if encoder.Encode(value) == nil { // what is not JSON is refused when it is written
			line.Truncate(line.Len() - len("\n"))
		}
	}
	for i := range trials {
		t := &trials[i]
		line.Reset()
		for _, name := range [...]string{t.ID, t.Agent, t.Arm, string(t.Outcome)} {
			line.Write(appendString(line.AvailableBuffer(), validUTF8(name)))
		}
		line.WriteString(strconv.Itoa(t.Repeat))
		for _, value := range [...]*json.RawMessage{&t.Expected, &t.Actual} {
			if line.WriteByte(','); isCompact(*value) {
				line.Write(*value)
			} else {
				put("", value)
			}
		}
		if len(t.Scores) == 0 {
			line.WriteString(",{}")
		} else {
			put(",", t.Scores)
		}
		if t.Detail != nil {
			for _, test := range slices.SortedFunc(slices.Values(t.Detail.Tests), compareTests) {
				put(",", validUTF8(test.Name))
				put(",", validUTF8(test.Status))
			}
		}
		line.WriteByte('\n')
		hash.Write(line.Bytes())
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func compareTests(a, b Test) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Status, b.Status))
}

// validUTF8 replaces bad bytes as a trip through JSON does.
func validUTF8(s string) string { return strings.Map(func(r rune) rune { return r }, s) }
