package redact

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode"
)

// A series is the strings that one field has in a stream of JSON events, one a
// line. A program that prints text as it comes cuts it anywhere.
type series struct {
	field  string
	pieces []piece
}

// A piece is a string's content, s[start:end], as it is escaped there.
type piece struct {
	start, end int
	line       int    // where its line starts
	place      string // what tells apart the texts whose pieces take turns
}

var (
	eventPlaces = setOf(placeFields, strings.Fields("type role parent_tool_use_id session_id call_id tool_id partID"))
	// These name an event, and never hold its text.
	eventLabels = setOf(strings.Fields("type subtype role status id uuid session_id timestamp model name"))
	textFields  = setOf(pieceFields, strings.Fields("chunk token output"))
)

func setOf(lists ...[]string) map[string]bool {
	set := map[string]bool{}
	for _, name := range slices.Concat(lists...) {
		set[name] = true
	}
	return set
}

// holdsEvents is a quick look for two events in a row.
func holdsEvents(s, newline string) bool {
	return strings.Contains(s, newline+"{") || strings.Contains(s, newline+"data:")
}

// eventSeries returns each field's strings, and again those of each of its places.
func eventSeries(s string) (all []series) {
	byField, at := map[string]int{}, 0
	var fields []string
	var pieces []piece
	for line := range strings.Lines(s) {
		begin := at
		at += len(line)
		from := eventStart(line)
		if from < 0 {
			continue
		}
		fields, pieces = fields[:0], pieces[:0]
		var field, place string
		for start, end := nextString(line, from); end > 0; start, end = nextString(line, end+1) {
			text := line[start:end]
			value, isKey := strings.CutPrefix(strings.TrimLeft(line[end+1:], " "), ":")
			if isKey {
				if field = text; eventPlaces[field] {
					place += value[:max(strings.IndexAny(value, ",}"), 0)]
				}
			} else if text != "" && !eventLabels[field] {
				fields, pieces = append(fields, field), append(pieces, piece{start: begin + start, end: begin + end, line: begin})
			}
		}
		for i, p := range pieces {
			n, known := byField[fields[i]]
			if !known {
				n, byField[fields[i]] = len(all), len(all)
				all = append(all, series{field: fields[i]})
			}
			p.place = place
			all[n].pieces = append(all[n].pieces, p)
		}
	}
	for _, whole := range all {
		if !slices.ContainsFunc(whole.pieces, func(p piece) bool { return p.place != whole.pieces[0].place }) {
			continue
		}
		byPlace := map[string]int{}
		for _, p := range whole.pieces {
			if _, known := byPlace[p.place]; !known {
				byPlace[p.place] = len(all)
				all = append(all, series{field: whole.field})
			}
			all[byPlace[p.place]].pieces = append(all[byPlace[p.place]].pieces, p)
		}
	}
	return all
}

// eventStart returns where the line's event starts, or -1. If the events were a
// JSON string, the first follows what stood before that string.
func eventStart(line string) int {
	for _, opening := range []string{`"{"`, `"data: {"`} {
		at := strings.Index(line, opening)
		if next := at + len(opening); at >= 0 && next < len(line) && unicode.IsLetter(rune(line[next])) {
			return at + 1
		}
	}
	if strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(line, "data:"), " "), "{") {
		return 0
	}
	return -1
}

// nextString returns the content's bounds of the first JSON string from at on, or zeros.
func nextString(s string, at int) (start, end int) {
	if start = index(s, `"`, at) + 1; start == 0 {
		return 0, 0
	}
	for end = index(s, `"`, start); end >= 0; end = index(s, `"`, end+1) {
		if escapes := end - len(strings.TrimRight(s[:end], `\`)); escapes%2 == 0 {
			return start, end
		}
	}
	return 0, 0
}

// join returns the series' text, and where each piece ends in it.
func (c series) join(s string) (string, []int) {
	var text strings.Builder
	ends := make([]int, len(c.pieces))
	for i, p := range c.pieces {
		text.WriteString(s[p.start:p.end])
		ends[i] = text.Len()
	}
	return text.String(), ends
}

// within returns the finder for a series' text. A token or a pattern's match
// cannot be put back, so those are not looked for across what may be unrelated.
func (f finder) within(c series) finder {
	if f.joined = true; !textFields[c.field] {
		f.patterns, f.tokens = nil, nil
	}
	return f
}

// A cut is something to hide that lies in several events.
type cut struct {
	first, last int // where the lines of the first and the last start
	parts       []span
}

// findQuotedSplit is findSplit, also for events that are quoted in a JSON string.
func (f finder) findQuotedSplit(s string, depth int) []span {
	spans, at := f.findSplit(s), 0
	if f.joined || depth == 0 || !holdsEvents(s, `\n`) {
		return spans
	}
	for line := range strings.Lines(s) {
		if holdsEvents(line, `\n`) {
			inner := f.findQuotedSplit(unescape(line), depth-1)
			locate(line, inner)
			for _, sp := range inner {
				sp.from, sp.start, sp.end = sp.from+at, sp.start+at, sp.end+at
				spans = append(spans, sp)
			}
		}
		at += len(line)
	}
	return spans
}

// findSplit returns a span for each part of what the events in s have cut.
func (f finder) findSplit(s string) (spans []span) {
	if f.joined || !holdsEvents(s, "\n") {
		return nil
	}
	for _, c := range eventSeries(s) {
		if len(c.pieces) < 2 {
			continue
		}
		text, ends := c.join(s)
		for _, sp := range f.within(c).find(text) {
			first, last := sort.SearchInts(ends, sp.from+1), sort.SearchInts(ends, sp.end)
			// A short password is known by what follows it too.
			if first == last && (sp.kind != secretSpan || sp.end-sp.start >= minSecret) {
				continue
			}
			whole := &cut{first: c.pieces[first].line, last: c.pieces[last].line}
			for i := sort.SearchInts(ends, sp.start+1); i <= last; i++ {
				shift := c.pieces[i].end - ends[i]
				part := sp
				part.start, part.end = max(sp.start+shift, c.pieces[i].start), min(sp.end+shift, c.pieces[i].end)
				part.from, part.cut = part.start, whole
				spans = append(spans, part)
			}
		}
	}
	return spans
}

// describeParts says of each part which bytes of its secret it is. The spans
// must have their final places in s, since the escapes there are part of it.
func describeParts(s string, spans []span) {
	for _, sp := range spans {
		if sp.cut != nil {
			sp.cut.parts = append(sp.cut.parts, sp)
		}
	}
	details := map[*cut][]string{}
	for i, sp := range spans {
		if sp.cut == nil {
			continue
		}
		if details[sp.cut] == nil {
			var whole strings.Builder
			for _, part := range sp.cut.parts {
				whole.WriteString(s[part.start:part.end])
			}
			sum, at := fingerprint(whole.String()), 0
			for _, part := range sp.cut.parts {
				details[sp.cut] = append(details[sp.cut], fmt.Sprintf("%s-%d-%d", sum, at, at+part.end-part.start))
				at += part.end - part.start
			}
		}
		spans[i].detail, details[sp.cut] = details[sp.cut][0], details[sp.cut][1:]
	}
}

const (
	maxGap    = 256     // events between two pieces of one text
	maxReach  = 1 << 10 // of a token or a pattern's match, over pieces
	maxHeldUp = maxLine / 2
)

// settled returns how much of s, which is whole lines, holds no start of
// something that later events may complete.
func (f finder) settled(s string) int {
	end := len(s)
	for _, c := range eventSeries(s) {
		text, ends := c.join(s)
		if at := f.within(c).opening(text); at < len(text) {
			last := c.pieces[len(c.pieces)-1]
			if len(s)-last.end < maxHeldUp && strings.Count(s[last.end:], "\n") <= maxGap {
				end = min(end, c.pieces[sort.SearchInts(ends, at+1)].line)
			}
		}
	}
	if end == len(s) || end == 0 && len(s) < maxHeldUp {
		return end
	}
	if floor := len(s) - maxHeldUp; end < floor {
		end = strings.LastIndexByte(s[:floor], '\n') + 1
	}
	parts := f.findSplit(s)
	slices.SortFunc(parts, func(a, b span) int { return b.cut.last - a.cut.last })
	for _, part := range parts {
		if part.cut.last >= end {
			end = min(end, part.cut.first)
		}
	}
	return end
}

// opening returns where in text something to hide may begin that has not ended,
// or else its length.
func (f finder) opening(text string) int {
	reach := max(len(text)-maxReach, 0)
	var starts []string
	for _, secret := range f.secrets {
		starts = append(starts, secret.before+secret.value+secret.after)
	}
	open := len(text)
	if len(f.patterns) > 0 {
		open = reach
	}
	for _, rule := range tokenRules {
		if f.tokens == nil {
			break
		}
		if starts = append(starts, rule.literal); strings.Contains(text[reach:], rule.literal) {
			open = reach
		}
	}
	const escaped = 6 // the most bytes that an escape takes for one
	for _, start := range starts {
		from := max(len(text)-escaped*(len(start)+1), 0)
		if strings.Contains(text[max(len(text)-escaped, 0):], `\`) && f.escapable {
			open = min(open, from) // an escape within JSON in JSON may itself be cut
		}
		for view, depth := text[from:], 0; from < open && depth <= maxNesting; depth++ {
			if endsInStartOf(view, start) {
				open = from
			} else if !strings.Contains(view, `\`) {
				break
			}
			view = unescape(view)
		}
	}
	return open
}

func endsInStartOf(text, whole string) bool {
	for at := index(text, whole[:1], max(len(text)-len(whole)+1, 0)); at >= 0; at = index(text, whole[:1], at+1) {
		if strings.HasPrefix(whole, text[at:]) {
			return true
		}
	}
	return false
}
