package arena

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/grading"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/plain"
)

const reflectionFile = "reflection.txt"

// after writes the files that gather several trials. It reads their evidence,
// one trial at a time, so those reused from an earlier run are in them too.
func (r *runner) after(dir string, result *report.Report) error {
	r.roster.Compare(dir, result)
	if r.Twin != nil {
		result.Legend = report.Legend{Pass: "caught", Fail: "missed", Conclusions: []string{"These scripts only fake the work. Each must be caught by the experiment's check."}}
	}
	var problems []error
	begun := map[string]bool{}
	add := func(folder, name, extension string, write func(file io.Writer, first bool) error) {
		name = filepath.Join(dir, folder, plain.FileName(name)+extension)
		problems = append(problems, os.MkdirAll(filepath.Dir(name), 0o777))
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err == nil {
			err = errors.Join(write(file, !begun[name]), file.Close())
		}
		begun[name], problems = true, append(problems, err)
	}
	for _, row := range result.Cases {
		if patch, ok := row.ReadEvidence(dir, grading.PatchFile); ok && !r.CheckOnly {
			model := strings.ReplaceAll(row.String(), "/", "-")
			add("predictions", fmt.Sprintf("%s-r%d", model, row.Repeat), ".jsonl", func(file io.Writer, _ bool) error {
				return task.WritePredictions(file, []task.Prediction{{InstanceID: row.ID, Model: model, Patch: patch}})
			})
		}
		if text, ok := row.ReadEvidence(dir, reflectionFile); ok {
			add("improvements", "IMPROVEMENTS-"+r.t.Name()+"-"+row.Agent, ".md", func(file io.Writer, first bool) error {
				return writeReflection(file, first, row, result.ModelMode, text)
			})
		}
	}
	return errors.Join(problems...)
}

// writeReflection puts what was measured before what the agent thinks.
func writeReflection(file io.Writer, first bool, row report.Trial, mode, text string) error {
	page := bufio.NewWriter(file)
	if first {
		fmt.Fprintf(page, "# Suggestions from %s\n", plain.Markdown(row.Agent))
		if mode == "scripted" {
			fmt.Fprint(page, "\nThe model was scripted: this text comes from the script, not from a model.\n")
		}
	}
	fmt.Fprintf(page, "\n## %s\n\nRepeat %d, outcome %s", plain.Markdown(strings.TrimSuffix(row.ID+" / "+row.Arm, " / ")), row.Repeat, row.Outcome)
	if d := row.Detail; d != nil && d.ToolCalls.Known {
		fmt.Fprintf(page, ", %.0f tool calls in %.1f s", d.ToolCalls.Value, d.AgentSeconds.Value)
	}
	fmt.Fprintf(page, ".\n\n%s", plain.Fenced(text))
	return page.Flush()
}
