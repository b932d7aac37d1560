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
	type testCase struct {
		Class   string    `xml:"classname,attr"`
		Name    string    `xml:"name,attr"`
		Failure *struct{} `xml:"failure"`
		Error   *struct{} `xml:"error"`
		Skipped *struct{} `xml:"skipped"`
	}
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
	dec = xml.NewTokenDecoder(&shallow{dec: dec})
	var cases []testCase
	for {
		token, err := dec.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "testcase" {
			cases = append(cases, testCase{})
			err = dec.DecodeElement(&cases[len(cases)-1], &start)
		}
		if err != nil {
			return bounded.Clip(fmt.Errorf("not a JUnit XML report: %w", err))
		}
	}
	for _, c := range cases {
		status := Passed
		switch {
		case c.Failure != nil:
			status = Failed
		case c.Error != nil:
			status = Errored
		case c.Skipped != nil:
			status = Skipped
		}
		r.setWorst(separators.Replace(strings.Trim(c.Class+"."+c.Name, ".")), status)
	}
	return nil
}

// shallow passes tokens on until elements nest too deeply.
type shallow struct {
	dec   *xml.Decoder
	depth int
}

func (s *shallow) Token() (xml.Token, error) {
	token, err := s.dec.Token()
	switch token.(type) {
	case xml.StartElement:
		if s.depth++; s.depth > bounded.Depth {
			return nil, bounded.ErrDepth
		}
	case xml.EndElement:
		s.depth--
	}
	return token, err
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
