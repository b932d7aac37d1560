// Package replayed holds a conversation between Claude Code and a trained model,
// and the test that plays it again with no model at all.
package replayed
