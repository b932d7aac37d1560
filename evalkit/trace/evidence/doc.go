// Package evidence proves what an agent did from its raw tool events, never
// from what it says about itself.
//
//   - [Guard]: the agent's first real call to a tool reached the right project.
//   - [Sequence]: calls came in order, and used values that earlier calls returned.
//   - [CLI]: each shell call is one literal command, split into words and flags.
//   - [Set]: the first successful query found the right names.
//   - [Purity]: a prompt names the outcome and does not give away the means.
//   - [Marker] and [Reflection] read the answer. They are claims, not proof.
//
// Tool names, markers and patterns are all parameters. [Steroid] fills them in
// for mcp-steroid and its devrig command, and [GoplsGuard] for gopls. Every
// check returns an error that says what was missing, and that wraps
// [trace.ErrUndecided] if the answer turns on what the trace does not show.
package evidence
