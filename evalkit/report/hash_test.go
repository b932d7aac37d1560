package report

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gotest.tools/v3/assert"
)

// fill sets fields by reflection, to values that are awkward in JSON.
func fill(rng *rand.Rand, v reflect.Value) {
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	if v.Kind() != reflect.Struct && rng.IntN(4) == 0 {
		return
	}
	if v.Type() == reflect.TypeFor[json.RawMessage]() {
		v.SetBytes([]byte(pick(`1e400`, `"a b"`, `[1, 2]`, `{"a b":["c", "d"]}`, `"<é\u2028"`, "\"\u2028\"", `["\" ", 1]`, "{\n}", `{"a":null}`)))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(pick("plain text", `"`, `\`, "<&>", "é", "\xff\xfe", "\u2028", "\n\x1b", "\x7f", "~") + pick("", "x"))
	case reflect.Int:
		v.SetInt(rng.Int64N(2000) - 1000)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Float64:
		v.SetFloat(rng.NormFloat64() * math.Pow10(rng.IntN(36)-10))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(rng, v.Elem())
	case reflect.Slice:
		n := rng.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(rng, v.Index(i))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range rng.IntN(4) {
			value := reflect.New(v.Type().Elem()).Elem()
			fill(rng, value)
			v.SetMapIndex(reflect.ValueOf(pick("a", "B", "<", "é", "")), value)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			fill(rng, v.Field(i))
		}
	default:
		panic("cannot fill " + v.Type().String())
	}
}

func TestResultsHashSurvivesJSON(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var trial, back Trial
		fill(rng, reflect.ValueOf(&trial).Elem())
		data, err := json.Marshal(&trial)
		assert.NilError(t, err)
		assert.NilError(t, json.Unmarshal(data, &back))
		assert.Equal(t, hashResults([]Trial{back}), hashResults([]Trial{trial}), "%s", data)
	}
}

// Users compare the hash with those of their stored reports, so it never changes.
func TestResultsHashKeepsItsValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	trials := make([]Trial, 2000)
	for i := range trials {
		trial, detail := &trials[i], &Detail{}
		for _, field := range []any{&trial.ID, &trial.Variant, &trial.Outcome, &trial.Repeat, &trial.Expected, &trial.Actual, &trial.Scores, &detail.Tests} {
			fill(rng, reflect.ValueOf(field).Elem())
		}
		trial.Detail = detail
	}
	assert.Equal(t, hashResults(trials), "be8cc866f547b8ef2fa66b77a3fc9766a881f0dc150f8462b1682eb2438444ae")
}

func TestWriteRefusesWhatIsNotJSON(t *testing.T) {
	for _, result := range []Result{{Actual: json.RawMessage(`{"a":`)}, {Actual: json.RawMessage{}}, {Scores: map[string]float64{"a": math.NaN()}}} {
		r := Report{Cases: []Trial{{ID: "odd", Result: result}}}
		assert.ErrorContains(t, r.Write(t.TempDir()), `case "odd"`)
	}
}
