// Package cases reads the cases that authors of skills and plugins keep:
// skill-creator's evals.json and trigger sets, and the folders of
// `claude plugin eval`. They may be a stranger's, so it reads nothing outside
// the folder that it is given, and runs nothing.
package cases

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/redact"
)

// The limits, which the manual repeats.
const (
	maxCases        = 10_000
	maxExpectations = 256 // in a case
	maxEntries      = 50_000
	maxInputs       = bounded.Size(256 << 20) // all that is read, together
)

// ErrNone is returned for a folder that has no file of any format.
var ErrNone = errors.New("no evals/evals.json, and no folder below evals with a prompt.md or a case.yaml")

// A Suite is the cases of one skill or plugin.
type Suite struct {
	Cases []Case
	// Plugins are installed for Claude Code. Skills are installed if there are
	// none, or for another agent: for a plugin's own cases, only if they are all that it holds.
	Plugins, Skills []string
	Runs            int      // 0 if no case says
	Notes           []string // what was read and is not used
}

// A Case is one request, and what must hold afterwards.
type Case struct {
	File, Name, Description string
	Prompt                  string
	History                 []Message
	Replies                 []string
	Background              string            // for the reviewer
	Files                   map[string]string // contents, by path in the workspace
	Scaffold                string            // a script's path in the folder
	System                  string
	Env                     map[string]string
	MaxTurns                int
	Timeout                 time.Duration
	// Ungranted tools were not asked for. Forbidden ones must not be offered.
	Ungranted, Forbidden []string
	Mocks                []Mock
	Trigger              *Trigger
	Expectations         []Expectation
}

// A Message is a turn of an earlier conversation.
type Message struct{ Role, Content string }

// A Trigger says whether the request should load a skill.
type Trigger struct {
	Skill string
	Want  bool
}

// An Expectation is decided by its Check or, without one, by a reviewer.
type Expectation struct {
	Name, Text     string
	Check          func(Work) error
	Focus, Context string
	Weight         float64
	TreatmentOnly  bool
}

type loader struct {
	folder
	Suite
	problems   bounded.Errors
	taken      map[string]bool     // the cases' names
	unused     map[string][]string // keys, by file
	runs       []int
	models     []string
	tools      []string             // those that cases allow or require
	mockLayers map[string]mockLayer // by folder
}

const manifestFile = ".claude-plugin/plugin.json"

// Load reads the skill or plugin at the absolute path dir. With an error that
// names the cases which it refuses, it also returns those that it does not.
func Load(dir string) (*Suite, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	l := &loader{folder: folder{root: root}, taken: map[string]bool{}, unused: map[string][]string{}, mockLayers: map[string]mockLayer{}}
	manifest, err := l.manifest(".")
	if err != nil {
		return nil, err
	}
	l.pluginCases(path.Clean(cmp.Or(manifest.Get("experimental.evals").Str, "evals")), nil, 0)
	skills := l.skillsIn(".")
	l.skillCases(".", "", skills)
	own := len(l.Cases)+l.problems.Len() > 0
	for _, skill := range skills {
		if nested := path.Join(skill, "evals"); skill != "." && own && l.has(nested) {
			l.note("%s is not read: load %s for those cases", nested, skill)
		} else if skill != "." && !own {
			l.skillCases(skill, path.Base(skill)+"/", []string{skill})
		}
	}
	if len(l.Cases) == 0 {
		return nil, cmp.Or(l.problems.Err(), ErrNone)
	}
	l.chooseSubject(manifest.Exists(), skills)
	l.noteSettings()
	return &l.Suite, l.problems.Err()
}

func (l *loader) manifest(dir string) (gjson.Result, error) {
	for _, name := range []string{manifestFile, "plugin.json"} {
		if name = path.Join(dir, name); l.has(name) {
			doc, err := l.json(name)
			return doc, l.blame(name, err)
		}
	}
	return gjson.Result{}, nil
}

// skillsIn returns dir if it is a skill, or else the skills where plugins and repositories keep them.
func (l *loader) skillsIn(dir string) (skills []string) {
	if l.has(path.Join(dir, skillFile)) {
		return []string{dir}
	}
	for _, parent := range []string{"skills", ".", ".claude/skills", ".agents/skills"} {
		entries, _ := l.list(path.Join(dir, parent))
		for _, entry := range entries {
			if l.has(path.Join(entry, skillFile)) {
				skills = append(skills, entry)
			}
		}
		if len(skills) > 0 {
			break
		}
	}
	return skills
}

// chooseSubject turns the folders that are under test into paths on the host.
func (l *loader) chooseSubject(hasManifest bool, skills []string) {
	skillsCases := l.Plugins == nil
	if skillsCases || slices.Equal(l.Plugins, []string{"."}) {
		if l.Plugins = nil; hasManifest && !slices.Equal(skills, []string{"."}) || l.holdsMoreThanSkills(".") {
			l.Plugins = []string{"."}
		}
	} else {
		skills = nil
		for _, plugin := range l.Plugins {
			skills = append(skills, l.skillsIn(plugin)...)
		}
	}
	if skillsCases || !slices.ContainsFunc(l.Plugins, l.holdsMoreThanSkills) {
		for _, skill := range skills {
			l.Skills = append(l.Skills, l.host(skill))
		}
	}
	for i, plugin := range l.Plugins {
		if !skillsCases {
			l.silenceServers(plugin)
		}
		l.Plugins[i] = l.host(plugin)
	}
}

func (l *loader) holdsMoreThanSkills(dir string) bool {
	manifest, _ := l.manifest(dir)
	if !manifest.Exists() && l.has(path.Join(dir, skillFile)) {
		return false // a skill may have folders of any name
	}
	declared := func(key string) bool { return manifest.Get(key).Exists() }
	present := func(name string) bool { return l.has(path.Join(dir, name)) }
	return slices.ContainsFunc([]string{"hooks", "commands", "agents", "mcpServers", "lspServers", "outputStyles"}, declared) ||
		slices.ContainsFunc([]string{"hooks/hooks.json", "commands", "agents", ".mcp.json", ".lsp.json", "output-styles"}, present)
}

// add keeps a case, under a name that no other has, or else what is wrong with it.
func (l *loader) add(file string, c Case, err error) {
	switch {
	case err != nil:
	case strings.TrimSpace(c.Prompt) == "":
		err = errors.New("it has no prompt")
	case len(c.Expectations) == 0 && c.Trigger == nil:
		err = errors.New("it has nothing to judge by: give it expectations or graders")
	case len(c.Expectations) > maxExpectations:
		err = bounded.Exceeded("too large", maxExpectations, "expectations")
	case len(l.Cases) == maxCases:
		err = bounded.Exceeded("too large", maxCases, "cases")
	}
	if err != nil {
		l.problems.Add(l.blame(file, fmt.Errorf("case %.80q: %w", redact.String(c.Name), err)))
		return
	}
	if l.taken[c.Name] {
		c.Name = fmt.Sprintf("%s-%d", c.Name, len(l.Cases)+1)
	}
	c.File, l.taken[c.Name] = l.host(file), true
	l.Cases = append(l.Cases, c)
}

func (l *loader) blame(file string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", l.host(file), err)
}

func (l *loader) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); len(l.Notes) < maxExpectations && !slices.Contains(l.Notes, text) {
		l.Notes = append(l.Notes, text)
	}
}

func (l *loader) ignore(where, key string) { l.unused[where] = append(l.unused[where], key) }

func distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// noteSettings deals with what cases set one by one, and a run has only once.
func (l *loader) noteSettings() {
	for _, where := range slices.Sorted(maps.Keys(l.unused)) {
		l.note("%s: these keys are not used: %.500s", where, redact.String(strings.Join(distinct(l.unused[where]), ", ")))
	}
	if runs := distinct(l.runs); len(runs) > 0 {
		if l.Runs = runs[0]; len(runs) > 1 {
			l.note("the cases differ in their runs, %v, and a suite has one Repeat: it is %d unless you set it", runs, l.Runs)
		}
	}
	if len(l.models) > 0 {
		l.note("the cases' model (%.200s) is not used: the experiment's Agent names the model", redact.String(strings.Join(distinct(l.models), ", ")))
	}
}
