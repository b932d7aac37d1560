package evaluator

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/agenteval/agenteval/replay/internal/strictjson"
)

const fence = "```"

var reasoning = regexp.MustCompile(`(?is)<think>.*?</think>|<thinking>.*?</thinking>|<reasoning>.*?</reasoning>`)

// parseReply finds the one JSON object that a reply must be. A code fence and
// reasoning blocks may surround it; prose may not.
func parseReply(reply string) (strictjson.Value, error) {
	text := unfence(strings.TrimSpace(reply))
	object, err := parseObject(text)
	if err == nil {
		return object, nil // tags inside its strings stay as they are
	}
	text = strings.TrimSpace(reasoning.ReplaceAllString(text, ""))
	if strings.HasSuffix(text, fence) {
		text = unfence(text)
	}
	return parseObject(text)
}

func unfence(text string) string {
	if !strings.HasPrefix(text, fence) {
		return text
	}
	if _, rest, ok := strings.Cut(text, "\n"); ok {
		text = rest
	}
	return strings.TrimSpace(strings.TrimSuffix(text, fence))
}

func parseObject(text string) (strictjson.Value, error) {
	v, problems := strictjson.Parse([]byte(text), strictjson.Limits{Depth: 1000, Values: 1_000_000})
	if len(problems) > 0 {
		return strictjson.Value{}, errors.New(problems[0].Message)
	}
	if v.Kind != strictjson.Object {
		return strictjson.Value{}, fmt.Errorf("got %s, want an object", v.Kind)
	}
	return *v, nil
}

// member returns a member that is absent, null or of the given kind.
func member(object strictjson.Value, key string, kind strictjson.Kind) (strictjson.Value, error) {
	v := object.Get(key)
	if v.Kind != strictjson.Null && v.Kind != kind {
		return v, fmt.Errorf("%s: got %s, want %s", key, v.Kind, kind)
	}
	return v, nil
}

// entries returns a list whose items are all objects or null.
func entries(object strictjson.Value, key string) ([]strictjson.Value, error) {
	list, err := member(object, key, strictjson.Array)
	if err != nil {
		return nil, err
	}
	for i, item := range list.Items {
		if item.Kind != strictjson.Null && item.Kind != strictjson.Object {
			return nil, fmt.Errorf("%s[%d]: got %s, want an object", key, i, item.Kind)
		}
	}
	return list.Items, nil
}

func readDraft(object strictjson.Value) (Checklist, error) {
	items, err := entries(object, "criteria")
	if err != nil {
		return nil, err
	}
	var texts []string
	for _, item := range items {
		text, err := member(item, "text", strictjson.String)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text.Text())
	}
	draft := NewChecklist(texts...)
	if len(draft) == 0 {
		return nil, errors.New("it drafts no criteria")
	}
	return draft[:min(len(draft), maxDraft)], nil
}

func readVerdicts(object strictjson.Value) ([]Verdict, error) {
	items, err := entries(object, "criterionVerdicts")
	if err != nil {
		return nil, err
	}
	var verdicts []Verdict
	for _, item := range items {
		id, idErr := member(item, "id", strictjson.String)
		if id.Kind == strictjson.Null {
			continue
		}
		passed, passedErr := member(item, "passed", strictjson.Bool)
		evidence, evidenceErr := member(item, "evidence", strictjson.String)
		if err := errors.Join(idErr, passedErr, evidenceErr); err != nil {
			return nil, err
		}
		verdicts = append(verdicts, Verdict{ID: id.Text(), Passed: passed.Raw == "true", Evidence: evidence.Text()})
	}
	return verdicts, nil
}
