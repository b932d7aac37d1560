package evidence

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agenteval/agenteval/internal/redact"
)

// ReflectionPrompt goes after a task's own prompt. It asks for the block that
// Reflection reads.
const ReflectionPrompt = `When the work is done, look back at how it went. Say what in the prompts, articles and tool descriptions that you were given misled you or was missing, and how you would word it instead. Suggest changes to that wording only: no new tools, options or APIs.

Put the suggestions in your final answer, between these two lines:

<<<IMPROVEMENTS>>>
<your suggestions>
<<<END_IMPROVEMENTS>>>
`

var (
	blockStart = regexp.MustCompile("(?i)^[\\s*`]*<<<\\s*improvements\\s*>>>[\\s*`]*$")
	blockEnd   = regexp.MustCompile("(?i)^[\\s*`]*<<<\\s*end[\\s_]+improvements\\s*>>>[\\s*`]*$")
	bullet     = regexp.MustCompile(bullets)
)

// Reflection returns the text of the answer's last block between the lines
// <<<IMPROVEMENTS>>> and <<<END_IMPROVEMENTS>>>, which may be in any case and
// have spaces inside. It is an error if that block is missing, blank, a
// placeholder, or only repeats prompt or ReflectionPrompt.
func Reflection(answer, prompt string) (string, error) {
	block, found := lastBlock(answer)
	if !found {
		return "", errors.New("the answer has no reflection: it needs a line <<<IMPROVEMENTS>>>, the suggestions, and a line <<<END_IMPROVEMENTS>>>")
	}
	if block == "" {
		return "", errors.New("the reflection is blank")
	}
	asked, fault := " "+wordsOf(prompt)+" "+wordsOf(ReflectionPrompt)+" ", "a placeholder"
	for _, line := range contentLines(block) {
		line = unwrapEmphasis(bullet.ReplaceAllString(line, ""))
		switch words := wordsOf(line); {
		case placeholder(line), slices.Contains([]string{"", "none", "n a", "nothing", "todo", "tbd"}, words):
		case strings.Contains(asked, " "+words+" "):
			fault = "an echo of the prompt"
		default:
			return block, nil
		}
	}
	return "", fmt.Errorf("the reflection is %s: %.200q", fault, redact.String(block))
}

func lastBlock(answer string) (block string, found bool) {
	lines, start := strings.Split(strings.ReplaceAll(answer, "\r\n", "\n"), "\n"), -1
	for i, line := range lines {
		if blockStart.MatchString(line) {
			start = i + 1
		} else if start >= 0 && blockEnd.MatchString(line) {
			block, found, start = strings.TrimSpace(strings.Join(lines[start:i], "\n")), true, -1
		}
	}
	return block, found
}

// wordsOf returns the words of s, in lower case and without punctuation.
func wordsOf(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), " ")
}
