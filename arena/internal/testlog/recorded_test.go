package testlog

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
	"gotest.tools/v3/assert"
)

// A recording is one run of a real test runner: see testdata/record.py.
type recording struct {
	files   map[string]string
	name    string
	parser  string
	results *Results
	exit    int
}

func (r recording) rows(file string) (rows [][]string) {
	for line := range strings.Lines(r.files[file]) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return rows
}

func eachRecording(t *testing.T, f func(*testing.T, recording)) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	assert.Assert(t, len(archives) > 0)
	for _, path := range archives {
		archive, err := txtar.ParseFile(path)
		assert.NilError(t, err)
		files := map[string]string{}
		for _, file := range archive.Files {
			files[file.Name] = string(file.Data)
		}
		for _, file := range archive.Files {
			name, ok := strings.CutSuffix(file.Name, ".sh")
			if !ok {
				continue
			}
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar")+"/"+name, func(t *testing.T) {
				head := strings.Fields(string(file.Data)) // "#", our format, SWE-bench's parser
				section, whole := Section(files[name+".log"])
				exit, known := ExitCode(files[name+".log"])
				assert.Assert(t, whole && known)
				assert.Equal(t, cmp.Or(ForParser(head[2]), Format(head[1])), Format(head[1]))
				r := recording{files, name, head[2], Parse(Format(head[1]), section), exit}
				for report, text := range files {
					if strings.HasPrefix(report, name+"/") {
						assert.NilError(t, r.results.AddJUnit([]byte(text)))
					}
				}
				f(t, r)
			})
		}
	}
}

func TestRecordedStatuses(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		want, got := map[string]string{}, map[string]string{}
		for _, row := range r.rows("want") {
			want[row[1]] = row[0]
		}
		rules := Rules{PassToPass: slices.Collect(maps.Keys(want)), Reference: r.results}
		for _, test := range rules.Judge(r.results, r.exit).Tests {
			got[test.Name] = test.Status
		}
		assert.Assert(t, len(want) > 0)
		assert.DeepEqual(t, got, want)
	})
}

// A dataset lists IDs that the swebench package's parser found. With each of them our
// verdict is the package's, but for those that "differs" calls stricter, where we
// report the package's verdict beside ours.
func TestRecordedVerdictsMatchSWEBench(t *testing.T) {
	counts := map[string]int{}
	eachRecording(t, func(t *testing.T, r recording) {
		differs := map[string]string{}
		for _, row := range r.rows("differs") {
			if slices.Contains(strings.Fields(row[1]), r.name) {
				differs[row[2]] = row[0]
			}
		}
		got := map[string]string{}
		for _, row := range r.rows(r.name + ".swebench") {
			id := row[2]
			for i, rules := range []Rules{{FailToPass: []string{id}}, {PassToPass: []string{id}}} {
				rules.Reference, rules.Parser = r.results, r.parser
				kind := "equal"
				switch j, theirs := rules.Judge(r.results, r.exit), row[i] == "yes"; {
				case j.Resolved && !theirs:
					kind = "laxer"
				case j.SWEBench != theirs:
					kind = "unreported"
				case j.Resolved != theirs:
					kind = "stricter"
				}
				if counts[kind]++; kind != "equal" {
					got[id] = kind
				}
			}
		}
		assert.Assert(t, len(r.rows(r.name+".swebench")) > 0)
		assert.DeepEqual(t, got, differs)
	})
	t.Log(counts)
}

// Where SWE-bench's parser loses a test that we find, the report says that it would fail the run.
func TestTestsThatSWEBenchLoses(t *testing.T) {
	lost := map[string][]string{
		"pytest/9":          {"test_odd.py::test_lucky", "test_odd.py::test_marked", "test_absent.py::test_one"},
		"unittest/unittest": {"test_glued (test_odd.Odd.test_glued)", "test_known (test_odd.Odd.test_known)"},
		"go/verbose":        {"TestGlued"},
	}
	eachRecording(t, func(t *testing.T, r recording) {
		for _, id := range lost[strings.SplitN(t.Name(), "/", 2)[1]] {
			j := Rules{PassToPass: []string{id}, Reference: r.results}.Judge(r.results, r.exit)
			assert.Check(t, j.Resolved && !j.SWEBench && !strings.Contains(r.files[r.name+".swebench"], "yes\t"+id+"\n"), id)
		}
	})
}

// Shuffled lines of every recorded run are nonsense to each reader, but harm none.
func TestReadersTakeAnyLines(t *testing.T) {
	var all []string
	eachRecording(t, func(_ *testing.T, r recording) { all = append(all, strings.Split(r.files[r.name+".log"], "\n")...) })
	rng := rand.New(rand.NewPCG(9, 10))
	for range 3 {
		rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		for _, format := range Formats() {
			results := Parse(format, strings.Join(all, "\n"))
			for _, name := range results.Passing("*") {
				assert.Equal(t, results.Of(name), Passed, "%s: %s", format, name)
			}
		}
	}
}

func TestEveryParserOfMultilingualIsKnown(t *testing.T) {
	for _, parser := range strings.Fields(`ant cargo doctest googletest gotest gradle_custom immutable_js jekyll jest jq karma
		maven micropython_test phpunit redis rspec_transformed_json ruby_unit tap vitest`) {
		assert.Assert(t, For(ForParser(parser)).Known(), parser)
	}
}
