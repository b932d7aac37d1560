package testenv

import (
	"os/exec"
	"testing"
)

// NeedNamespaces skips the test where the system itself, asked without any code
// of ours, refuses the namespaces of a sealed process sandbox.
func NeedNamespaces(t testing.TB) {
	t.Helper()
	if out, err := exec.Command("unshare", "-Urmnpf", "--mount-proc", "true").CombinedOutput(); err != nil {
		t.Skipf("this system allows no namespaces: %v: %s", err, out)
	}
}
