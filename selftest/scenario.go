package selftest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures/model"
)

// A Scenario is one situation in which the subject is asked for something.
type Scenario struct {
	Name        string
	Description string
	// Conversation is what was said before Message.
	Conversation []Turn
	Message      string

	// Expected and Context are for the reviewer only.
	Expected, Context string
	// Criteria are those of the rubric that apply: all of them by default.
	Criteria []string
	// Check judges the agent's raw events. A scenario that has a Check and
	// neither Expected nor Criteria needs no reviewer.
	Check func(*trace.Trace) error `json:"-"`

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

func (s Scenario) reviewed() bool { return s.Check == nil || s.Expected != "" || len(s.Criteria) > 0 }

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
	return s.blame(errors.Join(problems...))
}
