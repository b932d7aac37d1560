package arena

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/grading"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace/evidence"
	"github.com/agenteval/agenteval/internal/plain"
	"github.com/agenteval/agenteval/internal/roster"
)

// after writes the files that gather several trials. It reads their evidence,
// so trials reused from an earlier run are in them too.
func (r *runner) after(dir string, result *report.Report) error {
	files := map[string]*bytes.Buffer{}
	file := func(folder, name, extension string) *bytes.Buffer {
		name = filepath.Join(dir, folder, plain.FileName(name)+extension)
		if files[name] == nil {
			files[name] = &bytes.Buffer{}
		}
		return files[name]
	}
	var problems []error
	for _, row := range result.Cases {
		if patch, ok := roster.Evidence(dir, row, grading.PatchFile); ok {
			model := strings.ReplaceAll(row.String(), "/", "-")
			problems = append(problems, task.WritePredictions(
				file("predictions", fmt.Sprintf("%s-r%d", model, row.Repeat), ".jsonl"),
				[]task.Prediction{{InstanceID: row.ID, Model: model, Patch: patch}}))
		}
		if text, ok := roster.Evidence(dir, row, reflectionFile); ok {
			writeReflection(file("improvements", "IMPROVEMENTS-"+r.t.Name()+"-"+row.Agent, ".md"), row, result.ModelMode, text)
		}
	}
	for name, content := range files {
		problems = append(problems, os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, content.Bytes(), 0o666))
	}
	return errors.Join(problems...)
}

// reflect saves the agent's suggestions. Giving none does not undo its work, so
// that is a score and not a verdict.
func (b *bout) reflect(attempt Attempt) (string, error) {
	text, err := evidence.Reflection(attempt.Answer, attempt.Prompt)
	if err != nil {
		b.trial.Score("reflected", 0)
		b.result.Detail.Notes = append(b.result.Detail.Notes, err.Error())
		return "", nil
	}
	b.trial.Score("reflected", 1)
	return text, b.trial.Save(reflectionFile, []byte(text))
}

// writeReflection puts what was measured before what the agent thinks.
func writeReflection(page *bytes.Buffer, row report.Trial, mode, text string) {
	if page.Len() == 0 {
		fmt.Fprintf(page, "# Suggestions from %s\n", plain.Markdown(row.Agent))
		if mode == "scripted" {
			page.WriteString("\nThe model was scripted: this text comes from the script, not from a model.\n")
		}
	}
	fmt.Fprintf(page, "\n## %s\n\nRepeat %d, outcome %s", plain.Markdown(strings.TrimSuffix(row.ID+" / "+row.Arm, " / ")), row.Repeat, row.Outcome)
	if d := row.Detail; d != nil && d.ToolCalls.Known {
		fmt.Fprintf(page, ", %.0f tool calls in %.1f s", d.ToolCalls.Value, d.AgentSeconds.Value)
	}
	fmt.Fprintf(page, ".\n\n%s", plain.Fenced(text))
}
