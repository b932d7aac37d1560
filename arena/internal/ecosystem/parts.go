package ecosystem

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/agenteval/agenteval/arena/internal/filediff"
)

// Versions holds a file that is partly code: as the task starts, with the fix
// alone, with the hidden tests too, and as an agent leaves it.
type Versions struct {
	Start, Fixed, Reference, Agent filediff.File
	Project                        *Project
}

func (v Versions) files() [4]filediff.File {
	return [4]filediff.File{v.Start, v.Fixed, v.Reference, v.Agent}
}

// with returns the agent's file with other content.
func (v Versions) with(data []byte) filediff.File { return filediff.NewFile(data, v.Agent.Mode) }

// A role says whose a part of a file is.
type role int

const (
	code     role = iota // the agent's
	naming               // the agent's, and needed wherever the part around it is
	steering             // the reference's, unless the fix changes it
	testOnly             // the reference's: no fix can be made of it
)

// A part is a piece of a text file: its text, then its parts, then its tail.
type part struct {
	key, text, tail string // key tells it from its siblings, in every version
	role            role
	parts           []*part
	// gist, if set, is what the part means to the tests. Two with the same need no putting back.
	gist string
}

func (p *part) String() string {
	if p == nil {
		return ""
	}
	var b strings.Builder
	b.WriteString(p.text)
	for _, inner := range p.parts {
		b.WriteString(inner.String())
	}
	return b.String() + p.tail
}

// byKey returns the keys of p's parts in order, and the parts. Namesakes are numbered.
func (p *part) byKey() (keys []string, parts map[string]*part) {
	parts, seen := map[string]*part{}, map[string]int{}
	for _, inner := range p.orNone().parts {
		key := fmt.Sprint(inner.key, "#", seen[inner.key])
		seen[inner.key]++
		keys, parts[key] = append(keys, key), inner
	}
	return keys, parts
}

// putBackParts returns the agent's file with the parts that are not its own put
// back. One that parse cannot read stays, for the build to refuse.
func putBackParts(v Versions, parse func([]byte) (*part, bool)) filediff.File {
	var trees [4]*part
	for i, f := range v.files() {
		var ok bool
		if trees[i], ok = parse(f.Data); !f.Exists() || !ok {
			trees[i] = nil
		}
		if f.Exists() && !ok && f.Equal(v.Agent) {
			return v.Agent
		}
	}
	if settled := settle(trees[0], trees[1], trees[2], trees[3]).String(); settled != trees[3].String() {
		return v.with([]byte(settled))
	}
	return v.Agent
}

// settle returns the version of a part that is graded. Any may be nil.
func settle(start, fixed, reference, agent *part) *part {
	switch whose := cmp.Or(reference, start, agent).orNone().role; {
	case agent.meaning() == reference.meaning():
		return agent
	case whose == testOnly, max(whose, agent.orNone().role) >= steering && start.meaning() == fixed.meaning():
		return reference
	case len(agent.orNone().parts)+len(reference.orNone().parts) == 0:
		return agent
	}
	_, starts := start.byKey()
	_, fixeds := fixed.byKey()
	keys, agents := agent.byKey()
	referenceKeys, references := reference.byKey()
	at := 0 // what the agent lacks goes after the part that it follows in the reference
	for _, key := range referenceKeys {
		if agents[key] == nil {
			keys = slices.Insert(keys, at, key)
		}
		at = slices.Index(keys, key) + 1
	}
	whole, needed := *cmp.Or(agent, reference), agent != nil
	whole.parts = nil
	for _, key := range keys {
		inner := settle(starts[key], fixeds[key], references[key], agents[key])
		if needed = needed || inner != nil; agent == nil && references[key].role == naming {
			inner = references[key]
		}
		if inner != nil {
			whole.parts = append(whole.parts, inner)
		}
	}
	if !needed {
		return nil
	}
	return &whole
}

func (p *part) orNone() *part { return cmp.Or(p, &part{}) }

func (p *part) meaning() string { return cmp.Or(p.orNone().gist, p.String()) }

// A table is a decoded TOML table or JSON object.
type table = map[string]any

func putBackTOML(v Versions, roleOf func(dottedKey string) role) filediff.File {
	return putBackTables(v, roleOf, toml.Unmarshal, toml.Marshal)
}

// putBackTables is putBackParts for a file of keys. Its comments and order are lost if it is changed.
func putBackTables(v Versions, roleOf func(string) role, decode func([]byte, any) error, encode func(any) ([]byte, error)) filediff.File {
	var tables [4]table
	for i, f := range v.files() {
		if f.Exists() && decode(bytes.TrimPrefix(f.Data, []byte("\ufeff")), &tables[i]) != nil && f.Equal(v.Agent) {
			return v.Agent
		}
	}
	settled := settleTable("", tables, roleOf)
	if reflect.DeepEqual(settled, tables[3]) {
		return v.Agent
	}
	data, err := encode(settled)
	if err != nil {
		return v.Start
	}
	return v.with(data)
}

func settleTable(prefix string, versions [4]table, roleOf func(string) role) table {
	start, fixed, reference, agent := versions[0], versions[1], versions[2], versions[3]
	settled := maps.Clone(agent)
	for _, key := range slices.Concat(slices.Collect(maps.Keys(reference)), slices.Collect(maps.Keys(agent))) {
		var inner [4]table
		for i, t := range versions {
			inner[i], _ = t[key].(table)
		}
		value := agent[key]
		switch whose := roleOf(prefix + key); {
		case whose == testOnly, whose == steering && reflect.DeepEqual(start[key], fixed[key]):
			value = reference[key]
		case inner[3] != nil || value == nil && inner[2] != nil:
			if t := settleTable(prefix+key+".", inner, roleOf); t != nil {
				value = t
			}
		default:
			continue
		}
		if delete(settled, key); value != nil {
			if settled == nil {
				settled = table{}
			}
			settled[key] = value
		}
	}
	return settled
}

func steersIf(steers bool) role {
	if steers {
		return steering
	}
	return code
}
