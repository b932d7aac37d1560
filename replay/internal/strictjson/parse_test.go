package strictjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"gotest.tools/v3/assert"
)

func TestTenTimesTheKeysAllocateAboutTenTimesAsMuch(t *testing.T) {
	allocated := func(keys int) uint64 {
		text := []byte("{")
		for i := range keys {
			text = fmt.Appendf(text, `"k%d":[1],`, i)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, problems := Parse(append(text, `"z":0}`...), Limits{})
		runtime.ReadMemStats(&after)
		assert.Equal(t, len(problems), 0)
		return after.TotalAlloc - before.TotalAlloc
	}
	assert.Assert(t, allocated(5000) < 25*allocated(500))
}

func TestProblems(t *testing.T) {
	limits := Limits{Depth: 3, Values: 6, KeyLength: 4}
	for text, want := range map[string]string{
		`[[[]],{},"[[[[,,,,"]`:   "",
		`[1,2,3,4,5]`:            "",
		`{"😀😀":1}`:               "",
		`[1,2,3,4,5,6]`:          "10  too large: the limit is 6 JSON values;",
		`[[[[]]]]`:               "3  nested too deeply: the limit is 3 levels;",
		`{"😀😀a":1}`:              `1 ["😀😀a"] key too long: the limit is 4 characters;`,
		`{"a":1,"A":2}`:          "",
		`[{"a":1,"\u0061":2}] 3`: "8 [0].a duplicate key: keep one;21  trailing content after the JSON value: remove it;",
		`01`:                     "1  trailing content after the JSON value: remove it;",
		` `:                      "0  empty: there is no JSON value;",
		`{"a": `:                 "5  not valid JSON: it ends in the middle of a value;",
		`[1,]`:                   "3  not valid JSON: invalid character ']' looking for beginning of value;",
		"[\"\xff\"]":             "2  not valid UTF-8;",
	} {
		_, problems := Parse([]byte(text), limits)
		var got strings.Builder
		for _, p := range problems {
			fmt.Fprintf(&got, "%d %s %s;", p.Offset, p.Path, p.Message)
		}
		assert.Equal(t, got.String(), want, text)
	}
}

func TestProblemsAreBounded(t *testing.T) {
	_, problems := Parse([]byte(`{`+strings.Repeat(`"a":1,`, 2*MaxProblems)+`"a":1}`), Limits{})
	assert.Equal(t, len(problems), MaxProblems)
}

// A generator writes a random document, and knows what is in it.
type generator struct {
	*rand.Rand
	bytes.Buffer
	depth, values int
	duplicates    []int // offsets
}

func (g *generator) pick(choices ...string) { g.WriteString(choices[g.IntN(len(choices))]) }

func (g *generator) value(depth int) {
	g.values++
	g.pick("", "", " ", "\r\n", "\t")
	defer g.pick("", "", " ", "\n")
	kind := g.IntN(3)
	if kind == 0 || depth == 5 {
		g.pick("null", "true", "false", "0", "-1.5e+3", `""`, `"\\"`, `"\"],{"`, `"é\ud83d\ude00"`)
		return
	}
	g.depth = max(g.depth, depth+1)
	g.WriteByte(" [{"[kind])
	spellings := [][]string{{`"a"`, `"\u0061"`}, {`"A"`}, {`""`}, {`"/"`, `"\/"`}, {`"😀"`, `"\ud83d\ude00"`}}
	seen := map[int]bool{}
	for i := range g.IntN(4) {
		if i > 0 {
			g.pick(",", " , ")
		}
		if kind == 2 {
			key := g.IntN(len(spellings))
			if seen[key] {
				g.duplicates = append(g.duplicates, g.Len())
			}
			seen[key] = true
			g.pick(spellings[key]...)
			g.pick(":", " :")
		}
		g.value(depth + 1)
	}
	g.WriteByte(" ]}"[kind])
}

func TestProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	for range 1500 {
		g := generator{Rand: random}
		g.value(0)
		data := g.Bytes()

		_, problems := Parse(data, Limits{Depth: g.depth, Values: g.values})
		var offsets []int
		for _, p := range problems {
			offsets = append(offsets, p.Offset)
		}
		assert.DeepEqual(t, offsets, g.duplicates)
		if g.depth > 1 {
			for _, tight := range []Limits{{Depth: g.depth - 1}, {Values: g.values - 1}} {
				v, _ := Parse(data, tight)
				assert.Assert(t, v == nil, "%s passed %+v", data, tight)
			}
		}
		agreesWithEncodingJSON(t, data)
		data[random.IntN(len(data))] = byte(random.IntN(256))
		agreesWithEncodingJSON(t, data)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1,"\u00e9",null],"a":{}}`, `[] []`, `-0.1e2e`, `"\`, "\xef\xbb\xbf{}", `truefalse`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(agreesWithEncodingJSON)
}

func agreesWithEncodingJSON(t *testing.T, data []byte) {
	v, problems := Parse(data, Limits{})
	wellFormed := true
	for _, p := range problems {
		assert.Assert(t, p.Offset >= 0 && p.Offset <= len(data), "%q", data)
		wellFormed = wellFormed && strings.HasPrefix(p.Message, "duplicate key")
	}
	assert.Equal(t, wellFormed, json.Valid(data) && utf8.Valid(data), "%q", data)
	if wellFormed {
		var want any
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		assert.NilError(t, dec.Decode(&want))
		assert.DeepEqual(t, native(*v), want)
	}
}

func native(v Value) any {
	switch v.Kind {
	case Bool:
		return v.Raw == "true"
	case Number:
		return json.Number(v.Raw)
	case String:
		return v.Text()
	case Array:
		list := []any{}
		for _, item := range v.Items {
			list = append(list, native(item))
		}
		return list
	case Object:
		object := map[string]any{}
		for _, m := range v.Items {
			object[m.Key] = native(m)
		}
		return object
	}
	return nil
}
