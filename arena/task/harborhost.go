package task

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/internal/redact"
)

// allowedVariables is the setting that lists the variables that a task may have.
const allowedVariables = "EVALKIT_TASK_ENV"

var (
	variable = regexp.MustCompile(`\$\{(\w+)(:-([^}]*))?\}`)
	modelKey = regexp.MustCompile(`^(ANTHROPIC|CLAUDE_CODE|OPENAI|CODEX|GEMINI|GOOGLE)_(API_KEY|O?AUTH_TOKEN)$`)
)

// expand fills in ${VAR} and ${VAR:-default}. A variable that the user has not
// allowed is not even looked up.
func (h *harborTask) expand(table string, vars map[string]string) map[string]string {
	if len(vars) == 0 {
		return nil
	}
	allowed := strings.Fields(strings.ReplaceAll(os.Getenv(allowedVariables), ",", " "))
	for _, key := range slices.Sorted(maps.Keys(vars)) {
		vars[key] = variable.ReplaceAllStringFunc(vars[key], func(reference string) string {
			m := variable.FindStringSubmatch(reference)
			name, hasDefault, fallback := m[1], m[2] != "", m[3]
			if modelKey.MatchString(name) || !slices.Contains(allowed, name) {
				switch {
				case hasDefault:
				case modelKey.MatchString(name):
					h.fault("%s.%s asks for %s, but a model key never enters a sandbox", table, key, name)
				default:
					h.fault("%s.%s asks for your variable %s: if the task may have it, name it in %s", table, key, name, allowedVariables)
				}
				return fallback
			}
			value, set := os.LookupEnv(name)
			if !set && !hasDefault {
				h.fault("%s.%s needs the environment variable %s, which is not set", table, key, name)
			}
			redact.Variables(map[string]string{name: value, key: value})
			return cmp.Or(value, fallback)
		})
	}
	return vars
}

// harborParts are the paths of a task that are opened on the host, and so through links.
var harborParts = []string{"task.toml", "instruction.md", "tests", "solution", "environment", "environment/Dockerfile", "environment/.dockerignore"}

// checkLinks refuses a task with a part that lies in none of the folders. An
// instruction that links to /proc/self/environ would name every variable.
func checkLinks(dir string, folders ...string) error {
	for _, part := range harborParts {
		target, err := filepath.EvalSymlinks(filepath.Join(dir, part))
		holds := func(folder string) bool {
			folder, _ = filepath.Abs(folder)
			folder, _ = filepath.EvalSymlinks(folder)
			rest, err := filepath.Rel(folder, target)
			return err == nil && filepath.IsLocal(rest)
		}
		if err == nil && !slices.ContainsFunc(folders, holds) {
			return fmt.Errorf("%s links to %s, outside what was loaded: put a copy in its place, or load a folder that holds both", part, target)
		}
	}
	return nil
}
