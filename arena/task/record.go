package task

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/shell"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/internal/records"
)

// A record holds the fields of a SWE-bench or DPAIA instance, by lower-case
// name. Exporters disagree about types, so each field is converted as it is read.
type record struct {
	fields map[string]gjson.Result
	errs   []error
}

func parseRecord(data []byte) (*record, error) {
	value := gjson.ParseBytes(data)
	if !value.IsObject() {
		return nil, fmt.Errorf("want an object with an instance_id, not %.40s", value.Raw)
	}
	r := &record{fields: map[string]gjson.Result{}}
	for key, field := range value.ForEach {
		r.fields[strings.ToLower(key.Str)] = field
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
		r.errs = append(r.errs, fmt.Errorf("%s must be a string, not %.40s", name, field.Raw))
		return ""
	default: // a version of 1.10 must not become 1.1
		return strings.Clone(field.Raw)
	}
}

// word is text for a field in which surrounding space means nothing.
func (r *record) word(name string) string { return strings.TrimSpace(r.text(name)) }

// list reads an array, or a string that holds one. Other text is one element.
func (r *record) list(name string) []string {
	field := r.fields[strings.ToLower(name)]
	text := field.Raw
	if field.Type == gjson.String {
		text = strings.TrimSpace(field.Str)
	}
	if items, ok := jsonList(text); ok || text == "" {
		return items
	}
	if field.Type != gjson.String {
		r.errs = append(r.errs, fmt.Errorf("%s must be a list of strings, not %.40s", name, field.Raw))
		return nil
	}
	return []string{strings.Clone(text)}
}

func jsonList(text string) (items []string, ok bool) {
	if json.Unmarshal([]byte(text), &items) != nil {
		return nil, false
	}
	if len(items) == 0 {
		return nil, true
	}
	return items, true
}

// patch returns a repaired patch, and notes the repairs in t.
func (r *record) patch(name string, t *Task) diff {
	d, err := readDiff(r.text(name))
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("%s: %w", name, err))
	}
	for _, repair := range d.repairs {
		t.Repairs = append(t.Repairs, name+": "+repair)
	}
	return d
}

// fromRecord makes a task of a record in a dataset that lies in dir.
func fromRecord(data []byte, dir string) (Task, error) {
	r, err := parseRecord(data)
	if err != nil {
		return Task{}, err
	}
	t := Task{
		ID:          r.word("instance_id"),
		Repo:        r.word("repo"),
		BaseCommit:  r.word("base_commit"),
		Problem:     r.text("problem_statement"),
		FailToPass:  r.list("FAIL_TO_PASS"),
		PassToPass:  r.list("PASS_TO_PASS"),
		Tags:        r.list("tags"),
		BuildSystem: r.buildSystem(),
		Source:      "SWE-bench format",
	}
	if t.ID == "" {
		return t, cmp.Or(errors.Join(r.errs...), errors.New("no instance_id, so this is not a SWE-bench or DPAIA record"))
	}
	if difficulty := r.fields["difficulty"].Str; difficulty != "" {
		t.Tags = append(t.Tags, strings.Clone(difficulty))
	}
	t.Patch = r.patch("patch", &t).text
	tests := r.patch("test_patch", &t)
	t.TestPatch = tests.text

	if beside := filepath.Join(dir, t.Repo); t.Repo != "" && !filepath.IsAbs(t.Repo) && gitx.IsLocal(beside) {
		if t.Repo, err = filepath.Abs(beside); err != nil {
			return t, err
		}
	}
	if t.spellOut(slices.Concat(t.FailToPass, t.PassToPass)) { // as DPAIA's records need
		t.Source, t.Grader.Command = "DPAIA", t.Grader.Command+shellWords(r.testArgs()...)
	}
	r.resolveSWEBench(&t, tests.files)

	require := func(value, name string) {
		if strings.TrimSpace(value) == "" {
			r.errs = append(r.errs, fmt.Errorf("no %s", name))
		}
	}
	if len(r.errs) == 0 {
		require(t.Problem, "problem_statement")
		if r.word("image") == "" {
			require(t.Repo, "repo")
			require(t.BaseCommit, "base_commit")
		}
		if len(t.FailToPass)+len(t.PassToPass) == 0 {
			r.errs = append(r.errs, errors.New("no tests are listed in FAIL_TO_PASS or PASS_TO_PASS, so any change would pass"))
		}
	}
	return t, oneLine(r.errs)
}

func (r *record) testArgs() []string {
	args := r.list("test_args")
	if len(args) != 1 {
		return args
	}
	args, err := shell.Fields(args[0], func(string) string { return "" })
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("test_args: %w", err))
	}
	return args
}

func (r *record) buildSystem() string {
	system, flag := strings.ToLower(r.word("build_system")), r.word("is_maven")
	if system != "" && flag != "" && !ecosystem.Named(system).Explicit {
		r.errs = append(r.errs, fmt.Errorf("build_system must be maven or gradle, not %q", system))
	}
	if system != "" || flag == "" {
		return system
	}
	isMaven, err := strconv.ParseBool(strings.ToLower(flag))
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("is_maven must be true or false, not %q", flag))
	}
	if isMaven {
		return "maven"
	}
	return "gradle"
}

// oneLine joins a task's faults, so that each line of Load's error has its ID.
func oneLine(errs []error) error {
	if len(errs) == 0 {
		return nil
	}
	return errors.New(strings.ReplaceAll(errors.Join(errs...).Error(), "\n", "; "))
}

var idField = regexp.MustCompile(`"instance_id"\s*:\s*"([^"\\]+)"`)

// salvageID finds the ID of a record that is not valid JSON.
func salvageID(rec records.Record) string {
	if rec.Err == nil {
		return ""
	}
	if m := idField.FindSubmatch(rec.Data); m != nil {
		return string(m[1])
	}
	return ""
}
