package task

import (
	"maps"
	"path/filepath"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/redact"
)

func harborFolder(t *testing.T, dir string, changes tree) string {
	t.Helper()
	files := tree{"task.toml": "", "instruction.md": "Do it.\n", "tests/test.sh": "", "environment/Dockerfile": "FROM base\n"}
	maps.Copy(files, changes)
	maps.DeleteFunc(files, func(_, content string) bool { return content == "absent" })
	return writeTree(t, dir, files)
}

func TestHarbor(t *testing.T) {
	t.Setenv(allowedVariables, "OPENAI_API_KEY, TASK_TEST_TOKEN")
	t.Setenv("TASK_TEST_TOKEN", "made-up-token-1234")
	t.Setenv("OPENAI_API_KEY", "made-up-key-5678")
	dir := harborFolder(t, t.TempDir(), tree{
		"instruction.md":         "\ufeff<!-- canary GUID 123 -->\r\n\r\nDo it.\r\n",
		"solution/solve.sh":      "",
		"environment/Dockerfile": "FROM base\nUSER builder\nRUN make\nUSER root\n",
		"task.toml": `
schema_version = "1.4"
artifacts = []
[task]
name = "org/hello"
authors = [{name = "A"}]
keywords = ["shell"]
[metadata]
difficulty = "easy"
tags = ["shell", "files"]
[metadata.anything]
goes = true
[agent]
timeout_sec = 90
user = "root"
[verifier]
timeout_sec = 1.5
user = 0
env = {TOKEN = "${TASK_TEST_TOKEN}", JUDGE = "${OPENAI_API_KEY:-}"}
[solution.env]
[environment]
cpus = 0.5
gpus = 0
mcp_servers = []
memory = "2G"
storage = "10G"
allow_internet = false
workdir = "/app"
env = {MODE = "a-${TASK_TEST_UNSET:-b}", PRICE = "$5"}
`})
	want := Task{
		ID: "org/hello", Problem: "Do it.\n", Tags: []string{"shell", "files", "easy"}, Source: "Harbor", TimeLimit: 90 * time.Second,
		Solution: filepath.Join(dir, "solution"),
		Environment: Environment{Dockerfile: filepath.Join(dir, "environment", "Dockerfile"), BuildTimeout: 10 * time.Minute,
			Workdir: "/app", InImage: true, Root: true, CPUs: 0.5, MemoryMB: 2048, Vars: tree{"MODE": "a-b", "PRICE": "$5"}},
		Grader: Grader{Format: Reward, Tests: filepath.Join(dir, "tests"), Timeout: 1500 * time.Millisecond,
			Vars: tree{"TOKEN": "made-up-token-1234", "JUDGE": ""}},
	}
	assert.DeepEqual(t, loadOne(t, dir), want)
	assert.DeepEqual(t, loadOne(t, filepath.Join(dir, "task.toml")), want)
	assert.Assert(t, redact.String("made-up-token-1234") != "made-up-token-1234")

	got := loadOne(t, harborFolder(t, t.TempDir(), tree{"task.toml": `environment.docker_image = "mine:1"`, "environment/Dockerfile": "absent"}))
	assert.DeepEqual(t, got.Environment, Environment{Image: "mine:1", BuildTimeout: 10 * time.Minute, InImage: true, Root: true, Network: true})
}

func TestHarborRefusesByName(t *testing.T) {
	t.Setenv(allowedVariables, "TASK_TEST_UNSET,ANTHROPIC_API_KEY")
	toml := func(text string) tree { return tree{"task.toml": text} }
	for want, files := range map[string]tree{
		"environment/docker-compose.yaml":           {"environment/docker-compose.yaml": ""},
		"USER app in the Dockerfile":                {"environment/Dockerfile": "FROM base\nUSER app\n"},
		"RUN --mount=type=ssh":                      {"environment/Dockerfile": "FROM base\nRUN --mount=type=ssh true\n"},
		"instruction.md is missing":                 {"instruction.md": "absent"},
		"tests/test.sh is missing":                  {"tests/test.sh": "absent"},
		"task.toml is missing":                      {"task.toml": "absent"},
		"environment/Dockerfile is missing":         {"environment/Dockerfile": "absent"},
		"steps (a multi-step task)":                 toml("[[steps]]\nname = 'one'"),
		"feature artifacts":                         toml("artifacts = ['/out']"),
		"environment.gpus":                          toml("environment.gpus = 1"),
		"environment.os = windows":                  toml("environment.os = 'windows'"),
		"environment.skills_dir":                    toml("environment.skills_dir = '/skills'"),
		"environment.healthcheck is":                toml("[environment.healthcheck]\ncommand = 'true'"),
		"environment.mcp_servers is":                toml("[[environment.mcp_servers]]\nname = 'x'"),
		"environment.memory_gb":                     toml("environment.memory_gb = 2"),
		"not a size":                                toml("environment.memory = 'lots'"),
		"network_mode = allowlist":                  toml("environment.network_mode = 'allowlist'"),
		"no-network for the agent but public":       toml("agent.network_mode = 'no-network'"),
		"verifier.environment_mode = separate":      toml("verifier.environment_mode = 'separate'"),
		"(a separate verifier environment)":         toml("[verifier.environment]"),
		"verifier.collect":                          toml("[[verifier.collect]]\ncommand = 'x'"),
		"agent.user = 1000":                         toml("agent.user = 1000"),
		"solution.env":                              toml("solution.env.A = 'b'"),
		"schema_version = 2.0":                      toml("schema_version = '2.0'"),
		"TASK_TEST_UNSET, which is not set":         toml("verifier.env.A = '${TASK_TEST_UNSET}'"),
		"ANTHROPIC_API_KEY, but a model key never ": toml("verifier.env.A = '${ANTHROPIC_API_KEY}'"),
		"toml: line 1":                              toml("[agent"),
	} {
		root := t.TempDir()
		harborFolder(t, filepath.Join(root, "bad"), files)
		harborFolder(t, filepath.Join(root, "group", "good"), nil)
		tasks, err := Load(root)
		assert.Equal(t, ids(tasks), "good", want)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "task bad: ")
	}
}

func TestHarborSettingsAlone(t *testing.T) {
	got := loadOne(t, writeFile(t, "task.toml", "agent.timeout_sec = 60\nenvironment.gpus = 1\n"))
	assert.Equal(t, got.TimeLimit, time.Minute)
	assert.Equal(t, got.Unusable, "the Harbor feature environment.gpus is not supported; instruction.md is missing; "+
		"tests/test.sh is missing; environment/Dockerfile is missing, and no docker_image is named")
}
