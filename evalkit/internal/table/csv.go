package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/redact"
)

// A header is the line that names the columns. Titles may stand above it.
type header struct {
	line      int
	start     int // its offset in the file
	separator rune
	names     []string
	known     int
	padded    bool // as in "id, input", so cells are padded too
}

const maxTitleLines = 20

// findHeader returns the line and separator that give the most known columns.
func findHeader(data []byte, cols *columns) (best header, err error) {
	n, start := 0, 0
	for line := range bytes.Lines(data) {
		if n++; n > maxTitleLines {
			break
		}
		if err := bounded.Settings.Check(int64(len(line))); err != nil && best.known == 0 {
			return best, fmt.Errorf("line %d, which is or precedes the header, is %w", n, err)
		} else if err != nil {
			break
		}
		for _, separator := range ",;\t|" {
			r := csv.NewReader(bytes.NewReader(line))
			r.Comma, r.LazyQuotes, r.TrimLeadingSpace = separator, true, separator != '\t'
			names, _ := r.Read() // a line that does not parse is no header
			h := header{line: n, start: start, separator: separator, names: names,
				padded: bytes.Contains(line, []byte{byte(separator), ' '}) || bytes.Contains(line, []byte{' ', byte(separator)})}
			for i := range names {
				if names[i] = strings.TrimSpace(names[i]); names[i] == "" {
					continue
				}
				if path, _ := cols.resolve(names[i]); len(path) > 0 {
					h.known++
				}
			}
			if h.known > best.known {
				best = h
			}
		}
		if best.known > 1 {
			break
		}
		start += len(line)
	}
	if best.known == 0 {
		first, _, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
		return best, fmt.Errorf("no header; want a line such as id,input,want, but the file starts with %.60q", redact.Bytes(first))
	}
	// Sheets gather columns of their own. One matters only if it may be a missing one, misspelt.
	complete := cols.complete(best.names)
	for _, name := range best.names {
		switch _, err := cols.resolve(name); {
		case err == nil || name == "":
		case complete:
			cols.known[name] = nil
		default:
			return best, fmt.Errorf("line %d: column %w", best.line, err)
		}
	}
	if !slices.ContainsFunc(best.names, cols.isInput) {
		return best, fmt.Errorf("line %d: no input column", best.line)
	}
	return best, nil
}

// cells counts the cells below the header without reading them. A short row
// counts as a full one.
func (h header) cells(data []byte) int {
	total, separators, quoted, empty := 0, 0, false, true
	for _, c := range data[h.start:] {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '\n' && !empty:
			total, separators = total+max(separators+1, len(h.names)), 0
		case rune(c) == h.separator:
			separators++
		}
		empty = c == '\n' || empty && c == '\r'
	}
	return total + separators
}

type record struct {
	line  int
	cells []string
}

// readRecords returns the records below the header.
func (h header) readRecords(data []byte, lazy bool) ([]record, error) {
	r := csv.NewReader(bytes.NewReader(data[h.start:]))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = h.separator, -1, lazy, h.padded && h.separator != '\t'
	var all []record
	for {
		cells, err := r.Read()
		if err == io.EOF {
			return all[1:], nil
		}
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("line %d: %w; put the cell in quotes, and double those inside it", h.line-1+parse.StartLine, parse.Err)
		} else if err != nil {
			return nil, err
		}
		line, _ := r.FieldPos(0)
		all = append(all, record{h.line - 1 + line, cells})
	}
}

var decimalComma = regexp.MustCompile(`^[+-]?(0,\d+|\d+,(\d\d?|\d{4,}))$`)

func parseCSV(data []byte, cols *columns) ([]row, error) {
	h, err := findHeader(data, cols)
	if err != nil {
		return nil, err
	}
	if h.cells(data) > bounded.Values {
		return nil, bounded.ErrValues
	}
	all, err := h.readRecords(data, false)
	anyCell := func(all []record, f func(string) bool) bool {
		return slices.ContainsFunc(all, func(r record) bool { return slices.ContainsFunc(r.cells, f) })
	}
	if errors.Is(err, csv.ErrBareQuote) {
		// A quote inside a cell that was typed by hand is harmless, unless it swallows the lines below.
		if lazy, lazyErr := h.readRecords(data, true); lazyErr == nil && !anyCell(lazy, func(c string) bool { return strings.Contains(c, "\n") }) {
			all, err = lazy, nil
		}
	}
	if err != nil {
		return nil, err
	}
	tag := cell
	if anyCell(all, decimalComma.MatchString) {
		tag = commaCell
	}
	var rows []row
	for _, r := range all {
		if h.isFiller(r.cells) {
			continue
		}
		v, err := h.value(r.cells, cols, tag)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		rows = append(rows, row{fmt.Sprint("line ", r.line), v})
	}
	return rows, nil
}

func isSpace(s string) bool { return strings.TrimSpace(s) == "" }

// isFiller reports whether a row is empty, a comment, or the header again.
func (h header) isFiller(cells []string) bool {
	return isSpace(strings.Join(cells, "")) ||
		len(h.names) > 1 && (len(cells) == 1 && strings.HasPrefix(cells[0], "#") ||
			slices.EqualFunc(cells, h.names, func(c, name string) bool { return strings.TrimSpace(c) == name }))
}

func (h header) value(cells []string, cols *columns, tag string) (*yaml.Node, error) {
	v := &yaml.Node{Tag: object}
	if slices.Contains([]string{"Total", "TOTAL", "Grand Total"}, cells[0]) && slices.ContainsFunc(cells, isSpace) {
		return v, fmt.Errorf("%q looks like a row of totals; delete it, or give the case another id", cells[0])
	}
	for i := range max(len(cells), len(h.names)) {
		switch {
		case i >= len(h.names) || h.names[i] == "":
			// An unnamed first column is the row number that data tools add.
			if i > 0 && i < len(cells) && !isSpace(cells[i]) {
				return v, fmt.Errorf("cell %d, %.40q, is in no column; a cell that holds %q must be in quotes", i+1, redact.String(cells[i]), h.separator)
			}
		case i >= len(cells):
			if path, _ := cols.resolve(h.names[i]); len(path) > 0 && slices.Contains([]string{"id", "input", "want"}, path[0]) {
				return v, fmt.Errorf("the row has %d of the header's %d cells, separated by %q, and none for %s", len(cells), len(h.names), h.separator, h.names[i])
			}
		default:
			if h.padded {
				cells[i] = strings.TrimSpace(cells[i])
			}
			v.Content = append(v.Content, newText(h.names[i]), &yaml.Node{Tag: tag, Value: cells[i]})
		}
	}
	return v, nil
}
