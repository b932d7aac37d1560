package report

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agenteval/agenteval/internal/bounded"
)

const jsonFile = "report.json"

// Write saves report.json, report.md and report.html in dir, which it creates
// if need be. Each file is written whole or not at all.
func (r *Report) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	if err := writeFile(filepath.Join(dir, jsonFile), r.writeJSON); err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, "report.md"), r.writeMarkdown); err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, "report.html"), r.writeHTML)
}

// writeFile renames a finished file into place. A bufio.Writer keeps its first
// error for Flush, so write need not check each call.
func writeFile(path string, write func(*bufio.Writer) error) error {
	f, err := os.OpenFile(path+"."+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	w := bufio.NewWriterSize(f, 64<<10)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		os.Remove(f.Name())
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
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
	var row []byte
	separator := "\n    "
	for i := range r.Cases {
		if row, err = r.Cases[i].AppendJSON(append(row[:0], separator...)); err != nil {
			return err
		}
		if _, err := w.Write(row); err != nil {
			return err
		}
		separator = ",\n    "
	}
	fmt.Fprint(w, "\n  ]\n}\n")
	return nil
}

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
