// Shellagent is the least that an agent can be: a chat model with a shell.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
)

const tools = `[{"type":"function","function":{"name":"shell","description":"Run a command",
"parameters":{"type":"object","properties":{"cmd":{"type":"string"}},"required":["cmd"]}}}]`

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	CallID  string `json:"tool_call_id,omitempty"`
	Calls   []struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls,omitempty"`
}

func main() {
	prompt, err := io.ReadAll(os.Stdin)
	check(err)
	history := []message{{Role: "user", Content: string(prompt)}}
	for {
		reply := ask(history)
		if len(reply.Calls) == 0 {
			fmt.Println(reply.Content)
			return
		}
		history = append(history, reply)
		for _, call := range reply.Calls {
			history = append(history, message{Role: "tool", CallID: call.ID, Content: shell(call.Function.Arguments)})
		}
	}
}

func shell(arguments string) string {
	var args struct{ Cmd string }
	if err := json.Unmarshal([]byte(arguments), &args); err != nil {
		return err.Error()
	}
	log.Print("$ ", args.Cmd)
	out, err := exec.Command("bash", "-c", args.Cmd).CombinedOutput()
	if err != nil {
		return fmt.Sprintf("%.1000s\n%v", out, err)
	}
	return fmt.Sprintf("%.1000s", out)
}

// ask adds the JSON members in $REQUEST to each request.
func ask(history []message) message {
	messages, err := json.Marshal(history)
	check(err)
	body := fmt.Appendf(nil, `{%s"model":%q,"temperature":0,"tools":%s,"messages":%s}`, os.Getenv("REQUEST"), os.Getenv("AGENT_MODEL"), tools, messages)
	req, err := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", bytes.NewReader(body))
	check(err)
	req.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	resp, err := http.DefaultClient.Do(req)
	check(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	check(err)
	var reply struct{ Choices []struct{ Message message } }
	if json.Unmarshal(text, &reply) != nil || len(reply.Choices) == 0 {
		log.Fatalf("%s: %s", resp.Status, text)
	}
	return reply.Choices[0].Message
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
