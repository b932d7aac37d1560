package selftest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures/model"
)

const conversationFile = "conversation.json"

// An ask puts a message to the subject. A subject that stopped has run into a limit.
type ask func(talk []model.Exchange, message string) (answer string, stopped bool, err error)

// converse sends the prompt, the scenario's replies and then its persona's, and
// saves what was said.
func (r *runner) converse(ctx context.Context, trial *evalkit.Trial, prompt string, ask ask) (talk []model.Exchange, err error) {
	s := r.Scenarios[trial.Case]
	for message := prompt; message != ""; {
		answer, stopped, err := ask(talk, message)
		if err != nil {
			return nil, err
		}
		talk = append(talk, model.Exchange{User: message, Assistant: answer})
		switch replied := len(talk) - 1; {
		case stopped:
			message = ""
		case replied < len(s.Replies):
			message = s.Replies[replied]
		case s.Persona != "" && replied-len(s.Replies) < cmp.Or(s.MaxReplies, 5):
			heard := slices.Clone(talk)
			heard[0].User = earlierTurns(s) + s.Message // the user knows nothing of the arm
			if message, err = r.User.PlayUser(ctx, s.Persona, heard); err != nil {
				return nil, err
			}
		default:
			message = ""
		}
	}
	if len(talk) == 1 {
		return talk, nil
	}
	data, _ := json.Marshal(talk)
	return talk, trial.SaveExact(conversationFile, data)
}

// savedConversation returns nothing for an attempt of one turn.
func savedConversation(trial *evalkit.Trial) (talk []model.Exchange, err error) {
	data, err := trial.Read(conversationFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &talk)
	return talk, err
}
