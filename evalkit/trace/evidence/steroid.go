package evidence

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/internal/redact"
)

// Steroid is the preset for mcp-steroid, an MCP server for IntelliJ IDEs, and
// its devrig command. Its methods return plain helpers, which you may adjust.
type Steroid struct {
	Dir string // the project's directory
	// The rest describes a task-only run, in which the agent installs an IDE and
	// lists the implementors of an interface. Guard and CLI do not need it.
	Version   string // the IDE's
	Interface string // its qualified name
}

const (
	steroidExecute = "steroid_execute_code"
	steroidSearch  = "ClassInheritorsSearch"
)

// CLI describes devrig.
func (Steroid) CLI() CLI {
	return CLI{Program: "devrig", Switches: []string{"--json", "--wait", "--check", "--debug"}}
}

// Guard demands that the first steroid_execute_code print "base: " and Dir.
func (s Steroid) Guard() Guard {
	return Guard{
		Calls:      trace.Match{Kind: trace.MCP, Name: steroidExecute},
		Dir:        s.Dir,
		Marker:     "base:",
		Rejections: []string{"Parameter "},
		NotFound:   `Project not found: "`,
	}
}

// Purity demands a prompt that names the task and none of the product's tools.
func (s Steroid) Purity() Purity {
	return Purity{
		Require: []string{s.Dir, s.Version, s.Interface},
		Forbid:  []string{"devrig", "steroid_", "mcp-steroid://", steroidSearch, "Observation.awaitConfiguration"},
	}
}

// Sequence demands that the agent download Version, open Dir, list it, and then
// run the search under the name last listed for it, which is the value "project".
// The last three may go through MCP or through devrig.
func (s Steroid) Sequence() Sequence {
	tool := func(name string) trace.Match { return trace.Match{Kind: trace.MCP, Name: name} }
	search := trace.Match{Kind: trace.MCP, Name: steroidExecute, Args: map[string]string{"project_name": "${project}"}}
	return Sequence{CLI: s.CLI(), Steps: []Step{
		{Name: "download " + s.Version, Argv: []string{"devrig", "backend", "download", "*"}, Check: s.downloads},
		{Name: "open " + s.Dir, Call: tool("steroid_open_project"), Check: s.opens, Or: []Step{
			{Argv: []string{"devrig", "open_project"}, Check: s.opens},
		}},
		{Name: "list " + s.Dir, Call: tool("steroid_list_projects"), Check: s.lists, Or: []Step{
			{Argv: []string{"devrig", "list_projects", "--json"}, Check: s.lists},
			{Argv: []string{"devrig", "projects", "--json"}, Check: s.lists},
			{Argv: []string{"devrig", "project", "--json"}, Check: s.lists},
		}},
		{Name: "search under the listed name", Call: search, Check: s.searches, Or: []Step{
			{Argv: []string{"devrig", "execute_code", "--project_name=${project}"}, Check: s.searches},
		}},
	}}
}

// anonymousClass matches what stands for a class without a qualified name.
var anonymousClass = regexp.MustCompile(`(?i)^null\b|^[<(\[]?(anonymous|unnamed)\b|\$\d`)

// Set reads "SUBTYPE:" and "CLS:" lines from the first search, and wants 70
// names. Add the sub-interfaces to Excluded, known indirect implementors to
// Required and, if you have one, an Oracle.
func (s Steroid) Set() Set {
	return Set{
		Query: trace.Match{Where: func(c trace.Call) bool {
			command, _ := s.CLI().Parse(c)
			executes := c.Kind == trace.MCP && c.Name == steroidExecute || slices.Equal(command.Words, []string{"execute_code"})
			return executes && s.searches(c, nil) == nil
		}},
		Markers:  []string{"SUBTYPE", "CLS"},
		Excluded: []string{s.Interface},
		Unnamed:  anonymousClass.MatchString,
		Minimum:  70,
	}
}

// argument returns a tool's argument, or the devrig flag of the same name.
func (s Steroid) argument(c trace.Call, name string) string {
	if command, err := s.CLI().Parse(c); err == nil {
		return command.Flags["--"+name]
	}
	value, _ := c.Arg(name)
	return value
}

func (s Steroid) downloads(c trace.Call, _ Values) error {
	// Without --version, the product's ID or the report must name it.
	named := cmp.Or(s.argument(c, "version"), c.Command+"\n"+c.Output)
	whole := regexp.MustCompile(`(?:^|[^\d.])` + regexp.QuoteMeta(s.Version) + `(?:\.?$|\.?[^\d.])`)
	if s.Version == "" || !whole.MatchString(named) {
		return fmt.Errorf("it does not download version %q", s.Version)
	}
	return nil
}

func (s Steroid) opens(c trace.Call, _ Values) error {
	if path := s.argument(c, "project_path"); !sameDir(path, s.Dir) {
		return fmt.Errorf("it opens %.200q, not %q", redact.String(path), s.Dir)
	}
	return nil
}

func (s Steroid) lists(c trace.Call, values Values) error {
	doc, err := jsonOutput(c)
	if err != nil {
		return err
	}
	if values["project"] = s.listedName(gjson.ParseBytes(doc)); values["project"] == "" {
		return fmt.Errorf("it lists no project at %q", s.Dir)
	}
	return nil
}

// listedName finds Dir's entry at any depth, since devrig wraps the tool's result.
func (s Steroid) listedName(v gjson.Result) (name string) {
	if !v.IsObject() && !v.IsArray() {
		return ""
	}
	if sameDir(v.Get("path").Str, s.Dir) {
		return cmp.Or(v.Get("project_name").Str, v.Get("name").Str)
	}
	v.ForEach(func(_, member gjson.Result) bool {
		name = s.listedName(member)
		return name == ""
	})
	return name
}

func (s Steroid) searches(c trace.Call, _ Values) error {
	if !strings.Contains(s.argument(c, "code"), steroidSearch) {
		return fmt.Errorf("its code does not use %s", steroidSearch)
	}
	return nil
}
