package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unsafe"
)

// A finder says what to hide, and behind which marks.
type finder struct {
	*known
	patterns Rules
	tokens   func(value string) bool // which values of a token's shape to hide; nil for none
	public   []string
	sealing  bool
	locking  bool // tokens are kept, encrypted
	joined   bool // the text is the pieces of several events
}

// A span is text to hide, s[start:end]. What gives it away begins at from.
type span struct {
	from, start, end int
	kind             spanKind
	name             string // a secret's
	cut              *cut   // set if it is a part of what events have cut
	detail           string // which part, for its placeholder
}

// Of two spans that overlap, the later kind gives the mark.
type spanKind int

const (
	literalSpan spanKind = iota // it looks like a placeholder
	tokenSpan
	patternSpan
	secretSpan
)

func standsIn(texts []string, value string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, value) })
}

// borrow views b as a string, for searches that keep no part of it.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// A token rule is tried only where its literal occurs. Its expression is
// anchored, back bytes before the literal, and its last matching group is hidden.
type tokenRule struct {
	literal string
	back    int
	re      *regexp.Regexp
}

const (
	bearerValue = `[ \t]+([A-Za-z0-9._~+/=-]+)`
	// A backslash that starts a JSON escape ends a value: the unescaped view
	// shows whether the value goes on.
	urlValue = `((?:[^&"\s\\]|\\[^&"\s\\/bfnrtu])+)`
)

var (
	ijtHeader = regexp.MustCompile(`^(?i:x-ijt)(?:["']?[ \t]*[:=][ \t]*\[?[ \t]*(?:"((?:[^"\\\r\n]|\\.)*)|'([^'\r\n]*))|:[ \t]*([A-Za-z0-9._~+/=-]+))`)

	tokenRules = []tokenRule{
		{"Bearer", 0, regexp.MustCompile(`^Bearer` + bearerValue)},
		// In lower case it is also an English word, so it needs its header.
		{"ation: bearer", 0, regexp.MustCompile(`^ation: bearer` + bearerValue)},
		{"_ijt=", 1, regexp.MustCompile(`^[?&;]_ijt=` + urlValue)},
		{"#jt=", 0, regexp.MustCompile(`^#jt=` + urlValue)},
		{"-ijt", 1, ijtHeader},
		{"-Ijt", 1, ijtHeader},
		{"-IJT", 1, ijtHeader},
	}
)

// maxNesting bounds how many layers of JSON escaping are taken off.
const maxNesting = 8

// find returns what to hide in s, in order and without overlaps.
func (f finder) find(s string) []span {
	spans := append(f.findNested(s, maxNesting), f.findQuotedSplit(s, maxNesting)...)
	describeParts(s, spans)
	return merge(spans)
}

func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	merged := spans[:0]
	for _, sp := range spans {
		if n := len(merged) - 1; n >= 0 && sp.start < merged[n].end {
			last := &merged[n]
			if sp.end > last.end { // a detail holds only for a span's own bounds
				if last.detail = ""; sp.start == last.start {
					last.detail = sp.detail
				}
			}
			last.cut = cmp.Or(last.cut, sp.cut)
			last.from, last.end = min(last.from, sp.from), max(last.end, sp.end)
			if sp.kind > last.kind {
				last.kind, last.name = sp.kind, sp.name
			}
			continue
		}
		merged = append(merged, sp)
	}
	return merged
}

func (f finder) findNested(s string, depth int) []span {
	spans, hinted := f.findPlain(s)
	if depth == 0 || !strings.Contains(s, `\`) {
		return spans
	}
	if !hinted && !f.escapable && len(f.patterns) == 0 && !strings.Contains(s, `\u`) {
		return spans
	}
	view := unescape(s)
	if len(view) == len(s) {
		return spans
	}
	inner := f.findNested(view, depth-1)
	locate(s, inner)
	return append(spans, inner...)
}

// findPlain searches s as it stands. It also reports whether a token's literal occurs.
func (f finder) findPlain(s string) (spans []span, hinted bool) {
	var sealed [][]int
	if mayHoldPlaceholder(s) {
		sealed = placeholder.FindAllStringIndex(s, -1)
	}
	add := func(sp span) {
		i, _ := slices.BinarySearchFunc(sealed, sp.end, func(m []int, end int) int { return m[1] - end })
		inPlaceholder := sp.kind != secretSpan && i < len(sealed) && sealed[i][0] <= sp.start
		if sp.start < sp.end && !inPlaceholder && !marked(s, sp) {
			spans = append(spans, sp)
		}
	}
	for _, secret := range f.secrets {
		text := secret.before + secret.value + secret.after
		at := index(s, text, 0)
		if at >= 0 && secret.guessed && standsIn(f.public, text) {
			continue
		}
		for ; at >= 0; at = index(s, text, at+1) {
			start := at + len(secret.before)
			add(span{from: at, start: start, end: start + len(secret.value), kind: secretSpan, name: secret.name})
		}
	}
	for _, rule := range tokenRules {
		if f.tokens == nil {
			break
		}
		for at := index(s, rule.literal, 0); at >= 0; at = index(s, rule.literal, at+1) {
			hinted = true
			from := at - rule.back
			if from < 0 {
				continue
			}
			m := rule.re.FindStringSubmatchIndex(s[from:])
			for i := len(m) - 2; i >= 2; i -= 2 {
				if m[i] >= 0 {
					if value := s[from+m[i] : from+m[i+1]]; f.tokens(value) && !standsIn(f.public, value) {
						add(span{from: from, start: from + m[i], end: from + m[i+1], kind: tokenSpan})
					}
					// Only the end of this value can introduce another.
					at = max(at, from+m[i+1]-len("ation: bearer")-1)
					break
				}
			}
		}
	}
	for _, re := range f.patterns {
		if re == nil {
			continue
		}
		for _, m := range re.FindAllStringIndex(s, -1) {
			add(span{from: m[0], start: m[0], end: m[1], kind: patternSpan})
		}
	}
	return spans, hinted
}

func index(s, sub string, from int) int {
	if i := strings.Index(s[from:], sub); i >= 0 {
		return from + i
	}
	return -1
}

// marked reports whether sp lies within the mark of an earlier redaction.
func marked(s string, sp span) bool {
	for _, mark := range []string{keyMark, tokenMark, `\u003credacted\u003e`} {
		lo, hi := max(0, sp.end-len(mark)), min(len(s), sp.start+len(mark))
		if lo < hi && strings.Contains(s[lo:hi], mark) {
			return true
		}
	}
	return false
}
