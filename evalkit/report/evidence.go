package report

import (
	"os"
	"path"
	"path/filepath"
)

// ReadEvidence returns the trial's evidence file of that name, as it was saved,
// given the suite's folder. It reports whether there is one.
func (t Trial) ReadEvidence(dir, name string) (string, bool) {
	for _, file := range t.Evidence {
		if path.Base(file) == name && filepath.IsLocal(file) {
			content, err := os.ReadFile(filepath.Join(dir, file))
			return string(content), err == nil
		}
	}
	return "", false
}
