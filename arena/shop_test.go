//go:build experiments

package arena_test

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"
	"gotest.tools/v3/assert"
	"mvdan.cc/sh/v3/syntax"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
)

// This file holds what the experiments that are judged by tool events share.

// shopTask returns a task in the project of testdata/projects/shop.txtar. All
// such tasks have one prepared image, and so can have one IDE.
func shopTask(t *testing.T, id, problem string) task.Task {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/projects/shop.txtar")
	assert.NilError(t, err)
	files := map[string]string{}
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	return task.Task{ID: id, Problem: problem, Files: files, Source: "bundled"}
}

// asserted makes an experiment an assertion: every trial must pass.
func asserted() evalkit.Options {
	return evalkit.Options{Timeout: 5 * time.Minute, Gates: []evalkit.Gate{evalkit.AllPass()}}
}

// A fake is a script that does not do the work, and the complaint that it must earn.
type fake struct {
	script    gateway.Script
	complaint string
}

// runFakes runs a twin of e's first task for each fake. One agent will do, since
// the checks read the same events from all.
func runFakes(t *testing.T, e arena.Experiment, fakes map[string]fake) {
	t.Helper()
	original, complaints := e.Tasks[0], map[string]string{}
	e.ID, e.Agents, e.Tasks = e.ID+"-twin", []agent.Agent{agent.Codex{}}, nil
	for _, id := range slices.Sorted(maps.Keys(fakes)) {
		original.ID, complaints[id] = id, fakes[id].complaint
		e.Tasks = append(e.Tasks, original)
	}
	e.Script = func(s arena.Setting) gateway.Script { return fakes[s.Task.ID].script }
	runTwin(t, e, complaints)
}

// seen returns the pattern's group in the newest tool result that matches it.
// Scripts know the project through this alone, as a model would.
func seen(turn gateway.Turn, pattern string) string {
	re := regexp.MustCompile(pattern)
	for _, result := range slices.Backward(turn.Results) {
		if m := re.FindStringSubmatch(result.Output); m != nil {
			return m[1]
		}
	}
	return "not-found"
}

// runs reports whether a shell call runs a program with these first arguments,
// anywhere in a list or a pipeline. To echo its name is not to run it.
func runs(call trace.Call, program string, args ...string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(call.Command), "")
	if call.Kind != trace.Shell || err != nil {
		return false
	}
	found := false
	syntax.Walk(file, func(node syntax.Node) bool {
		if command, ok := node.(*syntax.CallExpr); ok {
			var words []string
			for _, word := range command.Args {
				words = append(words, word.Lit())
			}
			i := slices.IndexFunc(words, func(word string) bool { return path.Base(word) == program })
			if i == 0 || i > 0 && slices.Contains([]string{"env", "exec", "nohup", "setsid", "stdbuf", "timeout"}, words[0]) {
				rest := slices.DeleteFunc(words[i+1:], func(word string) bool { return strings.HasPrefix(word, "-") })
				found = found || len(rest) >= len(args) && slices.Equal(rest[:len(args)], args)
			}
		}
		return true
	})
	return found
}

// suiteFolder finds where r was written. "latest" may be another process's run.
func suiteFolder(t *testing.T, r *report.Report) string {
	t.Helper()
	out := evalkit.Env().Out
	entries, err := os.ReadDir(out)
	assert.NilError(t, err)
	for _, entry := range slices.Backward(entries) {
		dir := filepath.Join(out, entry.Name(), r.SuiteID)
		if saved, err := report.Load(dir); err == nil && entry.IsDir() && saved.StartedAt == r.StartedAt && saved.Seconds == r.Seconds {
			return dir
		}
	}
	t.Fatalf("no run in %s holds the report of %s", out, r.SuiteID)
	return ""
}

var sessionLine = regexp.MustCompile(`(?m)^SESSION=(.+)$`)

// assertIDEStarts checks that the trials which this run played had one IDE
// between them or, with fresh, one each.
func assertIDEStarts(t *testing.T, r *report.Report, fresh bool) {
	t.Helper()
	sessions, trials := map[string]bool{}, 0
	for _, row := range r.Cases {
		if row.ReusedFrom != "" || row.Outcome == report.Error {
			continue
		}
		info, _ := row.ReadEvidence(suiteFolder(t, r), "session-info.txt")
		m := sessionLine.FindStringSubmatch(info)
		assert.Assert(t, m != nil, "%s/%s names no IDE session: %s", row.ID, row.Agent, cmp.Or(info, "it has no session-info.txt"))
		sessions[m[1]], trials = true, trials+1
	}
	want := min(trials, 1)
	if fresh {
		want = trials
	}
	assert.Equal(t, len(sessions), want, "starts of the IDE, for %d trials", trials)
}
