package task

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/shell"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
	"github.com/agenteval/agenteval/internal/redact"
	"github.com/agenteval/agenteval/internal/textfile"
)

// A record holds the fields of a SWE-bench or DPAIA instance, by lower-case
// name. Exporters disagree about types, so each field is converted as it is read.
type record struct {
	faults
	id     string
	fields map[string]gjson.Result
}

var idField = regexp.MustCompile(`"instance_id"\s*:\s*"([^"\\]+)"`)

// parseRecord gives even a record that is not valid JSON its ID, if it can.
func parseRecord(rec textfile.Record) (*record, error) {
	r := &record{fields: map[string]gjson.Result{}}
	if rec.Err != nil {
		if m := idField.FindSubmatch(rec.Data); m != nil {
			r.id = string(m[1])
		}
		return r, rec.Err
	}
	value := gjson.ParseBytes(rec.Data)
	if !value.IsObject() {
		return r, fmt.Errorf("want an object with an instance_id, not %.40s", redact.String(value.Raw))
	}
	for key, field := range value.ForEach {
		r.fields[strings.ToLower(key.Str)] = field
	}
	if r.id = cmp.Or(r.word("instance_id"), strings.TrimSpace(rec.Key)); r.id == "" {
		return r, cmp.Or(r.oneLine(), errors.New("no instance_id, so this is not a SWE-bench or DPAIA record"))
	}
	return r, nil
}

// text returns a field as a string. It is a copy, or a task would keep its whole
// record in memory.
func (r *record) text(name string) string {
	switch field := r.fields[strings.ToLower(name)]; field.Type {
	case gjson.Null:
		return ""
	case gjson.String:
		return strings.Clone(field.Str)
	case gjson.JSON:
		r.fault("%s must be a string, not %.40s", name, redact.String(field.Raw))
		return ""
	default: // a version of 1.10 must not become 1.1
		return strings.Clone(field.Raw)
	}
}

// word is text for a field in which surrounding space means nothing.
func (r *record) word(name string) string { return strings.TrimSpace(r.text(name)) }

// list reads an array, or a string that holds one as JSON or Python writes it.
// Other text is one element.
func (r *record) list(name string) []string {
	field := r.fields[strings.ToLower(name)]
	text := field.Raw
	if field.Type == gjson.String {
		text = strings.TrimSpace(field.Str)
	}
	if items, ok := jsonList(text); ok || text == "" {
		return items
	}
	if field.Type == gjson.String && !listStart.MatchString(text) {
		return []string{strings.Clone(text)}
	}
	items, ok := pythonList(text)
	if !ok || field.Type != gjson.String {
		r.fault("%s must be a list of strings, not %.40s", name, redact.String(field.Raw))
	}
	return items
}

func jsonList(text string) (items []string, ok bool) {
	err := json.Unmarshal([]byte(text), &items)
	if err != nil || len(items) == 0 {
		return nil, err == nil
	}
	return items, true
}

// patch returns a repaired patch, and notes the repairs in t.
func (r *record) patch(name string, t *Task) diff {
	d, err := readDiff(r.text(name))
	if err != nil {
		r.fault("%s: %v", name, err)
	}
	for _, repair := range d.repairs {
		t.Repairs = append(t.Repairs, name+": "+repair)
	}
	return d
}

// task makes a task of a record in a dataset that lies in dir.
func (r *record) task(dir string) (_ Task, err error) {
	if r.has("fix_patch") && !r.has("patch") {
		return Task{}, errors.New("fix_patch and f2p_tests, as Multi-SWE-bench has them, are not read: its records name no image or test command")
	}
	r.flatten()
	t := Task{
		ID:          r.id,
		Repo:        r.word("repo"),
		BaseCommit:  r.word("base_commit"),
		Problem:     r.problem(),
		FailToPass:  r.list("FAIL_TO_PASS"),
		PassToPass:  r.list("PASS_TO_PASS"),
		Tags:        r.list("tags"),
		BuildSystem: r.buildSystem(),
		Source:      "SWE-bench format",
	}
	if difficulty := r.fields["difficulty"].Str; difficulty != "" {
		t.Tags = append(t.Tags, strings.Clone(difficulty))
	}
	t.Patch = r.patch("patch", &t).text
	tests := r.patch("test_patch", &t)
	t.TestPatch = tests.text

	if t.Repo, err = locate(t.Repo, dir); err != nil {
		return t, err
	}
	if t.spellOut(slices.Concat(t.FailToPass, t.PassToPass)) { // as DPAIA's records need
		t.Source, t.Grader.Command = "DPAIA", t.Grader.Command+shellWords(r.testArgs()...)
	}
	r.resolveSWEBench(&t, tests.files)
	r.resolveFamily(&t, tests.files)
	if t.Environment.InImage {
		t.meetNeeds(strings.ToLower(t.Repo))
	}
	t.Unusable = r.unusable(t)

	if len(r.faults) > 0 {
		return t, r.oneLine()
	}
	for _, name := range []string{"problem_statement", "repo", "base_commit"} {
		if r.word(name) == "" && (name == "problem_statement" || r.image() == "") {
			r.fault("no %s", name)
		}
	}
	if len(t.FailToPass)+len(t.PassToPass) == 0 {
		r.fault("no tests are listed in FAIL_TO_PASS or PASS_TO_PASS, so any change would pass")
	}
	return t, r.oneLine()
}

func (r *record) testArgs() []string {
	args := r.list("test_args")
	if len(args) != 1 {
		return args
	}
	args, err := shell.Fields(args[0], func(string) string { return "" })
	if err != nil {
		r.fault("test_args: %v", err)
	}
	return args
}

func (r *record) buildSystem() string {
	system, flag := strings.ToLower(r.word("build_system")), r.word("is_maven")
	if system != "" && flag != "" && !ecosystem.Named(system).Explicit {
		r.fault("build_system must be maven or gradle, not %q", system)
	}
	if system != "" || flag == "" {
		return system
	}
	isMaven, err := strconv.ParseBool(strings.ToLower(flag))
	if err != nil {
		r.fault("is_maven must be true or false, not %q", flag)
	}
	if isMaven {
		return "maven"
	}
	return "gradle"
}

// faults holds all that stands in the way of running one task.
type faults []string

func (f *faults) fault(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// oneLine joins the faults, so that each line of Load's error has its ID.
func (f *faults) oneLine() error {
	if len(*f) == 0 {
		return nil
	}
	return errors.New(strings.ReplaceAll(strings.Join(*f, "; "), "\n", "; "))
}
