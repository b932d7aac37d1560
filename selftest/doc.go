// Package selftest answers one question: does this prompt, skill or plugin
// change how an agent behaves?
//
// An [Experiment] runs each [Scenario] under a baseline arm and a treatment arm,
// each time in a fresh sandbox, and has a reviewer grade every response against
// a rubric. The subject is addressed as a coding assistant at work, and nothing
// that the harness writes tells it that it is being evaluated.
//
// Scenarios come from a Go table, or through [Load] from a skill's evals.json, a
// plugin's evals folder or a prompt's scenarios. [CheckReviewer] says how far the
// reviewer can be trusted.
package selftest
