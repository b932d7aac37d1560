// Package bundled tells this module's own test binaries from everyone else's.
// No other module can import it, and no setting or task can reach it.
package bundled

// Binary is set, before any test runs, in a binary that holds only our own tests
// and experiments. Those may run where no sandbox can protect the host.
var Binary bool
