//go:build experiments

package agentsmd_test

import (
	"os"
	"os/exec"
	"testing"
)

const history = `git init -q
commit() { git add . && git -c user.name=dev -c user.email=dev@localhost commit -qm "$1"; }
printf 'module units\n\ngo 1.24\n' >go.mod
echo 'Keep each conversion in a file of its own.' >AGENTS.md
printf 'package units\n\nfunc DaysToHours(n int) int { return n * 12 }\n' >days.go
commit Start
printf 'package units\n\nfunc DaysToHours(n int) int { return n * 24 }\n' >days.go
printf 'package units\n\nimport "testing"\n\nfunc TestDays(t *testing.T) {\n\tif DaysToHours(2) != 48 {\n\t\tt.Fail()\n\t}\n}\n' >days_test.go
commit 'Count the nights in DaysToHours'`

// sampleRepository stands in for yours.
func sampleRepository(t *testing.T) string {
	cmd := exec.Command("sh", "-ec", history)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return cmd.Dir
}
