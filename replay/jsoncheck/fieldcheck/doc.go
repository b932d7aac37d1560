// Package fieldcheck checks that a stored JSON file has the required top-level
// fields, as a function and as an HTTP handler with a page to run it from.
//
// It checks presence only, not types, correctness or quality, and so a result
// is never grounds for acceptance. No result holds a value from the file or a
// parser's message.
package fieldcheck
