package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// NeedNamespaces skips the test where the system itself, asked without any code
// of ours, refuses the namespaces of a sealed process sandbox. Under .ci/run it
// fails instead, since isolation would else go untested in a green run.
func NeedNamespaces(t testing.TB) {
	t.Helper()
	if out, err := exec.Command("unshare", "-Urmnpf", "--mount-proc", "true").CombinedOutput(); err != nil {
		if os.Getenv("EVALKIT_TEST_SHARED") != "" {
			t.Fatalf("the full tests need user namespaces and unshare: %v: %s", err, out)
		}
		t.Skipf("this system allows no namespaces: %v: %s", err, out)
	}
}
