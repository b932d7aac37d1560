//go:build conformance

package trace_test

import (
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/testenv"
)

func TestReferenceDocuments(t *testing.T) {
	for _, folder := range []string{"valid", "invalid"} {
		paths, err := filepath.Glob(filepath.Join(testenv.Shared(t), "reference", "atif", folder, "*.json"))
		assert.Assert(t, err == nil && len(paths) > 0)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			assert.NilError(t, err)
			_, err = loadATIF(data)
			assert.Check(t, (err == nil) == (folder == "valid"), "%s: %v", path, err)
		}
	}
}
