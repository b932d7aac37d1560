package task

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"
)

func TestSameDatasetInEveryForm(t *testing.T) {
	a, b := instance("a", nil), instance("b", nil)
	want, err := Load(writeFile(t, "d.jsonl", a+"\n"+b+"\n"))
	assert.NilError(t, err)
	assert.DeepEqual(t, want[0], Task{ID: "a", Repo: "example/project", BaseCommit: "abc123", Problem: "Fix it.\r\nCafé",
		Patch: touch("a.go"), TestPatch: touch("a_test.go"), FailToPass: []string{"TestA"}, Source: "SWE-bench format"})

	indent := func(s string) string {
		var out bytes.Buffer
		assert.NilError(t, json.Indent(&out, []byte(s), "", " "))
		return out.String()
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b)
	assert.NilError(t, err)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	fmt.Fprint(w, a, "\n", b)
	assert.NilError(t, w.Close())
	for name, content := range map[string]string{
		"array":            "[" + a + "," + b + "]",
		"indented array":   "\ufeff\r\n" + strings.ReplaceAll(indent("["+a+","+b+"]"), "\n", "\r\n"),
		"indented objects": indent(a) + "\n" + indent(b),
		"BOM, CRLF, gaps":  "\ufeff\r\n" + a + "\r\n  \r\n\ufeff" + b + "\r\n\r\n",
		"UTF-16":           utf16,
		"gzip":             zipped.String(),
		"keyed by ID":      `{"a":` + strings.Replace(a, `"instance_id":"a",`, "", 1) + `,"b":` + b + `}`,
		"wrapped":          `{"version":1,"instances":[` + a + "," + b + "]}",
		"lists as strings": instance("a", fields{"FAIL_TO_PASS": `["TestA"]`, "PASS_TO_PASS": "[]"}) + "\n" +
			instance("b", fields{"FAIL_TO_PASS": "TestA", "PASS_TO_PASS": " ", "tags": nil, "extra": fields{"x": 1}}),
	} {
		got, err := Load(writeFile(t, "dataset", content))
		assert.NilError(t, err, name)
		assert.DeepEqual(t, got, want)
	}
	got, err := Load(writeTree(t, t.TempDir(), tree{"1.json": a, "2.jsonl": b, "README.md": "shards"}))
	assert.NilError(t, err)
	assert.DeepEqual(t, got, want)
}

func TestBadRecordsDoNotStopTheOthers(t *testing.T) {
	tasks, err := Load(writeFile(t, "d.jsonl", strings.Join([]string{
		`{"instance_id": "torn", "repo": "exa`,
		instance("first", nil),
		instance("lossy", fields{"test_patch": touch("f") + "@@ -5,1 +5,2 @@\n c\n"}),
		instance("untested", fields{"FAIL_TO_PASS": "[]"}),
		instance("typed", fields{"FAIL_TO_PASS": 3, "patch": []int{}}),
		instance("first", nil),
		instance("baseless", fields{"base_commit": nil}),
		instance("strict", fields{"eval_type": "other"}),
		strings.Replace(instance("latin", nil), "é", "\xe9", 1),
		`{"name": "x"}`, `7`,
		instance("last", fields{"patch": "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n\n-a\n+b\n"}),
	}, "\n")))
	assert.Equal(t, ids(tasks), "first last")
	assert.DeepEqual(t, tasks[1].Repairs, []string{"patch: f, hunk 1 (@@ -1,2 +1,2 @@): gave 1 blank context line(s) their leading space"})
	want := []string{
		"line 1: task torn: not valid JSON",
		"line 3: task lossy: test_patch: f, hunk 2 (@@ -5,1 +5,2 @@)",
		"line 4: task untested: no tests are listed",
		"line 5: task typed: FAIL_TO_PASS must be a list of strings, not 3; patch must be a string",
		"line 6: task first: the ID is already used at",
		"line 7: task baseless: no base_commit",
		`line 8: task strict: eval_type "other" is not supported`,
		"line 9: task latin: the text is not UTF-8",
		"line 10: no instance_id",
		"line 11: want an object",
	}
	for _, message := range want {
		assert.ErrorContains(t, err, message)
	}
	assert.Equal(t, strings.Count(err.Error(), "\n")+1, len(want))

	tasks, err = Load(writeFile(t, "d.json", "[\n"+instance("a", nil)+",\n"+`{"instance_id": "b`))
	assert.Equal(t, ids(tasks), "a")
	assert.ErrorContains(t, err, "line 3: not valid JSON, so nothing after it is read: the file is cut off")
}

func TestFilesThatAreNotDatasets(t *testing.T) {
	for content, want := range map[string]string{
		"":                        "holds no tasks",
		"[]":                      "holds no tasks",
		"{}":                      "no instance_id",
		"<html>\n<body>":          "line 1: not valid JSON",
		"PAR1....":                `import _ "github.com/agenteval/agenteval/arena/task/parquet"`,
		"version https://git-lfs": "git lfs pull",
	} {
		_, err := Load(writeFile(t, "d", content))
		assert.ErrorContains(t, err, want)
	}
	_, err := Load(filepath.Join(t.TempDir(), "missing"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func loadInstance(t *testing.T, id string, changes fields) Task {
	t.Helper()
	return loadOne(t, writeFile(t, "d.json", instance(id, changes)))
}

func TestSWEBenchDefaults(t *testing.T) {
	tests := touch("tests/app/test_x.py") + touch("tests/app/data.json")
	got := loadInstance(t, "Django__django-1", fields{"repo": "django/django", "version": 4.2, "test_patch": tests, "difficulty": "easy"})
	assert.DeepEqual(t, got.Environment, Environment{Image: "swebench/sweb.eval.x86_64.django_1776_django-1:latest",
		Workdir: "/testbed", InImage: true, Root: true, Activate: "source /opt/miniconda3/bin/activate testbed"})
	assert.DeepEqual(t, got.Grader, Grader{Format: Django, Command: "./tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1 app.test_x", HarnessParser: "django"})
	assert.DeepEqual(t, got.Tags, []string{"easy", "django/django"})

	for _, tc := range []struct{ repo, version, want string }{
		{"django/django", "1.9", "python setup.py install >/dev/null\n./tests/runtests.py --verbosity 2 app.test_x"},
		{"sympy/sympy", "1.5", "SyntaxWarning bin/test -C --verbose tests/app/test_x.py"},
		{"sphinx-doc/sphinx", "4.1", "tox --current-env -epy39 -v -- -rA tests/app/test_x.py"},
		{"astropy/astropy", "1.3", "pytest -rA -vv -o console_output_style=classic --tb=no tests/app/test_x.py"},
		{"astropy/astropy", "v5.3", "pytest -rA tests/app/test_x.py"},
	} {
		command := loadInstance(t, "x", fields{"repo": tc.repo, "version": tc.version, "test_patch": tests}).Grader.Command
		assert.Assert(t, strings.HasSuffix(command, tc.want), command)
	}
	got = loadInstance(t, "x", fields{"repo": "pallets/flask", "test_patch": touch("it's $(x).py")})
	assert.Equal(t, got.Grader.Command, `pytest -rA 'it'\''s $(x).py'`)
}

func TestRecordWithItsOwnImage(t *testing.T) {
	const script = "cd /testbed\ngo test -v ./...\n"
	got := loadInstance(t, "x", fields{"image": "mine:1", "eval_script": script, "log_parser": "parse_log_gotest", "eval_type": "fail_only"})
	assert.DeepEqual(t, got.Environment, Environment{Image: "mine:1", Workdir: "/testbed", InImage: true, Root: true})
	assert.DeepEqual(t, got.Grader, Grader{Command: script, Format: Go, AppliesTests: true, FailOnly: true, HarnessParser: "gotest"})

	for parser, want := range map[string]Format{"parse_log_django": Django, "parse_log_sympy": SymPy, "parse_log_pytest_v2": Pytest,
		"parse_log_flask": Pytest, "parse_log_scikit": Pytest, "parse_log_maven": JUnit, "parse_log_tap": "tap", "parse_log_cobol": "parse_log_cobol"} {
		assert.Equal(t, loadInstance(t, "x", fields{"image": "mine:1", "eval_script": script, "log_parser": parser}).Grader.Format, want)
	}
	got = loadInstance(t, "x", fields{"image": "mine:1", "repo": t.TempDir()})
	assert.DeepEqual(t, got.Environment, Environment{Image: "mine:1"})
}

func TestLocalRepositoryKeepsTheDefaults(t *testing.T) {
	dir := writeTree(t, t.TempDir(), tree{"django/django/go.mod": "", "d.json": instance("x", fields{"repo": "django/django"})})
	got := loadOne(t, filepath.Join(dir, "d.json"))
	assert.Equal(t, got.Repo, filepath.Join(dir, "django", "django"))
	assert.DeepEqual(t, got.Environment, Environment{})
	assert.DeepEqual(t, got.Grader, Grader{})
}

func TestDPAIA(t *testing.T) {
	for _, tc := range []struct {
		fields
		system, suffix string
	}{
		{fields{"is_maven": "TRUE", "FAIL_TO_PASS": `["p.A#x", "core:p.B", "p.A#y(int)"]`, "test_args": "-pl core -Dx='a b'"}, "maven", " '-Dtest=p.A,p.B' -pl core '-Dx=a b'"},
		{fields{"is_maven": false, "FAIL_TO_PASS": "p.SPDF.api.ATest"}, "gradle", " test --tests p.SPDF.api.ATest"},
		{fields{"build_system": "Gradle", "FAIL_TO_PASS": `[":app:p.A$Inner#x", "p.B.method"]`}, "gradle", " test --tests p.A --tests 'p.A$*' --tests p.B"},
		{fields{"build_system": "gradle", "FAIL_TO_PASS": "p.A", "PASS_TO_PASS": `["*"]`}, "gradle", " cleanTest test"},
	} {
		got := loadInstance(t, "x", tc.fields)
		assert.Equal(t, got.BuildSystem, tc.system)
		assert.Equal(t, got.Grader.Format, JUnit)
		assert.Assert(t, !got.Environment.Network)
		assert.Assert(t, strings.HasSuffix(got.Grader.Command, tc.suffix), got.Grader.Command)
	}
	_, err := Load(writeFile(t, "d.json", instance("x", fields{"is_maven": true, "build_system": "mvn"})))
	assert.ErrorContains(t, err, "build_system must be maven or gradle")
}

func TestDownload(t *testing.T) {
	t.Setenv("EVALKIT_CACHE", t.TempDir())
	body := instance("a", nil)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path != "/d.json" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, body)
	}))
	defer server.Close()
	url, pin := server.URL+"/d.json?token=hidden", fmt.Sprintf("#sha256=%x", sha256.Sum256([]byte(body)))
	wrong := "#sha256=" + strings.Repeat("0", 64)

	for address, want := range map[string]string{url: "end the URL with " + pin, url + wrong: "not the pinned 0000", server.URL + "/gone" + pin: "404"} {
		tasks, err := Load(address)
		assert.ErrorContains(t, err, want)
		assert.Assert(t, tasks == nil && !strings.Contains(err.Error(), "hidden"))
	}
	requests.Store(0)
	for range 2 {
		assert.Equal(t, loadOne(t, url+pin).ID, "a")
	}
	assert.Equal(t, requests.Load(), int32(1))
}

func TestPredictions(t *testing.T) {
	want := []Prediction{{"b", "m", "-<a>\r\n\n"}, {"a", "m", ""}}
	var written strings.Builder
	assert.NilError(t, WritePredictions(&written, want))
	const b, a = `"model_name_or_path":"m","model_patch":"-<a>\r\n\n"}`, `"model_name_or_path":"m","model_patch":null}`
	assert.Assert(t, strings.HasPrefix(written.String(), `{"instance_id":"b",`+b+"\n"), written.String())
	for _, content := range []string{written.String(), `[{"instance_id":"b",` + b + `,{"instance_id":"a",` + a + `]`, "{\n\"b\":{" + b + ",\n\"a\":{" + a + "}"} {
		got, err := LoadPredictions(writeFile(t, "p", content))
		assert.NilError(t, err)
		assert.DeepEqual(t, got, want)
	}
	got, err := LoadPredictions(writeFile(t, "p", written.String()+instance("c", nil)))
	assert.DeepEqual(t, got, want)
	assert.ErrorContains(t, err, "line 3: prediction for c: no model_patch")
	assert.ErrorContains(t, WritePredictions(&written, []Prediction{{"latin", "m", "\xe9"}}), "latin is not UTF-8")
}

// writeLarge writes a JSON array of 100 KB records, half of which no task keeps.
func writeLarge(t testing.TB, records int) string {
	path := filepath.Join(t.TempDir(), "large.json")
	file, err := os.Create(path)
	assert.NilError(t, err)
	w := bufio.NewWriter(file)
	text := strings.Repeat("Fifty bytes of a problem statement, more or less\n", 1000)
	record, separator := instance("ID", fields{"problem_statement": text, "hints_text": text}), "["
	for i := range records {
		fmt.Fprint(w, separator, strings.Replace(record, `"ID"`, fmt.Sprintf(`"t%d"`, i), 1))
		separator = ","
	}
	fmt.Fprint(w, "]")
	assert.NilError(t, w.Flush())
	assert.NilError(t, file.Close())
	return path
}

// retained returns how much heap the tasks at path hold.
func retained(t testing.TB, path string, records int) int64 {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	tasks, err := Load(path)
	after := heap()
	assert.NilError(t, err)
	assert.Equal(t, len(tasks), records)
	runtime.KeepAlive(tasks)
	return after - before
}

func TestTasksDoNotHoldTheirRecords(t *testing.T) {
	held := retained(t, writeLarge(t, 100), 100)
	assert.Assert(t, held < 8e6, "%d bytes are held for 5 MB of tasks", held)
}

func BenchmarkLoad300MB(b *testing.B) {
	path := writeLarge(b, 3000)
	b.SetBytes(300e6)
	for b.Loop() {
		b.ReportMetric(float64(retained(b, path, 3000))/1e6, "MB-held")
	}
}
