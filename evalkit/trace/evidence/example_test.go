package evidence_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
)

// The agent must deploy the build that the list gave it, not one it guessed.
func Example() {
	const events = `{"type":"thread.started"}
{"type":"item.completed","item":{"id":"0","type":"command_execution","command":"/bin/bash -lc 'ship --json list'","aggregated_output":"[{\"id\":\"b7\"}]","exit_code":0}}
{"type":"item.completed","item":{"id":"1","type":"command_execution","command":"/bin/bash -lc 'ship deploy --build latest'","exit_code":0}}
{"type":"turn.completed"}`
	t, err := trace.Parse(strings.NewReader(events))
	if err != nil {
		log.Fatal(err)
	}
	_, err = evidence.Sequence{
		CLI: evidence.CLI{Program: "ship", Switches: []string{"--json"}},
		Steps: []evidence.Step{
			{Argv: []string{"ship", "list", "--json"}, Capture: map[string]string{"build": "0.id"}},
			{Argv: []string{"ship", "deploy", "--build=${build}"}},
		},
	}.Check(t)
	fmt.Println(err)
	// Output:
	// step 2 of 2 (ship deploy --build=${build}) is met by no call after call 1:
	//   call 2, exec_command ship deploy --build latest (ok): its --build is "latest", not "b7"
}
