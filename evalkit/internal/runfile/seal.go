// Package runfile writes the files of a run's folder, and seals them.
package runfile

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/cache"
)

const sumsFile = "SHA256SUMS"

// sha256sum escapes these in a name, and then starts the line with a backslash.
var (
	escapeName   = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	unescapeName = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
)

// Write renames a finished file into place. A bufio.Writer keeps its first
// error for Flush, so write need not check each call.
func Write(path string, write func(*bufio.Writer) error) error {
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

// Seal writes SHA256SUMS in a run's folder, over every file below it, in the
// format that `sha256sum -c` checks.
func Seal(runDir string) error {
	sums, err := hashFiles(runDir)
	if err != nil {
		return fmt.Errorf("cannot seal %s: %w", runDir, err)
	}
	return Write(filepath.Join(runDir, sumsFile), func(w *bufio.Writer) error {
		for _, name := range slices.Sorted(maps.Keys(sums)) {
			escaped := escapeName.Replace(name)
			if escaped != name {
				fmt.Fprint(w, `\`)
			}
			fmt.Fprintf(w, "%s  %s\n", sums[name], escaped)
		}
		return nil
	})
}

// Verify checks a run's folder against its SHA256SUMS.
func Verify(runDir string) error {
	data, err := bounded.Stored.ReadFile(filepath.Join(runDir, sumsFile))
	if err != nil {
		return fmt.Errorf("%s is not the folder of a finished run: %w", runDir, err)
	}
	sums, err := hashFiles(runDir)
	if err != nil {
		return fmt.Errorf("cannot verify %s: %w", runDir, err)
	}
	var problems bounded.Errors
	n := 0
	for line := range strings.Lines(string(data)) {
		n++
		line, escaped := strings.CutPrefix(strings.TrimSuffix(line, "\n"), `\`)
		want, name, ok := strings.Cut(line, "  ")
		if escaped {
			name = unescapeName.Replace(name)
		}
		switch got, found := sums[name]; {
		case !ok || len(want) != 2*sha256.Size:
			problems.Add(fmt.Errorf("line %d of %s is damaged", n, sumsFile))
		case !found:
			problems.Add(fmt.Errorf("%q is missing", name))
		case got != want:
			problems.Add(fmt.Errorf("%q has changed", name))
		}
		delete(sums, name)
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		problems.Add(fmt.Errorf("%q is not listed", name))
	}
	if problems.Len() > 0 {
		return fmt.Errorf("%s does not match its %s:\n%w", runDir, sumsFile, problems.Err())
	}
	return nil
}

// hashFiles returns the sums of the files below dir, by slash-separated name.
func hashFiles(dir string) (map[string]string, error) {
	dir, err := filepath.EvalSymlinks(dir) // the walk would not enter "latest"
	if err != nil {
		return nil, err
	}
	sums := map[string]string{}
	return sums, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !d.Type().IsRegular() {
			// As for sha256sum, a link stands for the file that it leads to.
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
				return nil
			}
		}
		name, err := filepath.Rel(dir, path)
		if err != nil || name == sumsFile {
			return err
		}
		sums[filepath.ToSlash(name)], err = cache.HashFile(path)
		return err
	})
}
