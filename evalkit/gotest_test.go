//go:build docker && unix

package evalkit_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

// A module is a user's own, in a git repository, that imports this checkout.
type module struct {
	t   *testing.T
	dir string
}

func newModule(t *testing.T) module {
	m := module{t, t.TempDir()}
	root, err := filepath.Abs("..")
	assert.NilError(t, err)
	const library = "github.com/agenteval/agenteval"
	m.write("go.mod", strings.Replace(read(t, root, "go.mod"), library, "example.com/user", 1)+
		fmt.Sprintf("\nrequire %[1]s v0.0.0\nreplace %[1]s => %q\n", library, root))
	m.write("go.sum", read(t, root, "go.sum"))
	m.write("upper/upper.go", "package upper\nimport \"strings\"\nvar Do = strings.ToUpper\n")
	m.write("trim/trim.go", "package trim\nimport \"strings\"\nvar Do = strings.TrimSpace\n")
	m.write("eval/eval_test.go", read(t, "testdata", "user_test.go.txt"))
	m.must("git init -q && git add . && git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm start")
	return m
}

func (m module) write(name, content string) {
	path := filepath.Join(m.dir, name)
	assert.NilError(m.t, os.MkdirAll(filepath.Dir(path), 0o777))
	assert.NilError(m.t, os.WriteFile(path, []byte(content), 0o666))
}

func (m module) sh(script string) (string, error) {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = m.dir, append(testenv.Environ(), "GOWORK=off")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (m module) must(script string) string {
	m.t.Helper()
	output, err := m.sh(script)
	assert.NilError(m.t, err, output)
	return output
}

func (m module) latest() *report.Report {
	return testenv.Result{Run: filepath.Join(m.dir, "eval", ".evalkit", "latest")}.Report(m.t, "shout")
}

func TestUnderTheGoCommand(t *testing.T) {
	t.Parallel()
	m := newModule(t)
	const passing = "go test -tags mine -run /word ./eval"
	m.must(passing)
	first := m.latest()

	t.Run("never cached", func(t *testing.T) {
		// A fresh file within the module would keep the result from the cache by itself.
		m.must("touch -t 202001010000 eval/* upper/* trim/* eval upper trim")
		out := t.TempDir()
		for range 2 {
			assert.Assert(t, !strings.Contains(m.must("EVALKIT_OUT='"+out+"' "+passing), "(cached)"))
		}
		runs, err := filepath.Glob(filepath.Join(out, "*", "SHA256SUMS"))
		assert.NilError(t, err)
		assert.Equal(t, len(runs), 3) // with latest
	})
	t.Run("revision", func(t *testing.T) {
		got := m.latest()
		assert.Equal(t, got.RevisionSource+" "+got.RevisionLabel+"\n", "git "+m.must("git rev-parse HEAD"))
		assert.Assert(t, !*got.Dirty, "earlier runs made the repository dirty")
	})
	t.Run("sha256sum", func(t *testing.T) {
		const check = "cd eval/.evalkit/latest && sha256sum -c SHA256SUMS"
		assert.Assert(t, is.Contains(m.must(check), "shout/report.json: OK"))
		m.must("echo >> eval/.evalkit/latest/shout/report.json")
		output, err := m.sh(check)
		assert.Assert(t, err != nil && strings.Contains(output, "shout/report.json: FAILED"), output)
	})
	t.Run("attributes and rerun", func(t *testing.T) {
		stream, err := m.sh("go test -tags mine -json ./eval")
		assert.Assert(t, err != nil, stream)
		attributes := map[string]string{}
		var printed string
		for line := range strings.Lines(stream) {
			var event struct{ Action, Test, Key, Value, Output string }
			assert.NilError(t, json.Unmarshal([]byte(line), &event), line)
			if printed += event.Output; event.Action == "attr" {
				attributes[event.Test+" "+event.Key] = event.Value
			}
		}
		assert.DeepEqual(t, attributes, map[string]string{
			"TestShout/word outcome": "pass", "TestShout/word score.length": "2",
			"TestShout/it's_a%2Fb_(1) outcome": "fail", "TestShout/it's_a%2Fb_(1) score.length": "3",
		})
		output, err := m.sh(regexp.MustCompile(`rerun: (.*)`).FindStringSubmatch(printed)[1])
		assert.Assert(t, err != nil, output)
		assert.Equal(t, outcomes(m.latest()), "fail")
	})
	t.Run("code hashes", func(t *testing.T) {
		m.must("EVALKIT_RESUME=latest " + passing)
		assert.Assert(t, m.latest().Cases[0].ReusedFrom != "") // from before the rerun of the other case

		m.write("trim/trim.go", "package trim\nfunc Do(s string) string { return s }\n")
		assert.Assert(t, is.Contains(m.must("EVALKIT_RESUME=latest "+passing+" -v"), "changed: code (the test binary)"))
		got := m.latest()
		assert.Assert(t, *got.Dirty && got.BinarySHA256 != first.BinarySHA256)
		before, after := first.ExecutedCodeSHA256, got.ExecutedCodeSHA256
		assert.Assert(t, is.Len(before["example.com/user/upper"], 64))
		assert.Equal(t, after["example.com/user/upper"], before["example.com/user/upper"])
		assert.Assert(t, after["example.com/user/trim"] != before["example.com/user/trim"])
	})
	t.Run("away from the source", func(t *testing.T) {
		away := module{t, t.TempDir()}
		m.must("go test -tags mine -c -o '" + away.dir + "/eval/t' ./eval")
		assert.Assert(t, is.Contains(away.must("cd eval && ./t -test.run /word"), "the code hashes are not measured"))
		got := away.latest()
		assert.Equal(t, got.RevisionLabel, "unrecorded")
		assert.Assert(t, strings.HasPrefix(away.must("sha256sum eval/t"), got.BinarySHA256))
	})
}
