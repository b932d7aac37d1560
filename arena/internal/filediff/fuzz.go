package filediff

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file places hunks as GNU patch does with --forward --fuzz=5. That program
// is in neither every image nor every host, and works only on real files.

const maxFuzz = 5

// A section is the part of a patch that concerns one file.
type section struct {
	text     strings.Builder
	from, to string // empty for /dev/null
	mode     fs.FileMode
	renamed  bool
	binary   bool // git's own encoding of the content
	stub     bool // "Binary files differ", with no content
	hunks    []hunk
}

type hunk struct {
	at             int // the index of its first old line
	old, new       []string
	prefix, suffix int // lines of context
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@`)

// sections reads a patch, passing over any prose around its parts.
func sections(patch string) (all []*section, err error) {
	lines := slices.Collect(strings.Lines(strings.TrimSuffix(patch, "\n") + "\n"))
	s, inHeader, crlf := &section{}, false, false
	begin := func() { s, inHeader = &section{}, true; all = append(all, s) }
	for i := 0; i < len(lines); i++ {
		line := strings.TrimRight(lines[i], "\r\n")
		after := func(prefix string) bool {
			rest, ok := strings.CutPrefix(line, prefix)
			if ok {
				line = rest
			}
			return ok
		}
		switch {
		case strings.HasPrefix(line, "diff --git "):
			begin()
			s.from, s.to = sectionName(line), sectionName(line)
		case i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ") && after("--- "):
			if !inHeader {
				begin()
			}
			i++
			s.from, s.to, inHeader, crlf = headerPath(line), headerPath(lines[i][4:]), false, strings.HasSuffix(lines[i], "\r\n")
		case hunkHeader.MatchString(line):
			h, used, ok := readHunk(lines[i:], crlf)
			if !ok || len(all) == 0 {
				return nil, fmt.Errorf("%w: the hunk at its line %d is malformed", ErrRejected, i+1)
			}
			s.hunks, i, inHeader = append(s.hunks, h), i+used-1, false
		case strings.HasPrefix(line, "Binary files ") && strings.HasSuffix(line, " differ"):
			if !inHeader {
				begin()
				s.to = strings.TrimSuffix(line[strings.LastIndex(line, " and ")+1:], " differ")
			}
			s.stub, inHeader = true, false
		case !inHeader:
		case after("rename from "), after("copy from "):
			s.from, s.renamed = unquoted(line), strings.HasPrefix(lines[i], "rename")
		case after("rename to "), after("copy to "):
			s.to = unquoted(line)
		case after("deleted file mode "):
			s.to = ""
		case after("new file mode "):
			s.from = ""
			fallthrough
		case after("new mode "):
			for mode, name := range gitModes {
				if name == line {
					s.mode = mode
				}
			}
		case line == "GIT binary patch":
			s.binary, inHeader = true, false
		}
		s.text.WriteString(lines[i])
	}
	return all, nil
}

func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// headerPath takes the time and the first folder off the name in a --- or +++ line.
func headerPath(name string) string {
	name, _, _ = strings.Cut(strings.TrimRight(name, "\r\n"), "\t")
	if name = unquoted(name); name == "/dev/null" {
		return ""
	}
	return name[strings.Index(name, "/")+1:]
}

// readHunk reads the hunk whose header is lines[0]. Context that is missing at
// its end was blank, and has been stripped.
func readHunk(lines []string, crlf bool) (h hunk, used int, ok bool) {
	m := hunkHeader.FindStringSubmatch(lines[0])
	start, _ := strconv.Atoi(m[1])
	oldCount, _ := strconv.Atoi(cmp.Or(m[2], "1"))
	newCount, _ := strconv.Atoi(cmp.Or(m[3], "1"))
	h.at = start - min(oldCount, 1)
	changed, lost := false, 0
	for used = 1; len(h.old) < oldCount || len(h.new) < newCount; {
		line := " \n"
		if used < len(lines) && !strings.HasPrefix(lines[used], "@@") && !strings.HasPrefix(lines[used], "diff ") {
			line, used = lines[used], used+1
		} else if lost++; lost > maxFuzz {
			return h, 0, false
		}
		if rest, found := strings.CutSuffix(line, "\r\n"); found && crlf {
			line = rest + "\n"
		}
		if line[0] == '\n' || line[0] == '\t' {
			line = " " + line
		}
		if used < len(lines) && lines[used][0] == '\\' {
			line, used = strings.TrimSuffix(line, "\n"), used+1
		}
		switch line[0] {
		case ' ':
			h.old, h.new, h.suffix = append(h.old, line[1:]), append(h.new, line[1:]), h.suffix+1
			if !changed {
				h.prefix++
			}
		case '-':
			h.old, h.suffix, changed = append(h.old, line[1:]), 0, true
		case '+':
			h.new, h.suffix, changed = append(h.new, line[1:]), 0, true
		default:
			return h, 0, false
		}
	}
	return h, used, changed && len(h.old) == oldCount && len(h.new) == newCount
}

// locate returns the index, nearest to guess, at which want lies in lines, with
// up to fuzz lines of context ignored at each end. Its changes come at done or later.
func (h hunk) locate(lines, want []string, guess, done, fuzz int) (at int, ok bool) {
	first, last := max(done-h.prefix, 0), len(lines)-len(want)
	// A hunk with less context on one side belongs to that end of the file.
	most := max(h.prefix, h.suffix)
	head, tail := fuzz+h.prefix-most, fuzz+h.suffix-most
	if last += max(tail, 0); tail < 0 {
		first = max(first, last)
	}
	if head < 0 && h.at <= 0 {
		last = min(last, 0)
	}
	head, tail = max(head, 0), max(tail, 0)
	guess = max(first, min(guess, last))
	for offset := 0; guess+offset <= last || guess-offset >= first; offset++ {
		for _, at := range [2]int{guess + offset, guess - offset} {
			if first <= at && at <= last && slices.Equal(lines[at+head:at+len(want)-tail], want[head:len(want)-tail]) {
				return at, true
			}
		}
	}
	return 0, false
}

// patched returns content with the section's hunks applied, and what had to be overlooked.
func (s *section) patched(content string) (_ string, notes []string, err error) {
	lines := slices.Collect(strings.Lines(content))
	var out []string
	done, drift := 0, 0
hunks:
	for i, h := range s.hunks {
		for fuzz := range min(maxFuzz, max(h.prefix, h.suffix)) + 1 {
			if at, ok := h.locate(lines, h.old, h.at+drift, done, fuzz); ok {
				out = append(append(out, lines[done:at+h.prefix]...), h.new[h.prefix:len(h.new)-h.suffix]...)
				done, drift = at+len(h.old)-h.suffix, at-h.at
				if fuzz > 0 {
					notes = append(notes, fmt.Sprintf("hunk %d of %s has fuzz %d", i+1, s.name(), fuzz))
				}
				continue hunks
			}
			if _, ok := h.locate(lines, h.new, h.at+drift, done, 0); ok && len(h.new) > 0 {
				notes = append(notes, fmt.Sprintf("hunk %d of %s was there already", i+1, s.name()))
				continue hunks
			}
		}
		return "", nil, fmt.Errorf("%w: hunk %d of %s matches no lines", ErrRejected, i+1, s.name())
	}
	out = append(out, lines[done:]...)
	for i := range max(len(out)-1, 0) {
		out[i] = strings.TrimSuffix(out[i], "\n") + "\n"
	}
	return strings.Join(out, ""), notes, nil
}

func (s *section) name() string { return cmp.Or(s.to, s.from) }
