package task

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/outline"
	"github.com/agenteval/agenteval/internal/gitx"
)

// newNames returns what a problem must add for the hidden tests to be passable:
// the names that they use, and that nobody could know without the fix.
func newNames(ctx context.Context, dir, base string, fix, tests []outline.Change) (string, error) {
	needs, shared := outline.Needed(fix, tests)
	var text strings.Builder
	if len(needs) > 0 {
		text.WriteString("\n\nThe tests use these new or changed declarations:")
	}
	var last outline.Need
	for _, n := range needs {
		if n.File != last.File {
			fmt.Fprintf(&text, "\n\nIn %s:\n", n.File)
			last = outline.Need{}
		}
		if n.Within != "" && n.Within != last.Within && n.Within != last.Signature {
			text.WriteString("\n    " + n.Within)
		}
		if text.WriteString("\n    "); n.Within != "" {
			text.WriteString("    ")
		}
		text.WriteString(n.Signature)
		last = n
	}
	if len(shared) == 0 {
		return text.String(), nil
	}
	// What no declaration shows, such as an option's key or a name that a macro makes.
	known, err := gitx.Grep(ctx, dir, base, strings.Fields(regexp.QuoteMeta(strings.Join(shared, " "))), "*", "-owE")
	if err != nil {
		return "", err
	}
	for _, name := range known {
		if i, found := slices.BinarySearch(shared, name); found {
			shared = slices.Delete(shared, i, i+1)
		}
	}
	if len(shared) > 0 {
		fmt.Fprintf(&text, "\n\nThe tests use these names, which are not yet in the repository: %s.", strings.Join(shared, ", "))
	}
	return text.String(), nil
}
