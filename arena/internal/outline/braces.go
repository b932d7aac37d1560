package outline

import (
	"regexp"
	"strings"
)

// find returns the offset of the first of chars that is in no bracket, or else to.
func (s *source) find(from, to int, chars string) int {
	depth := 0
	for i := from; i < to; i++ {
		switch c := s.code[i]; {
		case depth == 0 && strings.IndexByte(chars, c) >= 0:
			return i
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth = max(depth-1, 0)
		}
	}
	return to
}

// An item is a statement of a language with braces, as offsets in this order.
type item struct {
	lead       int // the end of the one before, so that its comments are its own
	head, rest int // its attributes end at head, and its signature at rest
	from, to   int // what is within its first braces, if it has any
	end        int
}

var (
	attribute = regexp.MustCompile(`^(#!?\s*\[|@[\w.:]+\(?)`)
	// goesOn matches the last character of a line and the first of the next, if they are of one statement.
	goesOn    = regexp.MustCompile(`^[=,|&+\-?:.<]|[{.|&?:=]$`)
	container = regexp.MustCompile(`\b(class|interface|enum|record|object|namespace|struct|union|trait|mod)\b|^(unsafe )?impl\b|^(export )?type\b|^module\.exports$|^export default$`)
	listing   = regexp.MustCompile(`\b(enum|struct|union|type|interface|exports)\b|^export default$`)
	function  = regexp.MustCompile(`^=\s*(async\b\s*)?(function\b|[(<]|[\w$]+\s*=>)`)
)

// items divides code into statements. In a list, a comma also ends one.
func (s *source) items(from, to int, list bool) (items []item) {
	skip := func(at int) int { return to - len(strings.TrimLeft(s.code[at:to], " \t\r\n")) }
	for at := from; skip(at) < to; at = items[len(items)-1].end {
		it := item{lead: at, head: skip(at)}
		for {
			m := attribute.FindString(s.code[it.head:to])
			if m == "" || m == "@interface" {
				break
			}
			if it.head += len(m); strings.HasSuffix(m, "[") || strings.HasSuffix(m, "(") {
				it.head = min(s.find(it.head, to, ")]")+1, to)
			}
			if strings.HasPrefix(m, "#!") { // which is about the file, not the next item
				it.lead = it.head
			}
			it.head = skip(it.head)
		}
		s.measure(&it, to, list)
		items = append(items, it)
	}
	return items
}

// measure finds the parts of an item, given its head.
func (s *source) measure(it *item, to int, list bool) {
	it.rest, it.end = to, to
	angles := 0
	for i := s.find(it.head, to, "{;,=<>\n"); i < to; i = s.find(i+1, to, "{;,=<>\n") {
		inHead := it.rest > i
		switch c := s.code[i]; {
		case c == '<' && inHead:
			angles++
		case c == '>' && !strings.Contains("-=", s.code[max(i-1, 0):i]):
			angles = max(angles-1, 0)
		case c == '=' && angles == 0 && !strings.HasPrefix(s.code[i:], "=>"):
			it.rest = min(it.rest, i)
		case c == '{':
			from := i + 1
			if i = s.find(from, to, "}"); angles > 0 {
				continue
			} else if it.from == 0 {
				it.from, it.to = from, i
			}
			if inHead {
				it.rest, it.end = from-1, min(i+1, to)
				if after := strings.TrimLeft(s.code[it.end:to], " "); strings.HasPrefix(after, ";") {
					it.end = to - len(after) + 1
				}
				return
			}
		case c == ';', c == ',' && list && angles == 0, c == '\n' && s.lineEnds && s.endsAt(it.head, i, to):
			it.rest, it.end = min(it.rest, i), i+1
			return
		}
	}
}

func (s *source) endsAt(from, newline, to int) bool {
	before, after := strings.TrimSpace(s.code[from:newline]), strings.TrimSpace(s.code[newline:to])
	return before == "" || after == "" || !strings.HasSuffix(before, "=>") && !goesOn.MatchString(before[len(before)-1:]+after[:1])
}

var (
	generics   = regexp.MustCompile(`<[^<>]*>|\bpub\s*\([^)]*\)|::|->`)
	afterName  = regexp.MustCompile(`[(:=]|\s(extends|implements|permits|where|by)\s`)
	passesOn   = regexp.MustCompile(`^pub(\s*\([^)]*\))? use\b|^export( type)?$`)
	neverNamed = regexp.MustCompile(`^(import|package|use|extern crate)\s|^(static|init)$`)
)

// title returns a head up to the end of the name that it declares.
func title(head string) string {
	for generics.MatchString(head) {
		head = generics.ReplaceAllString(head, " ")
	}
	return oneLine(afterName.Split(head, 2)[0])
}

// maxDepth bounds the work on a file of nothing but nested types.
const maxDepth = 16

func (s *source) members(from, to int, owner Declaration, depth int) (found []Declaration) {
	within := title(owner.Signature)
	values := from // up to here, what follows a name is its value
	if strings.HasSuffix(within, "exports") || within == "export default" {
		values = to
	} else if strings.Contains(" "+within, " enum ") && s.syntax != rust {
		values = s.find(from, to, ";")
	}
	list := listing.MatchString(within) && (s.syntax == rust || s.syntax == script)
	for _, it := range append(s.items(from, values, true), s.items(values, to, list)...) {
		head := s.head(it)
		if passesOn.MatchString(head) {
			found = append(found, exported(s.code[it.head:it.end])...)
			continue
		}
		words := word.FindAllString(title(head), -1)
		if len(words) == 0 || neverNamed.MatchString(head) || depth == 0 && !s.declares.MatchString(head) {
			continue
		}
		d := Declaration{words[len(words)-1], owner.Name, owner.Signature, oneLine(s.bare[it.head:s.signatureEnd(it)])}
		if it.head < values {
			d.Signature = d.Name
		} else if s.syntax == rust && list && it.from == it.rest+1 { // a variant's fields
			d.Signature = oneLine(s.bare[it.head:it.end])
		}
		if !strings.HasPrefix(strings.TrimPrefix(head, "unsafe "), "impl") || s.syntax != rust {
			found = append(found, d)
		}
		if it.from > 0 && depth < maxDepth && container.MatchString(title(head)) {
			found = append(found, s.members(it.from, it.to, d, depth+1)...)
		}
	}
	return found
}

// signatureEnd takes in the parameters of a function that is a value.
func (s *source) signatureEnd(it item) int {
	m := function.FindString(s.code[it.rest:it.end])
	if m == "" || s.syntax != script {
		return it.rest
	}
	end := s.find(it.rest+1, it.end, "={")
	switch {
	case strings.HasSuffix(m, "function"):
		return end
	case strings.HasPrefix(s.code[end:it.end], "=>"):
		return end + len("=>")
	}
	return it.rest
}
