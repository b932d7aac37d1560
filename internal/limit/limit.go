// Package limit names the limits that a subject can run into, and recognises
// them in the words of vendors, compatible servers and agents.
package limit

import "regexp"

// The names that reports show.
const (
	Time      = "time"
	Turns     = "turns"
	Requests  = "requests"
	Tokens    = "tokens"
	Memory    = "memory"
	Context   = "context"
	Output    = "output tokens"
	Refusal   = "refusal"
	Malformed = "malformed call"
)

// Describe says what happened to a subject, as in "ran out of time".
func Describe(name string) string {
	switch name {
	case Refusal:
		return "was stopped by a refusal"
	case Malformed:
		return "made a malformed call"
	}
	return "ran out of " + name
}

// One list serves every vendor, since a proxy or an agent passes on the words
// of whichever server stands behind it.
var phrases = []struct {
	name string
	*regexp.Regexp
}{
	{Context, regexp.MustCompile(`(?i)(?:\b|exceed_|model_)context[ _]?(?:length|window|size|limit|shift)|(?:prompt|input|conversation)[ _](?:is[ _])?too[ _](?:long|large)|` +
		`input token count.* exceeds|input tokens exceed|maximum (?:model|prompt|input) length|reduce the length of the messages|` +
		`request[ _](?:entity )?too[ _]large|payload size exceeds|string_above_max_length|input exceeds the maximum length|` +
		`too much media|image(?: dimensions)? exceeds? .*max|image_(?:file_)?too_large|maximum of \d+ PDF pages`)},
	{Refusal, regexp.MustCompile(`(?i)(?:cyber|bio|content|usage|safety)[ _]?polic(?:y|ies)|policy_violation|content[ _](?:filter|management policy)|` +
		`invalid_prompt|moderation_blocked|prohibited_content|(?:request|content|prompt|input|message) (?:was|has been) flagged|safeguards flagged|response was blocked`)},
	{Output, regexp.MustCompile(`(?i)output limit was reached|output token maximum|reason: max_output_tokens|truncated because it exceeded the token limit`)},
	{Malformed, regexp.MustCompile(`(?i)malformed[ _](?:function|tool)[ _]call|tool_use_failed|(?:failed to parse|error parsing) (?:tool call|input at pos)|` +
		`tool call could not be parsed|model produced invalid content|ended with unexpected tool call`)},
}

// In returns the limit that an error's text speaks of, or "".
func In(text string) string {
	for _, p := range phrases {
		if p.MatchString(text) {
			return p.name
		}
	}
	return ""
}
