//go:build docker

package arena_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/testenv"
)

const madeUpSecret = "made-up-s3cret-4711"

// holding names the files below dir that hold text.
func holding(t *testing.T, dir, text string) (names []string) {
	assert.NilError(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
			names = append(names, d.Name())
		}
		return err
	}))
	return names
}

func TestSecretsAreNotSaved(t *testing.T) {
	if testenv.InChild() {
		variables := func(owner string) map[string]string {
			env := map[string]string{}
			for name, form := range map[string]string{
				"API_KEY": "%s", "TOKEN": "%s", "GITHUB_PAT": "%s", "PGPASSWORD": "%s", "APIKEY": "%s", "api_key": "%s", "SECRET_KEY_BASE": "%s",
				"DATABASE_URL": "postgres://app:%s@db.invalid/app", "SEARCH_URL": "https://search.invalid/?api_key=%s",
			} {
				env[owner+"_"+name] = fmt.Sprintf(form, madeUpSecret+owner+name+"x")
			}
			return env
		}
		tk := scriptTask(t, "secrets", "status=failed", "status=passed")
		tk.Environment.Vars, tk.Grader.Vars = variables("TASK"), variables("GRADER")
		tk.Grader.Command += "; if [ -e leak ]; then env; fi"
		arena.Run(t, arena.Experiment{
			ID: "s", Tasks: []task.Task{tk},
			Agents: []agent.Agent{agent.Command{Name: "curious", Env: variables("COMMAND"), Args: []string{
				"bash", "-c", `env | tee leak; bash "$(grep -o '/[^"]*/db[^"]*\.sh' "$AGENT_MCP_CONFIG")" </dev/null`,
			}}},
			Arms: []agent.Arm{{Env: variables("ARM"), MCP: []agent.MCPServer{{
				Name: "db", Env: variables("SERVER"), Command: []string{"bash", "-c", `env >&2; echo "$@" >&2`, "db"},
				Args: []string{"--token", madeUpSecret + "flag", "postgres://app:" + madeUpSecret + "url@db.invalid/app"},
			}}}},
		})
		return
	}
	child := testenv.Child(t)
	assert.Check(t, is.Len(holding(t, child.Run, madeUpSecret), 0))
	assert.Check(t, !strings.Contains(child.Output, madeUpSecret))
	for _, shown := range []string{"ARM_PGPASSWORD=[", "COMMAND_api_key=[", "TASK_TOKEN=[", "SERVER_GITHUB_PAT=[", "--token [REDACTED] postgres://app:[REDACTED]@"} {
		assert.Check(t, len(holding(t, child.Run, shown)) > 0, "%s was never printed\n%s", shown, child.Output)
	}
}

func TestSavedPatchRegradesAlike(t *testing.T) {
	// Each agent adds a line to the answer, which the tests compare with the original.
	lines := map[string]string{
		"bearer":   "Authorization: Bearer test-token",
		"jwt":      "Bearer eyJhbGciOiJIUzI1NiJ9.e30.ZRrHA1JJJW8opsbCGfG",
		"harmless": "sentencepiece 1000000 password",
		"public":   "shop-4711-pw",
		"secret":   madeUpSecret,
	}
	const testName = "auth[Bearer abc]"
	if testenv.InChild() {
		tk := scriptTask(t, "alike", "# Sends the Bearer token.\nstatus=failed", "status=passed")
		tk.Files["compose.yaml"] = "password: " + lines["public"] + "\n"
		tk.Files["check.sh"] = `. ./answer; [ "$line" = "$(echo "$copy" | tr a-z n-za-m)" ] || status=failed; echo "{\"` + testName + `\": \"$status\"}"` + "\n"
		tk.FailToPass = []string{testName}
		e := arena.Experiment{ID: "s", Tasks: []task.Task{tk}}
		for name, line := range lines {
			if first := os.Getenv("EVALKIT_SUITE"); first != "" {
				predictions, err := task.LoadPredictions(filepath.Join(first, "s", "predictions", name+"-r1.jsonl"))
				assert.NilError(t, err)
				e.Agents = append(e.Agents, arena.Predicted(name, predictions))
				continue
			}
			e.Agents = append(e.Agents, agent.Command{
				Name: name,
				Args: []string{"bash", "-c", `printf 'status=passed\nline="%s"\ncopy="%s"\n' "$A$B" "$(echo "$A$B" | tr a-z n-za-m)" >>answer`},
				Env: map[string]string{
					"A": line[:8], "B": line[8:], "TOKENIZER": "sentencepiece", "MAX_TOKENS": "1000000", "PASSWORD": "password",
					"DB_PASSWORD": lines["public"], "DEPLOY_TOKEN": madeUpSecret,
				},
			})
		}
		arena.Run(t, e)
		return
	}
	passes := func(child testenv.Result, except string) {
		t.Helper()
		rows := child.Report(t, "s").Cases
		assert.Equal(t, len(rows), len(lines))
		for _, row := range rows {
			if row.Agent == except {
				assert.Equal(t, row.Outcome, report.Error)
				assert.Check(t, is.Contains(row.Reason, "a secret (DEPLOY_TOKEN)"))
				continue
			}
			assert.Equal(t, row.Outcome, report.Pass, "%s: %s", row.Agent, row.Reason)
			assert.Equal(t, row.Detail.Tests[0].Name, testName)
		}
		assert.Check(t, is.Len(holding(t, child.Run, madeUpSecret), 0))
	}
	first := testenv.Child(t)
	passes(first, "")
	passes(testenv.Child(t, "EVALKIT_SUITE="+first.Run), "secret")
	passes(testenv.Child(t, "EVALKIT_SUITE="+first.Run, "DEPLOY_TOKEN="+madeUpSecret), "")
}
