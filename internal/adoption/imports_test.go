package adoption

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

const (
	library  = "github.com/agenteval/agenteval"
	checkout = "../.."
)

func goList(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = checkout, t.Output()
	out, err := cmd.Output()
	assert.NilError(t, err)
	// go test would keep this result after an edit that only go list has read.
	for dir := range strings.Lines(string(out)) {
		if rest, ours := strings.CutPrefix(strings.Fields(dir)[0], library); ours {
			_, _ = os.ReadDir(checkout + rest)
		}
	}
	return strings.ReplaceAll(string(out), library+"/", "./")
}

func TestImportsPointOneWay(t *testing.T) {
	below := map[string][]string{
		"evalkit":  {"internal"},
		"replay":   {"evalkit", "internal"},
		"fixtures": {"evalkit", "internal"},
		"arena":    {"fixtures", "evalkit", "internal"},
		"selftest": {"fixtures", "evalkit", "internal"},
		"examples": {"arena", "selftest", "replay", "fixtures", "evalkit"},
	}
	folder := func(path string) string { return strings.Split(path, "/")[1] }
	users := map[string][]string{} // the folders that import each shared package
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		paths := strings.Fields(line)
		for _, path := range paths[1:] {
			if !strings.HasPrefix(path, "./") {
				continue
			}
			from, to := folder(paths[0]), folder(path)
			allowed := from == to || slices.Contains(below[from], to) || paths[0] == "./internal/testenv"
			assert.Check(t, allowed, "%s must not import %s", paths[0], path)
			if to == "internal" && !slices.Contains(users[path], from) {
				users[path] = append(users[path], from)
			}
		}
	}
	delete(users, "./internal/testenv")
	for path, folders := range users {
		assert.Check(t, len(folders) > 1 || folders[0] == "internal", "only %s needs %s: move it to that folder's own internal", folders[0], path)
	}
	shared := strings.Fields(goList(t, "./internal/..."))
	assert.Check(t, len(shared) <= 12, "the shared internal has too many packages: %s", shared)
}

func TestOnlyItsImportersCompileKubernetes(t *testing.T) {
	var users []string
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")) {
		if strings.Contains(line, "k8s.io/") || strings.Contains(line, "go-containerregistry") {
			users = append(users, strings.Fields(line)[0])
			// The clientset would bring every API group.
			assert.Check(t, !strings.Contains(line, "client-go/kubernetes"))
		}
	}
	assert.DeepEqual(t, users, []string{"./fixtures/kubernetes"})
}

func TestCoreCompilesNoHeavyDependency(t *testing.T) {
	imports := goList(t, "-deps", "./evalkit/...", "./replay", "./arena/task")
	assert.Check(t, is.Contains(imports, "go-cmp"))
	for _, heavy := range []string{"testcontainers", "moby", "sqlite", "goose", "anthropic", "openai", "modelcontextprotocol", "parquet"} {
		assert.Check(t, !strings.Contains(imports, heavy), heavy)
	}
}
