package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/redact"
	"github.com/agenteval/agenteval/internal/textfile"
)

// The tags of nodes. CSV text can mean anything, so it has tags of its own.
const (
	null, text, number, list, object = "!!null", "!!str", "!!float", "!!seq", "!!map"

	cell      = "!cell"
	commaCell = "!cell," // its file writes one and a half as 1,5
)

// nan is how a data frame saves a missing value in YAML.
const nan = ".nan"

func isCell(v *yaml.Node) bool    { return v.Tag == cell || v.Tag == commaCell }
func isLiteral(v *yaml.Node) bool { return v.Tag == number || v.Tag == "!!int" || v.Tag == "!!bool" }
func isScalar(v *yaml.Node) bool  { return v.Tag != list && v.Tag != object }
func isBlank(v *yaml.Node) bool   { return v.Tag == null || isCell(v) && v.Value == "" }

func newText(s string) *yaml.Node { return &yaml.Node{Tag: text, Value: s} }

// members yields those of an object, and nothing for any other value.
func members(v *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		for i := 0; v.Tag == object && i < len(v.Content) && yield(v.Content[i].Value, v.Content[i+1]); i += 2 {
		}
	}
}

// find returns the first member whose key fits, or nil.
func find(v *yaml.Node, fits func(key string) bool) *yaml.Node {
	for key, item := range members(v) {
		if fits(key) {
			return item
		}
	}
	return nil
}

func show(v *yaml.Node) string {
	if name, ok := map[string]string{null: "nothing", list: "a list", object: "an object"}[v.Tag]; ok {
		return name
	}
	return fmt.Sprintf("%.60q", redact.String(v.Value))
}

// toJSON returns v for a type that reads itself, or that says nothing of what it holds.
func toJSON(v *yaml.Node) []byte {
	var parts [][]byte
	switch lower := strings.ToLower(v.Value); {
	case v.Tag == null:
		return []byte("null")
	case v.Tag == list:
		for _, item := range v.Content {
			parts = append(parts, toJSON(item))
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(parts, []byte(",")))
	case v.Tag == object:
		for key, item := range members(v) {
			parts = append(parts, fmt.Appendf(quote(key), ":%s", toJSON(item)))
		}
		return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(",")))
	case !isLiteral(v) && !isCell(v):
	case lower == "true" || lower == "false":
		return []byte(lower)
	case json.Valid([]byte(v.Value)):
		return []byte(v.Value)
	}
	return quote(v.Value)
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
	for rec := range textfile.Records(bytes.NewReader(data), bounded.Table) {
		if rec.Err != nil {
			return nil, fmt.Errorf("%s: %w", rec.Where, rec.Err)
		}
		rows = append(rows, cols.expand(row{rec.Where, fromJSON(gjson.ParseBytes(rec.Data))})...)
	}
	return rows, nil
}

func fromJSON(r gjson.Result) *yaml.Node {
	switch r.Type {
	case gjson.Null:
		return &yaml.Node{Tag: null}
	case gjson.String:
		return newText(r.Str)
	case gjson.JSON:
		v := &yaml.Node{Tag: list}
		if r.IsObject() {
			v.Tag = object
		}
		for key, item := range r.ForEach {
			if v.Tag == object {
				v.Content = append(v.Content, newText(key.Str))
			}
			v.Content = append(v.Content, fromJSON(item))
		}
		return v
	}
	return &yaml.Node{Tag: number, Value: r.Raw}
}

func parseYAML(data []byte, cols *columns) ([]row, error) {
	if err := bounded.YAMLTable.Check(int64(len(data))); err != nil {
		return nil, fmt.Errorf("%w for YAML; save the table as JSON Lines", err)
	}
	var rows []row
	var checker bounded.YAML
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
		v := doc.Content[0]
		resolve(v)
		rows = append(rows, cols.expand(row{fmt.Sprint("line ", v.Line), v})...)
	}
}

// resolve puts what they stand for in place of aliases and merges.
func resolve(n *yaml.Node) {
	for _, item := range n.Content {
		resolve(item)
	}
	switch n.Kind {
	case yaml.AliasNode: // its anchor came first
		*n = *n.Alias
		n.Anchor = ""
	case yaml.ScalarNode:
		if n.Tag == number && strings.EqualFold(n.Value, nan) {
			n.Tag = null
		}
	case yaml.SequenceNode:
		n.Tag = list
	case yaml.MappingNode:
		n.Tag = object
		i := slices.IndexFunc(n.Content, func(key *yaml.Node) bool { return key.Tag == "!!merge" })
		if i < 0 || i%2 == 1 {
			return
		}
		bases := []*yaml.Node{{Tag: object, Content: slices.Concat(n.Content[:i], n.Content[i+2:])}, n.Content[i+1]}
		if bases[1].Tag == list {
			bases = append(bases[:1], bases[1].Content...)
		}
		n.Content = nil
		has := map[string]bool{} // the first to have a key wins
		for _, base := range bases {
			for key, item := range members(base) {
				if !has[key] {
					n.Content, has[key] = append(n.Content, newText(key), item), true
				}
			}
		}
	}
}
