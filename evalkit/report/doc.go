// Package report holds the record of an evaluation: its types, and the means
// to load, verify, compare and render it.
//
// A run's folder holds SHA256SUMS, index.html, summary.md and one folder per
// suite, with report.json, .md, .html and .csv and the trials' evidence. [Verify]
// checks a run, [Load] reads a suite, and [Compare] says what changed between two.
//
// Only trials that passed or failed enter a rate or a comparison, and a number
// that is not known is an unknown [Measure], never 0.
package report
