package outline

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	pythonBlock  = regexp.MustCompile(`^(?:async\s+)?(def|class)\s+([\pL\w]+)`)
	pythonValue  = regexp.MustCompile(`^(self\.)?([\pL\w]+)\s*(?::[^=]+(?:=|$)|=[^=])`)
	pythonImport = regexp.MustCompile(`^from\s+\S+\s+import\b`)
	pythonClause = regexp.MustCompile(`^(else|try|except|finally)\b`)
	// pythonKind matches the decorators that change how a name is used.
	pythonKind = regexp.MustCompile(`^@[\w.]*(property|staticmethod|classmethod|dataclass|contextmanager)\b`)
)

func readPython(s *source) (found []Declaration) {
	type block struct {
		Declaration
		indent int
		class  bool
	}
	var open []block
	kind := ""
	for at := 0; at < len(s.code); {
		end := s.find(at, len(s.code), "\n")
		line := strings.TrimSpace(s.code[at:end])
		indent := strings.Index(s.code[at:end], line)
		start := at + indent
		if at = end + 1; line == "" {
			continue
		}
		open = slices.DeleteFunc(open, func(b block) bool { return b.indent >= indent })
		var owner block
		local := false
		for _, b := range open {
			if local = local || !b.class; !local {
				owner = b
			}
		}
		d := Declaration{Owner: owner.Name, Within: owner.Signature}
		if m := pythonBlock.FindStringSubmatch(line); m != nil {
			d.Name, d.Signature, kind = m[2], kind+oneLine(s.bare[start:s.find(start, end, ":")]), ""
			if open = append(open, block{d, indent, m[1] == "class"}); !local {
				found = append(found, d)
			}
		} else if m := pythonValue.FindStringSubmatch(line); m != nil && local == (m[1] != "") && !pythonClause.MatchString(line) {
			d.Name, d.Signature = m[2], oneLine(s.bare[start:s.find(start, end, "=")])
			found = append(found, d)
		} else if m := pythonImport.FindString(line); m != "" && len(open) == 0 && path.Base(s.name) == "__init__.py" {
			found = append(found, exported(line[len(m):])...)
		} else if m := pythonKind.FindString(line); m != "" {
			kind += m + " "
		}
	}
	return found
}
