package replay_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
	"github.com/agenteval/agenteval/replay"
)

func TestMain(m *testing.M) { os.Exit(evalkit.Main(m)) }

func add(_ context.Context, c sumCase) (total, error) {
	if c.Want != (total{}) {
		return total{}, errors.New("the subject can see the expectation")
	}
	if c.Op == "PANIC" {
		panic("as asked")
	}
	fmt.Println("subject ran")
	var sum int
	for _, n := range c.Terms {
		sum += n
	}
	return total{sum, sum < 0}, nil
}

// runFile replays a suite file in a child process, where it returns false.
func runFile(t *testing.T, content string) (testenv.Result, bool) {
	if testenv.InChild() {
		replay.Run(t, sumSuite{Path: evalkit.Env().Suite, Subject: add})
		return testenv.Result{}, false
	}
	path := filepath.Join(t.TempDir(), "sums.json")
	assert.NilError(t, os.WriteFile(path, []byte(content), 0o600))
	child := testenv.Child(t, "EVALKIT_SUITE="+path)
	after, err := os.ReadFile(path)
	assert.NilError(t, err)
	assert.Equal(t, string(after), content)
	return child, true
}

const goodCase = `{"id": "größe 🧪", "op": "ADD", "terms": [1, -3], "want": {"sum": -2, "negative": true}}`

func TestMismatchRunsEveryCaseThenFails(t *testing.T) {
	child, parent := runFile(t, `{"name": "sums", "cases": [
		{"id": "wrong", "op": "ADD", "terms": [1, 1], "want": {"sum": 3, "negative": false}},
		{"id": "crash", "op": "PANIC", "terms": [], "want": {"sum": 0, "negative": false}},`+goodCase+`]}`)
	if !parent {
		return
	}
	assert.Equal(t, child.Code, 1)
	r := child.Report(t, "sums")
	assert.Equal(t, r.Counts, report.Counts{Pass: 1, Fail: 1, Error: 1})
	assert.Equal(t, *r.MatchedCases, 1)
	assert.Equal(t, *r.MismatchedCases, 2)
	assert.Equal(t, r.ExecutionMode, "offline_replay")
	assert.Equal(t, string(r.Cases[0].Expected), `{"sum":3,"negative":false}`)
	assert.Equal(t, string(r.Cases[0].Actual), `{"sum":2,"negative":false}`)
	assert.Assert(t, strings.Contains(r.Cases[1].Reason, "as asked"))
	assert.Assert(t, strings.Contains(child.Output, "--- FAIL: "+t.Name()+"/wrong"), child.Output)
}

func TestARegradeComparesWithTodaysExpectation(t *testing.T) {
	const typo = `{"name": "sums", "cases": [{"id": "a", "op": "ADD", "terms": [1, 1], "want": {"sum": 3, "negative": false}}]}`
	first, parent := runFile(t, typo)
	if !parent {
		return
	}
	mended := filepath.Join(t.TempDir(), "sums.json")
	assert.NilError(t, os.WriteFile(mended, []byte(strings.Replace(typo, "3", "2", 1)), 0o600))
	child := testenv.Child(t, "EVALKIT_SUITE="+mended, "EVALKIT_REGRADE="+first.Run)
	assert.Assert(t, first.Code == 1 && child.Code == 0 && !strings.Contains(child.Output, "subject ran\n"), child.Output)
	assert.DeepEqual(t, child.Report(t, "sums").Regrade.Changed, []report.Regraded{{ID: "a", Repeat: 1, Was: report.Fail, Now: report.Pass}})
}

func TestInvalidSuiteHasNoEffect(t *testing.T) {
	child, parent := runFile(t, `{"name": "sums", "cases": [`+goodCase+`, {"id": "last"}]}`)
	if !parent {
		return
	}
	assert.Equal(t, child.Code, 1)
	assert.Equal(t, child.Run, "")
	assert.Assert(t, strings.Contains(child.Output, `sums.json:1: case "last": want: missing`), child.Output)
	assert.Assert(t, !strings.Contains(child.Output, "subject ran"))
}

func TestIDsAreNotPaths(t *testing.T) {
	child, parent := runFile(t, `{"name": "../outside", "cases": [
		{"id": "../../outside", "op": "PANIC", "terms": [], "want": {"sum": 0, "negative": false}}]}`)
	if !parent {
		return
	}
	r := child.Report(t, "")
	assert.Equal(t, r.SuiteID, "../outside")
	assert.Assert(t, filepath.IsLocal(r.Cases[0].Evidence[0]))
	strays, err := filepath.Glob(filepath.Join(child.Run, "..", "*outside*"))
	assert.NilError(t, err)
	assert.Equal(t, len(strays), 0)
}

func TestEncodingsGiveTheSameResults(t *testing.T) {
	results := map[string]bool{}
	for _, saved := range []struct {
		encoding.Encoding
		lineEnd string
	}{
		{unicode.UTF8, "\n"},
		{unicode.UTF8BOM, "\r\n"},
		{unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\r\n"},
		{unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "\n"},
	} {
		content, err := saved.NewEncoder().String(strings.Join([]string{`{"name": "sums", "cases": [`, goodCase, `]}`, ``}, saved.lineEnd))
		assert.NilError(t, err)
		child, parent := runFile(t, content)
		if !parent {
			return
		}
		assert.Equal(t, child.Code, 0, child.Output)
		r := child.Report(t, "sums")
		assert.Equal(t, r.SuiteSHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(content))))
		results[r.ResultsSHA256] = true
	}
	assert.Equal(t, len(results), 1)
}

func TestImports(t *testing.T) {
	for banned, packages := range map[string][]string{
		"\ntesting\n":    {"./goal/evaluator", "./artifact/filestore", "./jsoncheck/fieldcheck", "./goalservice/service"},
		"\ndatabase/sql": {".", "./goal", "./artifact", "./jsoncheck"},
	} {
		deps, err := exec.Command("go", append([]string{"list", "-deps"}, packages...)...).CombinedOutput()
		assert.NilError(t, err, "%s", deps)
		assert.Assert(t, !strings.Contains(string(deps), banned), "one of %v imports %s", packages, banned)
	}
}
