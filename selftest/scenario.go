package selftest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/cache"
)

// A Scenario is one situation in which the subject is asked for something.
type Scenario struct {
	Name        string
	Description string
	// Conversation is what was said before Message. It is pasted into the prompt.
	Conversation []Turn
	Message      string
	// Verbatim sends Message as it is, where it is otherwise framed as a
	// developer's request. That of a scenario with a Trigger always is.
	Verbatim bool `json:",omitempty"`
	// Replies are the user's further messages. Each is sent when the subject has
	// answered the one before, in the same session.
	Replies []string `json:",omitempty"`
	// Persona has [Experiment.User] go on after the Replies, as the person whom it
	// describes, until they are done or have written MaxReplies (by default 5).
	Persona    string `json:",omitempty"`
	MaxReplies int    `json:",omitempty"`

	// Expected and Context are for the reviewer only.
	Expected, Context string
	// Criteria are those of the rubric that apply: all of them by default.
	Criteria []string
	// Check judges the agent's raw events. A scenario that has a Check and
	// neither Expected nor Criteria needs no reviewer.
	Check func(*trace.Trace) error `json:"-"`

	// Expectations are judged one by one, and take the rubric's place unless
	// Criteria are named. The default gate wants the treatment to meet them all.
	Expectations []Expectation `json:",omitempty"`
	// Trigger says whether the request should load a skill, or call a tool.
	Trigger *Trigger `json:",omitempty"`

	// Files are written into the workspace for every arm: contents, by path.
	Files map[string]string `json:"-"`
	// Terms are those on which every arm's agent works on this scenario.
	Terms Terms `json:",omitzero"`

	// Fixture is the folder of which the agent gets a copy. It may start with
	// ${PLUGIN_ROOT} or ~/. Without one the agent starts in an empty repository.
	// A loaded scenario's may be outside its plugin only if EVALKIT_FIXTURES names it.
	Fixture string
	// GitRef is the branch, tag or commit that the copy is put at. If the
	// fixture is there already, its uncommitted files are kept.
	GitRef string
	// Setup is a bash script that prepares the copy, and may create it. It runs
	// in the sandbox: in the copy, or else in ${PLUGIN_ROOT}, which is a copy too.
	Setup string

	// File is where the scenario was loaded from.
	File string `json:"-"`
}

// A Turn is an earlier message of a conversation.
type Turn struct {
	Role    string // "user" or "assistant"
	Content string
}

// Terms are a scenario's own settings for the agent.
type Terms struct {
	Instructions string // added to its system prompt
	Env          map[string]string
	// MaxTurns limits the model's turns for each message, unless the agent has its
	// own limit. For any agent but Claude Code, it counts requests to the gateway.
	MaxTurns int
	Timeout  time.Duration // for each message, unless the experiment has its own
	// Ungranted and Forbidden name tools that Claude Code is not offered. Another
	// agent has all its tools, and refuses a scenario that forbids one.
	Ungranted, Forbidden []string
	// Mocks stand in for the MCP servers of an arm's Plugins.
	Mocks []Mock `json:",omitempty"`
}

// absolute reports whether the treatment has a bar to meet, and not the baseline to beat.
func (s Scenario) absolute() bool { return len(s.Expectations) > 0 || s.Trigger != nil }

// onlyTrigger reports whether the scenario asks nothing of the work itself.
func (s Scenario) onlyTrigger() bool {
	return s.Trigger != nil && len(s.Expectations) == 0 && s.Check == nil && !s.reviewed()
}

// reviewed reports whether the rubric applies.
func (s Scenario) reviewed() bool {
	return len(s.Criteria) > 0 || len(s.Expectations) == 0 && (s.Expected != "" || s.Check == nil && s.Trigger == nil)
}

func (s Scenario) needsReviewer() bool {
	return s.reviewed() || slices.ContainsFunc(s.Expectations, func(e Expectation) bool { return e.Check == nil })
}

// seen identifies all of the scenario that the subject meets.
func (s Scenario) seen() string {
	parts := []string{earlierTurns(s), s.Message, s.Fixture, s.GitRef, s.Setup}
	more := Scenario{Verbatim: s.Verbatim || s.Trigger != nil, Replies: s.Replies, Persona: s.Persona, MaxReplies: s.MaxReplies, Terms: s.Terms}
	if !reflect.ValueOf(more).IsZero() {
		encoded, _ := json.Marshal(more)
		parts = append(parts, string(encoded))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		parts = append(parts, name, s.Files[name])
	}
	return cache.Key(parts...)
}

// blame names the scenario in err, by its file if it has one.
func (s Scenario) blame(err error) error {
	switch {
	case err == nil:
		return nil
	case s.File != "":
		return fmt.Errorf("%s: %w", s.File, err)
	}
	return fmt.Errorf("scenario %q: %w", s.Name, err)
}

// validate also adds the name to those that are taken.
func (s Scenario) validate(rubric model.Rubric, taken map[string]bool) error {
	problems := []error{model.Reviewer{Rubric: rubric, Criteria: s.Criteria}.Validate()}
	if strings.TrimSpace(s.Name) == "" {
		problems = append(problems, errors.New("it has no name"))
	} else if taken[s.Name] {
		problems = append(problems, fmt.Errorf("another scenario has the name %q", s.Name))
	}
	taken[s.Name] = true
	if strings.TrimSpace(s.Message) == "" {
		problems = append(problems, errors.New("it has no user message"))
	}
	criteria := s.Criteria
	if len(criteria) == 0 {
		criteria = rubric.Criteria()
	}
	if s.Check != nil && s.reviewed() && slices.Contains(criteria, checkScore) {
		problems = append(problems, fmt.Errorf("%q names the score of its Check; give that criterion another name", checkScore))
	}
	for i, turn := range s.Conversation {
		if turn.Role != "user" && turn.Role != "assistant" {
			problems = append(problems, fmt.Errorf("turn %d of the conversation has the role %q; use user or assistant", i+1, turn.Role))
		}
	}
	if slices.ContainsFunc(s.Replies, func(reply string) bool { return strings.TrimSpace(reply) == "" }) {
		problems = append(problems, errors.New("one of its Replies is empty"))
	}
	for name := range s.Files {
		if !fs.ValidPath(name) || name == "." {
			problems = append(problems, fmt.Errorf("its file %q is not inside the workspace", name))
		}
	}
	for i, e := range s.Expectations {
		if err := e.validate(); err != nil {
			problems = append(problems, fmt.Errorf("expectation %d: %w", i+1, err))
		}
	}
	if s.Trigger != nil && (s.Trigger.Skill == "") == (s.Trigger.Tool == "") {
		problems = append(problems, errors.New("its Trigger needs either a Skill or a Tool"))
	}
	return s.blame(errors.Join(problems...))
}
