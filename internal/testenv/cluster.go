package testenv

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func mustRun(t testing.TB, program string, args ...string) string {
	t.Helper()
	if os.Getenv("EVALKIT_TEST_CLUSTER") == "" {
		t.Fatal("these tests change the cluster, so they run only on the one that .ci/kubernetes starts")
	}
	var said strings.Builder
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), program, args...)
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", cmd, err, &said)
	}
	return strings.TrimSpace(string(out))
}

// Kubectl runs as the administrator of the cluster that .ci/kubernetes has started.
func Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return mustRun(t, "kubectl", append([]string{"--kubeconfig", filepath.Join(os.Getenv("S"), "kubeconfig")}, args...)...)
}

// Node has that cluster's script lose, cut or mend a node, or start it with "node".
func Node(t testing.TB, verb, number string) {
	t.Helper()
	mustRun(t, os.Getenv("EVALKIT_TEST_CLUSTER"), verb, number)
}

// A Namespace is a new one of that cluster.
type Namespace struct {
	Name string
	// Kubeconfig is the file of a service account that has only the manual's role there.
	Kubeconfig string
}

// NewNamespace returns one that enforces that level of Pod Security.
func NewNamespace(t testing.TB, level string) Namespace {
	t.Helper()
	n := Namespace{Name: "test-" + strings.ToLower(rand.Text()[:8]), Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	root := filepath.Join(filepath.Dir(os.Getenv("EVALKIT_TEST_CLUSTER")), "..", "..")
	objects := filepath.Join(t.TempDir(), "objects.yaml")
	write(t, objects, `{apiVersion: v1, kind: Namespace, metadata: {name: `+n.Name+`, labels: {pod-security.kubernetes.io/enforce: `+level+`}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: runner},
 roleRef: {kind: Role, name: agenteval}, subjects: [{kind: ServiceAccount, name: runner}]}`)
	n.Kubectl(t, "create", "-f", objects, "-f", filepath.Join(root, "fixtures", "kubernetes", "role.yaml"))
	n.Kubectl(t, "wait", "--for=create", "serviceaccount/default")
	cluster := Kubectl(t, "config", "view", "-o", "jsonpath={.clusters}")
	write(t, n.Kubeconfig, `{"apiVersion": "v1", "kind": "Config", "current-context": "team", "clusters": `+cluster+`,
"contexts": [{"name": "team", "context": {"cluster": "c", "user": "runner", "namespace": "`+n.Name+`"}}],
"users": [{"name": "runner", "user": {"token": "`+n.Kubectl(t, "create", "token", "runner")+`"}}]}`)
	return n
}

func write(t testing.TB, file, text string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Kubectl runs in the namespace, as the administrator.
func (n Namespace) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return Kubectl(t, append([]string{"--namespace", n.Name}, args...)...)
}

// Pods returns that field of each pod, such as .status.phase.
func (n Namespace) Pods(t testing.TB, field string) []string {
	t.Helper()
	return strings.Fields(n.Kubectl(t, "get", "pods", "-o", "jsonpath={.items[*]"+field+"}"))
}
