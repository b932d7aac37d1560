package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agenteval/agenteval/evalkit/internal/runfile"
	"github.com/agenteval/agenteval/internal/bounded"
)

const jsonFile = "report.json"

// Write saves report.json, report.md, report.csv and report.html in dir, which
// it creates if need be. Each file is written whole or not at all.
func (r *Report) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	if err := runfile.Write(filepath.Join(dir, jsonFile), r.writeJSON); err != nil {
		return err
	}
	causes := r.causes()
	return errors.Join(
		runfile.Write(filepath.Join(dir, "report.md"), func(w *bufio.Writer) error { r.writeMarkdown(w, causes); return nil }),
		runfile.Write(filepath.Join(dir, "report.csv"), func(w *bufio.Writer) error { return r.writeCSV(w, causes) }),
		runfile.Write(filepath.Join(dir, "report.html"), func(w *bufio.Writer) error { return r.writeHTML(w, dir, causes) }),
	)
}

// writeJSON indents the header and puts each trial on a line of its own.
func (r *Report) writeJSON(w *bufio.Writer) error {
	head := *r
	head.Cases = []Trial{}
	if head.SchemaVersion == 0 {
		head.SchemaVersion = SchemaVersion
	}
	if head.MockedBoundaries == nil {
		head.MockedBoundaries = []string{}
	}
	if head.ExecutedCodeSHA256 == nil {
		head.ExecutedCodeSHA256 = map[string]string{}
	}
	data, err := json.MarshalIndent(&head, "", "  ")
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%s", bytes.TrimSuffix(data, []byte("]\n}"))) // Cases is the last field
	var line []byte
	for i := range r.Cases {
		if line = line[:0]; i > 0 {
			line = append(line, ',')
		}
		if line, err = r.Cases[i].appendJSON(append(line, "\n    "...)); err != nil {
			return fmt.Errorf("case %q: %w", r.Cases[i].ID, err)
		}
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	fmt.Fprint(w, "\n  ]\n}\n")
	return nil
}

// Verify checks a run's folder against its SHA256SUMS. The error names the first
// hundred files that have changed, are missing or are not listed. The sums are not
// signed: whoever can write to the folder can also seal it again.
func Verify(runDir string) error { return runfile.Verify(runDir) }

// Load reads a report from its report.json, from its suite's folder, or from
// the folder of a run that has one suite. It checks no hashes; [Verify] does.
func Load(path string) (*Report, error) {
	path, err := locate(path)
	if err != nil {
		return nil, fmt.Errorf("cannot load a report: %w", err)
	}
	data, err := bounded.Stored.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot load a report: %w", err)
	}
	r, err := decode(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil, bounded.Clip(fmt.Errorf("%s: %w", path, err))
	}
	return r, nil
}

func locate(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return path, err
	}
	if file := filepath.Join(path, jsonFile); exists(file) {
		return file, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return "", err
	}
	var found []string
	for _, e := range entries {
		if file := filepath.Join(path, e.Name(), jsonFile); exists(file) {
			found = append(found, file)
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%s holds no %s: %w", path, jsonFile, os.ErrNotExist)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("%s holds several suites; name one of %s", path, strings.Join(found, ", "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func decode(data []byte) (*Report, error) {
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return nil, errors.New("the file is UTF-16; save it as UTF-8")
	}
	var r Report
	err := json.Unmarshal(data, &r)
	if err != nil {
		// A newer format may well not fit these types: that is then the cause.
		var head struct{ SchemaVersion int }
		if json.Unmarshal(data, &head) == nil {
			r.SchemaVersion = head.SchemaVersion
		}
	}
	switch {
	case r.SchemaVersion > SchemaVersion:
		return nil, fmt.Errorf("schemaVersion is %d, but this version of agenteval reads up to %d: upgrade it", r.SchemaVersion, SchemaVersion)
	case err != nil:
		return nil, fmt.Errorf("not a valid %s: %w", jsonFile, err)
	case r.SchemaVersion < 1 || r.Cases == nil:
		return nil, fmt.Errorf("not a %s: it needs schemaVersion and cases", jsonFile)
	}
	for i := range r.Cases {
		if t := &r.Cases[i]; !t.valid() && t.Outcome != Invalid && t.Outcome != Error {
			return nil, fmt.Errorf("case %q has outcome %q; want pass, fail, invalid or error", t.ID, t.Outcome)
		}
	}
	return &r, nil
}
