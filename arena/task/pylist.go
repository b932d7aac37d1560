package task

import (
	"regexp"
	"strconv"
	"strings"
)

// pythonItem matches a string and what follows it. NumPy prints no commas.
var pythonItem = regexp.MustCompile(`^\s*u?(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*,?`)

// pythonList reads the strings of a list, tuple or set as Python prints it.
func pythonList(text string) (items []string, ok bool) {
	end, ok := map[byte]string{'[': "]", '(': ")", '{': "}"}[text[0]]
	if !ok {
		return nil, false
	}
	for text = text[1:]; strings.TrimSpace(text) != end; {
		m := pythonItem.FindStringSubmatch(text)
		if m == nil {
			return nil, false
		}
		var item strings.Builder
		for rest := m[1] + m[2]; rest != ""; {
			if strings.HasPrefix(rest, `\'`) || strings.HasPrefix(rest, `\"`) {
				rest = rest[1:]
			}
			char, _, tail, err := strconv.UnquoteChar(rest, 0)
			if err != nil { // Python keeps a backslash that escapes nothing
				char, tail = '\\', rest[1:]
			}
			item.WriteRune(char)
			rest = tail
		}
		items, text = append(items, item.String()), text[len(m[0]):]
	}
	return items, true
}

// listStart matches text that is meant as a list, and not as one name.
var listStart = regexp.MustCompile(`(?s)^[\[({]\s*(u?['"]|[\])}]$)|^\[.*,.*\]$`)
