package testlog

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/agenteval/agenteval/internal/bounded"
)

// JUnit is any runner that writes JUnit XML reports.
const JUnit Format = "junit"

func init() {
	register(Runner{
		Format: JUnit, parsers: regexp.MustCompile(`^(maven|junit|gradle.*)$`),
		Reports: []string{"**/surefire-reports/TEST-*.xml", "**/failsafe-reports/TEST-*.xml", "**/test-results/**/TEST-*.xml"},
		members: (*index).members, pattern: junitName,
		locate: func(listed *Listed, id string) {
			name, _, _ := strings.Cut(junitName(id), "(")
			listed.addScopes(name)
		},
	})
}

// AddJUnit adds the test cases of one JUnit XML report, as "class.name". A
// report that is damaged adds nothing.
func (r *Results) AddJUnit(report []byte) error {
	if err := bounded.Table.Check(int64(len(report))); err != nil {
		return fmt.Errorf("the JUnit XML report is %w", err)
	}
	dec := xml.NewDecoder(bytes.NewReader(blankControls(report)))
	dec.CharsetReader = func(charset string, in io.Reader) (io.Reader, error) {
		enc, err := htmlindex.Get(charset)
		if err != nil {
			return nil, err
		}
		return enc.NewDecoder().Reader(in), nil
	}
	type testCase struct {
		name   string
		status Status
	}
	var cases []testCase
	var open []string // the elements around the next one
	for {
		token, err := dec.Token()
		switch t := token.(type) {
		case xml.StartElement:
			if t.Name.Local == "testcase" {
				cases = append(cases, testCase{attribute(t, "classname") + "." + attribute(t, "name"), Passed})
			} else if len(open) > 0 && open[len(open)-1] == "testcase" {
				last := &cases[len(cases)-1]
				last.status = worse(last.status, junitStatus[t.Name.Local])
			}
			if open = append(open, t.Name.Local); len(open) > bounded.Depth {
				err = bounded.ErrDepth
			}
		case xml.EndElement:
			open = open[:len(open)-1]
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return bounded.Clip(fmt.Errorf("not a JUnit XML report: %w", err))
		}
	}
	for _, c := range cases {
		r.setWorst(separators.Replace(strings.Trim(c.name, ".")), c.status)
	}
	return nil
}

var junitStatus = map[string]Status{"failure": Failed, "error": Errored, "skipped": Skipped}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// blankControls replaces the control characters that runners copy from a test's
// output although XML forbids them.
func blankControls(data []byte) []byte {
	data = bytes.Clone(data)
	for i, b := range data {
		if b < ' ' && b != '\n' {
			data[i] = ' '
		}
	}
	return data
}

var separators = strings.NewReplacer("#", ".", "+", ".", "$", ".", " > ", ".")

// junitName returns a listed test's ID in the form that AddJUnit records.
func junitName(id string) string {
	id = strings.Replace(id, "::", "#", 1)
	head := id
	if at := strings.IndexAny(id, "([ #"); at >= 0 {
		head = id[:at]
	}
	return separators.Replace(id[strings.LastIndex(head, ":")+1:])
}

// members returns the methods of a class, or the parameterised forms of a method.
func (x *index) members(id string) []string {
	id = junitName(id)
	endsAtBoundary := func(rest string) bool { return rest == "" || strings.ContainsAny(rest[:1], ".([{") }
	var names []string
	for _, name := range x.withPrefix(id) {
		if endsAtBoundary(name[len(id):]) {
			names = append(names, name)
		}
	}
	if first, _, _ := strings.Cut(id, "."); names != nil || first == strings.ToLower(first) {
		return names
	}
	// Maven's -Dtest also takes a class without its package.
	for _, name := range x.names {
		if _, rest, ok := strings.Cut(name, "."+id); ok && endsAtBoundary(rest) {
			names = append(names, name)
		}
	}
	return names
}
