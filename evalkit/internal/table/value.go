package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/records"
)

type kind int

const (
	null    kind = iota
	text         // a string
	literal      // a number or a boolean, as it was written
	cell         // CSV text, which can mean anything
	list
	object
)

type value struct {
	kind  kind
	text  string
	keys  []string // of an object
	items []value
	line  int // if the format tells
	// decimalComma says that the cell's file writes one and a half as 1,5.
	decimalComma bool
	anchored     bool // in YAML
}

func (v value) blank() bool {
	return v.kind == null || v.kind == cell && v.text == ""
}

func (v value) String() string {
	switch v.kind {
	case null:
		return "nothing"
	case list:
		return "a list"
	case object:
		return "an object"
	}
	return fmt.Sprintf("%.60q", v.text)
}

// json returns v for a type that reads itself, or that says nothing of what it holds.
func (v value) json() []byte { return v.appendJSON(nil) }

func (v value) appendJSON(out []byte) []byte {
	switch v.kind {
	case null:
		return append(out, "null"...)
	case list, object:
		brackets := "[]"
		if v.kind == object {
			brackets = "{}"
		}
		out = append(out, brackets[0])
		for i, item := range v.items {
			if i > 0 {
				out = append(out, ',')
			}
			if v.kind == object {
				out = append(append(out, quote(v.keys[i])...), ':')
			}
			out = item.appendJSON(out)
		}
		return append(out, brackets[1])
	case literal, cell:
		if lower := strings.ToLower(v.text); lower == "true" || lower == "false" {
			return append(out, lower...)
		}
		if json.Valid([]byte(v.text)) {
			return append(out, v.text...)
		}
	}
	return append(out, quote(v.text)...)
}

func quote(s string) []byte {
	data, _ := json.Marshal(s) // a string cannot fail
	return data
}

func parseJSON(data []byte, cols *columns) ([]row, error) {
	if err := bounded.JSON(data); err != nil {
		return nil, err
	}
	var rows []row
	for rec := range records.JSON(bytes.NewReader(data), bounded.Table) {
		if rec.Err != nil {
			return nil, fmt.Errorf("%s: %w", rec.Where, rec.Err)
		}
		rows = append(rows, cols.expand(row{rec.Where, fromJSON(gjson.ParseBytes(rec.Data))})...)
	}
	return rows, nil
}

func fromJSON(r gjson.Result) value {
	switch r.Type {
	case gjson.Null:
		return value{}
	case gjson.String:
		return value{kind: text, text: r.Str}
	case gjson.JSON:
		v := value{kind: list}
		if r.IsObject() {
			v.kind = object
		}
		for key, item := range r.ForEach {
			if v.items = append(v.items, fromJSON(item)); v.kind == object {
				v.keys = append(v.keys, key.Str)
			}
		}
		return v
	}
	return value{kind: literal, text: r.Raw}
}

func parseYAML(data []byte, cols *columns) ([]row, error) {
	if err := bounded.YAMLTable.Check(int64(len(data))); err != nil {
		return nil, fmt.Errorf("%w for YAML; save the table as JSON Lines", err)
	}
	var rows []row
	var checker bounded.YAML
	shared := anchors{}
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		if err := checker.Check(&doc); err != nil {
			return nil, err
		}
		v := shared.fromYAML(doc.Content[0])
		rows = append(rows, cols.expand(row{fmt.Sprint("line ", v.line), v})...)
	}
}

// anchors holds the values that aliases share.
type anchors map[*yaml.Node]value

func (a anchors) fromYAML(n *yaml.Node) value {
	v := value{line: n.Line, text: n.Value, anchored: n.Anchor != ""}
	switch n.Kind {
	case yaml.AliasNode:
		v = a[n.Alias]
		v.anchored = false
	case yaml.SequenceNode:
		v.kind, v.items = list, make([]value, len(n.Content))
		for i, item := range n.Content {
			v.items[i] = a.fromYAML(item)
		}
	case yaml.MappingNode:
		v.kind = object
		var merged []value
		for pair := range slices.Chunk(n.Content, 2) {
			switch key, item := a.fromYAML(pair[0]), a.fromYAML(pair[1]); {
			case pair[0].ShortTag() != "!!merge":
				v.keys, v.items = append(v.keys, key.text), append(v.items, item)
			case item.kind == list:
				merged = item.items
			default:
				merged = []value{item}
			}
		}
		v.merge(merged)
	default:
		switch n.ShortTag() {
		case "!!null":
		case "!!int", "!!float", "!!bool":
			v.kind = literal
		default:
			v.kind = text
		}
	}
	if v.anchored {
		a[n] = v
	}
	return v
}

// merge adds the members that v lacks. Of the bases, the first to have one wins.
func (v *value) merge(bases []value) {
	if len(bases) == 0 {
		return
	}
	has := map[string]bool{}
	for _, key := range v.keys {
		has[key] = true
	}
	for _, base := range bases {
		for i, key := range base.keys {
			if !has[key] {
				v.keys, v.items, has[key] = append(v.keys, key), append(v.items, base.items[i]), true
			}
		}
	}
}
