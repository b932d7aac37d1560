// Package trace tells what a coding agent did, from its raw event stream.
//
// [Parse] turns the output of Claude Code, Codex, Gemini CLI or Qwen Code into one
// [Trace]: calls paired with their results, the answer, usage and the ending.
// What a stream does not show is unknown, never zero or success.
//
// [Trace.Called], [Trace.NeverCalled] and [Trace.InOrder] assert on calls that a
// [Match] selects. They return errors, so they serve in a test and in a suite's
// check alike. One that turns on unknown calls gives [ErrUndecided].
// [Invocation] reads a shell command as bash would. The evidence
// package builds stricter proofs on these.
//
// [Trace.Transcript] is for people, and [Trace.WriteATIF] for other tools.
package trace
