package evalkit

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/redact"
)

// hideInputs redacts what a resume compares. Values that differ still do afterwards.
func hideInputs(rules redact.Rules, inputs map[string]string) map[string]string {
	inputs = maps.Clone(inputs)
	for name, value := range inputs {
		if hidden := rules.Log(value); hidden != value {
			sum := sha256.Sum256([]byte(value))
			inputs[name] = fmt.Sprintf("%s #%x", hidden, sum[:4])
		}
	}
	return inputs
}

// hideRow takes secrets out of results, and all that has a token's shape out of
// messages too.
func hideRow(rules redact.Rules, row *report.Trial) {
	hide(rules.Text, &row.Task, &row.Source, &row.Boundary)
	same := bytes.Equal(row.Actual, row.Expected)
	if row.Expected = rules.JSON(row.Expected); same {
		row.Actual = row.Expected
	} else {
		row.Actual = rules.JSON(row.Actual)
	}
	hideResult(rules, &row.Result)
}

// hideResult redacts and cuts what is there for people to read. It copies what
// it changes: a plan may hand the same detail to several trials.
func hideResult(rules redact.Rules, result *report.Result) {
	hide(rules.Log, &result.Reason)
	if result.Detail == nil {
		return
	}
	d := *result.Detail
	result.Detail = &d
	d.Answer, d.Diff = excerpt(rules.Text(d.Answer), 16<<10), excerpt(rules.Text(d.Diff), 64<<10)
	d.Request, d.Failure = excerpt(rules.Text(d.Request), 16<<10), excerpt(rules.Log(d.Failure), 8<<10)
	d.Calls, d.Tests, d.Rationale = slices.Clone(d.Calls), slices.Clone(d.Tests), maps.Clone(d.Rationale)
	for i := range d.Calls {
		hide(rules.Log, &d.Calls[i].Name, &d.Calls[i].Input, &d.Calls[i].Output)
	}
	for i := range d.Tests {
		hide(rules.Name, &d.Tests[i].Name)
	}
	d.Notes, d.Reset, d.Repairs = hideEach(rules.Log, d.Notes), hideEach(rules.Log, d.Reset), hideEach(rules.Log, d.Repairs)
	for criterion, text := range d.Rationale {
		d.Rationale[criterion] = rules.Text(text)
	}
}

func hide(redacted func(string) string, texts ...*string) {
	for _, text := range texts {
		if *text != "" {
			*text = redacted(*text)
		}
	}
}

func hideEach(redacted func(string) string, texts []string) []string {
	texts = slices.Clone(texts)
	for i := range texts {
		hide(redacted, &texts[i])
	}
	return texts
}
