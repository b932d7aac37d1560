package trace

import "fmt"

// A State is what an MCP server or a service said of itself after the agent's turn.
type State struct {
	Text string
	// Failed is set when the answer was an error, as for a table that is not there.
	Failed bool `json:",omitempty"`
}

// State returns the answers to the State of the MCP server or the service of that
// name, with a line break between them. If one was an error, so is the result:
// from a check, that is a fail. If none was recorded, it is [ErrUndecided].
func (t *Trace) State(name string) (string, error) {
	switch state, ok := t.States[name]; {
	case !ok:
		return "", fmt.Errorf("%w, since the attempt has no state of %q: give the server or the service a State, and run the agent again", ErrUndecided, name)
	case state.Failed:
		return state.Text, fmt.Errorf("%s answered with an error: %s", name, state.Text)
	default:
		return state.Text, nil
	}
}
