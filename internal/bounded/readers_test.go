package bounded_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/selftest"
)

var repeat = strings.Repeat

func rows(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func nested(n int, open, inner, end string) string { return repeat(open, n) + inner + repeat(end, n) }

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

func write(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	assert.NilError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	assert.NilError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// A reader reads the file at a path.
type reader func(path string) error

func byPath[T any](load func(string) (T, error)) reader {
	return func(path string) error { _, err := load(path); return err }
}

func byText[T any](parse func(string) (T, error)) reader {
	return func(path string) error {
		data, err := os.ReadFile(path)
		if err == nil {
			_, err = parse(string(data))
		}
		return err
	}
}

var (
	cases       = byPath(evalkit.LoadCases[any, any])
	maps        = byPath(evalkit.LoadCases[map[string]string, string])
	tasks       = byPath(task.Load)
	predictions = byPath(task.LoadPredictions)
	reports     = byPath(report.Load)
	patches     = byText(task.RepairPatch)
	rubrics     = byText(model.ParseRubric)
	traces      = byText(func(text string) (*trace.Trace, error) { return trace.Parse(strings.NewReader(text)) })
)

const (
	scenario = "test/scenarios/s.md"
	sections = "# Expected Behaviors\nyes\n# User Message\nhello\n"
	fields   = `"repo":"o/r","base_commit":"c","problem_statement":"p","FAIL_TO_PASS":["T"]`
	record   = `{"instance_id":"i%d",` + fields + "}"
)

func scenarios(path string) error {
	root := strings.TrimSuffix(filepath.ToSlash(path), scenario)
	if err := os.CopyFS(root+"prompts", fstest.MapFS{"_base.md": {Data: []byte("Help.")}}); err != nil && !os.IsExist(err) {
		return err
	}
	return byPath(selftest.Load)(root)
}

// shapes are sound files that grow in one direction.
var shapes = []struct {
	name string
	read reader
	text func(n int) string
}{
	{"list.json", cases, func(n int) string { return "[" + rows(n, `{"id":"c%d","input":"x"},`) + `{"input":1}]` }},
	{"lines.jsonl", cases, func(n int) string { return rows(n, `{"id":"c%d","input":[1,{"a":2}]}`+"\n") }},
	{"wide.json", maps, func(n int) string { return `[{"input":{` + rows(n, `"k%d":"v",`) + `"z":""}}]` }},
	{"padded.json", cases, func(n int) string { return "[" + repeat(" ", 300*n) + `{"input":1}]` }},
	{"list.yaml", cases, func(n int) string { return rows(n, "- id: c%d\n  input: x\n") }},
	{"keyed.yaml", cases, func(n int) string { return rows(n, "c%d:\n  input: x\n") }},
	{"merged.yaml", maps, func(n int) string { return "- input: &a\n" + rows(n, "    k%d: v\n") + "- input: {<<: *a}\n" }},
	{"shared.yaml", cases, func(n int) string { return "- input: &a [a, b, c]\n" + repeat("- input: *a\n", n) }},
	{"long.csv", cases, func(n int) string { return "id,input\n" + rows(n, "c%d,x\n") }},
	{"wide.csv", maps, func(n int) string { return "id" + rows(n, ",input.k%d") + "\na" + repeat(",v", n) }},
	{"tasks.jsonl", tasks, func(n int) string { return rows(n, record+"\n") }},
	{"tasks.jsonl.gz", tasks, func(n int) string { return zipped(rows(n, record+"\n")) }},
	{"listed.json", tasks, func(n int) string { return `{"instances":[` + rows(n, record+",") + fmt.Sprintf(record, n) + "]}" }},
	{"task.toml", tasks, func(n int) string { return rows(n/10, "k%d = 1\n") }},
	{"task.txtar", tasks, func(n int) string { return "Fix it.\n" + rows(n, "-- f%[1]d --\na\n-- fix: f%[1]d --\nb\n") }},
	{"predictions.json", predictions, func(n int) string { return "{" + rows(n, `"i%d":{"model_patch":""},`) + `"z":{"model_patch":""}}` }},
	{"files.patch", patches, func(n int) string {
		return rows(n, "diff --git a/k%[1]d b/k%[1]d\ndiff --git a/d%[1]d b/d%[1]d\ndeleted file mode 100644\n")
	}},
	{"report.json", reports, func(n int) string {
		return `{"schemaVersion":1,"cases":[` + rows(n, `{"id":"c%d","outcome":"pass"},`) + `{"id":"z","outcome":"fail"}]}`
	}},
	{"events.ndjson", traces, func(n int) string { return rows(n, `{"type":"tool_use","tool_id":"t%d","tool_name":"x"}`+"\n") }},
	{"fault.ndjson", traces, func(n int) string {
		return `{"type":"tool_use","tool_id":"t"}` + "\n" + `{"type":"tool_result","tool_id":"t","error":"` + repeat(" with response: x", n) + `"}`
	}},
	{"rubric.md", rubrics, func(n int) string { return rows(n/50, "### c%d\n|0|a|\n|1|b|\n"+repeat("text\n", 47)) }},
	{scenario, scenarios, func(n int) string { return "---\n---\n" + sections + rows(n, "line %d\n") }},
}

func allocated(read reader, path string) (uint64, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := read(path)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, err
}

// Slices and maps grow in steps, so linear is not exactly ten. Quadratic is a hundred.
func TestTenTimesTheInputAllocatesAboutTenTimesAsMuch(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			small, err := allocated(s.read, write(t, s.name, s.text(500)))
			assert.NilError(t, err)
			large, err := allocated(s.read, write(t, s.name, s.text(5000)))
			assert.NilError(t, err)
			assert.Assert(t, large < 25*small, "%d bytes, then %d", small, large)
		})
	}
}

func TestBeyondALimitIsRefusedCheaply(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	laughs := func(levels int) (text string) {
		for i := range levels {
			text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, repeat(fmt.Sprintf("*a%d, ", i), 9))
		}
		return bomb + text
	}
	tenMiB := zipped(repeat("x", 10<<20))
	for _, c := range []struct {
		name       string
		read       reader
		text, want string
		mostMiB    uint64 // allocated in all
	}{
		{"dashes-forgotten.yaml", cases, rows(1500, "id: c%d\ninput: x\n"), `line 3: the key "id" is already defined at line 1`, 8},
		{"laughs.yaml", cases, laughs(30), "with its aliases written out, the file is too large: the limit is 20000000 values", 1},
		{"few-laughs.yaml", cases, laughs(5), "the limit is 1000 times what is written", 1},
		{"long-alias.yaml", cases, "- input: &a " + repeat("x", 1<<20) + "\n" + repeat("- input: *a\n", 300), "the limit is 256 MiB", 32},
		{"loop.yaml", cases, "- input: &a [*a]", `the anchor "a" contains itself`, 1},
		{"deep.yaml", cases, "- input: " + nested(5000, "[", "", "]"), "the limit is 100 levels", 16},
		{"deep-alias.yaml", cases, "- input: &a " + nested(60, "[", "", "]") + "\n- input: " + nested(60, "[", "*a", "]"), "the limit is 100 levels", 1},
		{"template.yaml", cases, "- input: {{name}}", "put text that starts with { or [ in quotes", 1},
		{"merge.yaml", cases, "- input: {<<: text}", "<< merges a mapping", 1},
		{"deep.json", cases, `[{"input":` + nested(9000, "[", `"`+repeat("x", 300_000)+`"`, "]") + "}]", "line 1: nested too deeply: the limit is 100 levels", 1},
		{"many.json", cases, "[" + repeat("0,", 20_000_001), "the limit is 20000000 values", 64},
		{"long-id.jsonl", cases, repeat(`{"input":1,"id":"`+repeat("x", 20_000)+`"}`+"\n", 200), "and 99 more", 128},
		{"deep-cell.csv", maps, "input\n" + nested(9000, "[", "", "]"), "the limit is 100 levels", 8},
		{"deep-column.csv", cases, "id,input" + repeat(".a", 9000) + "\na,b", "the limit is 100 levels", 8},
		{"ragged.csv", cases, "input" + repeat(",", 10_000) + "\n" + repeat("a\n", 10_000), "the limit is 20000000 values", 32},
		{"one-huge-record.jsonl.gz", tasks, zipped(`{"instance_id":"a","problem_statement":"`) + repeat(tenMiB, 8), "the limit is 64 MiB", 512},
		{"bomb.jsonl.gz", predictions, repeat(tenMiB, 1000), "unpacked, it is too large: the limit is 512 MiB", 8},
		{"not-json.jsonl.gz", tasks, zipped("{}\n" + repeat("a,b,c\n", 500_000)), "too many bad records: the limit is 100000", 256},
		{"arrays/task.toml", tasks, "a = " + nested(100_000, "[", "", "]"), "the limit is 32 levels", 2},
		{"tables/task.toml", tasks, "a = " + nested(100_000, "{a=", "1", "}"), "the limit is 32 levels", 2},
		{"dots/task.toml", tasks, repeat(`"a".`, 100_000) + "a = 1", "the limit is 32 levels", 2},
		{"quotes/task.toml", tasks, "a = ['''x'''', " + nested(100_000, "[", "", "]"), "the limit is 32 levels", 2},
		{"large/task.toml", tasks, "a = " + nested(1_000_000, "[", "", "]"), "the limit is 1 MiB", 1},
		{"keys/task.toml", tasks, rows(20_000, "k%d = 1\n"), "the limit is 10000 keys", 2},
		{"name/task.toml", tasks, "[" + repeat("a", 100_000) + "]\n" + rows(5000, "k%d = 1\n"), "the key is too long", 2},
		{"zeros.json", tasks, `{"a":[` + repeat("0,", 1_100_000) + "0]}", "the limit is 1000000 members", 512},
		{"padding.patch", patches, repeat("@@ -1,9000 +1,9000 @@\n", 1000), "cannot be restored", 4},
		{"rubric.md", rubrics, rows(2000, "### c%d\n|0|a|\n|1|b|\n"), "the limit is 1000 criteria", 32},
		{scenario, scenarios, "---\n" + repeat("name: x\n", 2000) + "---\n" + sections, "already defined", 8},
		{scenario, scenarios, "---\n" + rows(2000, "k%d: x\n") + "---\n" + sections, "the limit is 1000 keys", 8},
		{scenario, scenarios, "---\n" + laughs(30) + "---\n" + sections, "with its aliases written out", 8},
	} {
		t.Run(c.name, func(t *testing.T) {
			size, err := allocated(c.read, write(t, c.name, c.text))
			assert.ErrorContains(t, err, c.want)
			assert.Assert(t, len(err.Error()) < 256<<10, "the error has %d bytes", len(err.Error()))
			assert.Assert(t, size <= c.mostMiB<<20, "it allocated %d MiB", size>>20)
		})
	}
}

func TestAnchorsAsPeopleUseThem(t *testing.T) {
	type input struct {
		Text  string
		Tools []string
	}
	want := []evalkit.Case[input, string]{{ID: "a", Input: input{"hi", []string{"ls"}}, Want: "ok"}, {ID: "b", Input: input{"ho", []string{"ls"}}, Want: "no"}}
	for _, text := range []string{
		"- &first {id: a, text: hi, tools: [ls], want: ok}\n- {<<: *first, id: b, text: ho, want: no}",
		"tools: &t [ls]\ndefaults: &d {want: ok, tools: *t}\ncases:\n- {<<: *d, id: a, text: hi}\n- {<<: [{want: no}, *d], id: b, text: ho}",
		"_defaults: &d {want: ok, tools: [ls]}\na: &a {<<: *d, text: hi}\nb: {<<: *a, text: ho, want: no}",
		"{id: a, text: hi, tools: &t [ls], want: ok}\n---\n{id: b, text: ho, tools: *t, want: no}",
	} {
		got, err := evalkit.LoadCases[input, string](write(t, "cases.yaml", text))
		assert.NilError(t, err, text)
		assert.DeepEqual(t, got, want)
	}

	text := "- input: &tools\n" + rows(60, "    - {name: tool%d, about: text, args: [a, b, c]}\n") + rows(1000, "- {id: c%d, input: *tools}\n")
	got, err := evalkit.LoadCases[[]any, any](write(t, "cases.yaml", text))
	assert.NilError(t, err)
	assert.Equal(t, len(got[1000].Input), 60)
}

func TestWhatOnlyLooksNestedIsRead(t *testing.T) {
	noise := repeat("[{.", 200)
	assert.NilError(t, cases(write(t, "c.json", `[{"input":"\"`+noise+`"}]`)))
	assert.NilError(t, tasks(write(t, "task.toml", fmt.Sprintf("[metadata] # it's %[1]s\na = '%[1]s\\'\nb = \"\\\"%[1]s\"\nc = \"\"\"\n\"%[1]s\"\"\"\"\nd = [%s]", noise, repeat("1.5, [2.5], ", 200)))))
}

// The limit on a record is not one on the object that holds them all.
func TestRecordsInOneLargeObject(t *testing.T) {
	patch := zipped(`"model_patch":"` + repeat("x", 8<<20) + `"}`)
	for _, form := range [][3]string{{`{"z":{"model_patch":""}`, `,"i%d":{`, "}"}, {`{"meta":{},"rows" : [{"instance_id":"z","model_patch":""}`, `,{"instance_id":"i%d",`, "]}"}} {
		text := zipped(form[0])
		for i := range 9 {
			text += zipped(fmt.Sprintf(form[1], i)) + patch
		}
		got, err := task.LoadPredictions(write(t, "p.json.gz", text+zipped(form[2])))
		assert.NilError(t, err)
		assert.Equal(t, len(got), 10)
		assert.Equal(t, got[9].InstanceID, "i8")
		assert.Equal(t, len(got[9].Patch), 8<<20)
	}
}
