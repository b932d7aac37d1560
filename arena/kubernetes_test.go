//go:build kubernetes

package arena_test

// With this, EVALKIT_SANDBOX=kubernetes runs the other tests here on a cluster.
import _ "github.com/agenteval/agenteval/fixtures/kubernetes"
