package evidence

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/internal/shell"
	"github.com/agenteval/agenteval/internal/redact"
)

// A CLI describes a program that agents run in their shell.
type CLI struct {
	Program string
	// Switches are the flags that take no value, such as "--json". Any other
	// flag without "=" takes the next word. -h, -help and --help need no listing.
	Switches []string
	// Transport is the one wrapper allowed around a command. The default is
	// "/bin/bash -lc". Codex's own shell counts as that wrapper, whatever it is.
	Transport string
}

// A Command is an invocation of a CLI, without the program.
type Command struct {
	Words []string // subcommands and positional values, in order
	// Flags maps each flag, with its dashes, to its last value; a switch has "".
	// Flags may stand anywhere before "--".
	Flags map[string]string
}

var helpFlags = []string{"-h", "-help", "--help"}

// Parse returns the command that call ran. It is an error unless that is a
// shell call that trace.Invocation would accept.
func (c CLI) Parse(call trace.Call) (Command, error) {
	if c.Program == "" {
		return Command{}, errors.New("set CLI.Program to read shell calls")
	}
	if call.Kind == trace.Unknown || call.Kind == trace.Shell && call.Command == "" {
		return Command{}, fmt.Errorf("%w: its command is not known", trace.ErrUndecided)
	}
	if call.Kind != trace.Shell {
		return Command{}, errors.New("it is not a shell call")
	}
	transport := cmp.Or(c.Transport, shell.Transport)
	if logged, ok := call.Arg("command"); ok && logged != call.Command {
		transport = "" // trace.Parse has taken one off already
	}
	argv, err := shell.Invocation(call.Command, c.Program, transport)
	if err != nil {
		return Command{}, fmt.Errorf("it is not one literal invocation of %s: %w", c.Program, err)
	}
	return c.split(argv[1:]), nil
}

// Commands returns the command of each call in t. It is an error if the agent
// used any other tool or program, or made no call.
func (c CLI) Commands(t *trace.Trace) ([]Command, error) {
	if err := t.Called(trace.Match{}); err != nil {
		return nil, err
	}
	doubt := t.Known(trace.Match{})
	commands := make([]Command, len(t.Calls))
	for i, call := range t.Calls {
		var err error
		if commands[i], err = c.Parse(call); err == nil {
			continue
		}
		if err = fmt.Errorf("call %d, %v: %w", i+1, call, err); !errors.Is(err, trace.ErrUndecided) {
			return nil, err
		}
		doubt = err
	}
	if doubt != nil {
		return nil, doubt
	}
	return commands, nil
}

func (c CLI) split(args []string) Command {
	cmd := Command{Flags: map[string]string{}}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			cmd.Words = append(cmd.Words, args[i+1:]...)
			break
		}
		if len(arg) < 2 || arg[0] != '-' {
			cmd.Words = append(cmd.Words, arg)
			continue
		}
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) && !slices.Contains(c.Switches, name) && !slices.Contains(helpFlags, name) {
			i++
			value = args[i]
		}
		cmd.Flags[name] = value
	}
	return cmd
}

var exitLine = regexp.MustCompile(`\AExit code \d+\r?\n`)

// jsonOutput returns the output of call if it is one JSON document, with no terminal
// escapes. The "Exit code N" line that Claude puts before a failure is removed.
func jsonOutput(call trace.Call) (json.RawMessage, error) {
	output := call.Output
	if call.Status == trace.Failed {
		output = exitLine.ReplaceAllString(output, "")
	}
	if !json.Valid([]byte(output)) {
		return nil, unlessCut(call, fmt.Errorf("its output is not one JSON document: %.200q", redact.String(output)))
	}
	if strings.Contains(strings.ToLower(strings.ReplaceAll(output, `\\`, " ")), `\u001b`) {
		return nil, fmt.Errorf("its output holds terminal escapes: %.200q", redact.String(output))
	}
	return json.RawMessage(strings.TrimSpace(output)), nil
}
