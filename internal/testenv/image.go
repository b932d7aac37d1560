package testenv

import (
	"fmt"
	"os/exec"
	"strings"
)

// HostImage stands in for a public image. It makes tag from this machine's basic
// programs, the given programs and folders, and the libraries that they need.
func HostImage(tag string, programs, folders []string) error {
	const maker = "github.com/agenteval/agenteval/fixtures/internal/engine/testdata/hostimage"
	out, err := exec.Command("go", "run", maker, tag, strings.Join(programs, ":"), strings.Join(folders, ":")).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}
