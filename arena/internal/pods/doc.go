// Package pods holds the tests that run trials on the Kubernetes cluster that
// .ci/kubernetes starts. Each has a restricted namespace, and only the manual's role.
package pods
