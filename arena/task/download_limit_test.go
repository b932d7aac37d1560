package task

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/bounded"
)

func TestHugeDownloadIsRefusedAtItsStart(t *testing.T) {
	t.Setenv("EVALKIT_CACHE", t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(int64(bounded.Dataset)+1))
	}))
	defer server.Close()
	_, err := Load(server.URL + "/d.jsonl")
	assert.ErrorContains(t, err, "too large: the limit is 8 GiB")
}
