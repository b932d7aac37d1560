package bounded

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/agenteval/agenteval/internal/redact"
)

const (
	// aliasGrowth is how many times larger aliases may make a file. Cases that
	// share an anchor stay far below it; aliases of aliases soon pass it.
	aliasGrowth = 1000
	// frontMatterKeys bounds a mapping that the library decodes, since it compares every pair of keys.
	frontMatterKeys = 1000
)

// YAML checks the documents of one file, which may share anchors. It stands in
// for the library's own checks, which take quadratic time, report every pair of
// repeated keys, and refuse an anchor that many cases share.
type YAML struct {
	anchors map[*yaml.Node]extent
	written int64
	total   extent
	widest  int
}

// An extent measures a node as though its aliases were written out.
type extent struct {
	values, bytes int64
	depth         int
}

func (e *extent) add(part extent) error {
	e.values, e.bytes, e.depth = e.values+part.values, e.bytes+part.bytes, max(e.depth, part.depth)
	if e.values > Values {
		return ErrValues
	}
	return Table.Check(e.bytes)
}

// Check refuses a document that is too large or deep once its aliases are
// written out, or whose keys are repeated or are not text.
func (y *YAML) Check(doc *yaml.Node) error {
	if y.anchors == nil {
		y.anchors = map[*yaml.Node]extent{}
	}
	for _, root := range doc.Content {
		e, err := y.measure(root, 0)
		if err != nil {
			return err
		}
		if err := y.total.add(e); err != nil {
			return expanded(root, err)
		}
		if y.total.values > aliasGrowth*y.written {
			return expanded(root, Exceeded("too large", aliasGrowth, "times what is written"))
		}
	}
	return nil
}

func expanded(n *yaml.Node, err error) error {
	return fmt.Errorf("line %d: with its aliases written out, the file is %w", n.Line, err)
}

func (y *YAML) measure(n *yaml.Node, above int) (extent, error) {
	y.written++
	e := extent{values: 1, bytes: int64(len(n.Value))}
	switch n.Kind {
	case yaml.AliasNode:
		var done bool
		if e, done = y.anchors[n.Alias]; !done {
			return e, fmt.Errorf("line %d: the anchor %.60q contains itself", n.Line, redact.String(n.Value))
		}
	case yaml.ScalarNode:
		if n.Style&yaml.TaggedStyle != 0 && n.Decode(new(any)) != nil {
			return e, fmt.Errorf("line %d: %.60q is no %.60s", n.Line, redact.String(n.Value), redact.String(n.Tag))
		}
	default:
		if above == Depth {
			return e, fmt.Errorf("line %d: %w", n.Line, ErrDepth)
		}
		for _, child := range n.Content {
			part, err := y.measure(child, above+1)
			if err != nil {
				return e, err
			}
			if err := e.add(part); err != nil {
				return e, expanded(child, err)
			}
		}
		e.depth++
	}
	if above+e.depth > Depth {
		return e, expanded(n, ErrDepth)
	}
	if n.Anchor != "" {
		y.anchors[n] = e
	}
	if n.Kind != yaml.MappingNode {
		return e, nil
	}
	y.widest = max(y.widest, len(n.Content)/2)
	return e, checkKeys(n)
}

func checkKeys(mapping *yaml.Node) error {
	lines := make(map[string]int, len(mapping.Content)/2)
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, line := target(pair[0]), pair[0].Line
		if key.Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: a key is a list or a mapping; put text that starts with { or [ in quotes", line)
		}
		if first, taken := lines[key.Value]; taken {
			return fmt.Errorf("line %d: the key %.60q is already defined at line %d; keep one, or start each item of a list with a dash", line, redact.String(key.Value), first)
		}
		lines[key.Value] = line
		if key.Value != "<<" || key.ShortTag() != "!!merge" {
			continue
		}
		bases := []*yaml.Node{target(pair[1])}
		if bases[0].Kind == yaml.SequenceNode {
			bases = bases[0].Content
		}
		if slices.ContainsFunc(bases, func(base *yaml.Node) bool { return target(base).Kind != yaml.MappingNode }) {
			return fmt.Errorf("line %d: << merges a mapping, or a list of mappings", line)
		}
	}
	return nil
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// FrontMatter reports why text is not YAML that the library can decode cheaply.
func FrontMatter(text string) error {
	if err := Settings.Check(int64(len(text))); err != nil {
		return err
	}
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		return err
	}
	var y YAML
	if err := y.Check(&doc); err != nil {
		return err
	}
	if y.widest > frontMatterKeys {
		return Exceeded("too large", frontMatterKeys, "keys in a mapping")
	}
	return nil
}
