package fieldcheck_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/replay/artifact/filestore"
	"github.com/agenteval/agenteval/replay/jsoncheck/fieldcheck"
)

const (
	private = "private-value"
	records = "/api/v1/execution-evidence/"
	markup  = `<img src=x onerror="document.title='ran'">`
)

// serve has evidence for each status. Its callers name themselves in a cookie.
func serve(t *testing.T) *httptest.Server {
	dir := t.TempDir()
	store := filestore.Open(dir)
	evidence := map[string]filestore.Version{
		"match":   put(store, `{"a":"`+private+`"}`),
		"missing": put(store, `{"`+private+`":"`+private+`"}`),
		"invalid": put(store, `{"a":`+private+`}`),
		"large":   put(store, `{"a":"`+strings.Repeat(private, 10)+`"}`),
		"stale":   put(store, `{}`),
		"gone":    put(store, `{}`),
		markup:    {ID: markup, SHA256: markup, Owner: owner},
	}
	assert.NilError(t, os.WriteFile(filepath.Join(dir, evidence["stale"].ID), []byte(private), 0o600))
	assert.NilError(t, os.Remove(filepath.Join(dir, evidence["gone"].ID)))
	callers := map[string]filestore.Owner{
		"owner":              {Workspace: "w", User: "u1"},
		"colleague":          {Workspace: "w", User: "u2"},
		"other-workspace":    {Workspace: "x", User: "u1"},
		"other-conversation": {Workspace: "w", User: "u1", Conversation: "d"},
		"nameless":           {},
	}
	handler, err := fieldcheck.NewHandler(fieldcheck.HandlerConfig{
		Files:          store,
		Budget:         100,
		TrustedOrigins: []string{"https://app.example"},
		Identify: func(r *http.Request) (filestore.Owner, bool) {
			caller, ok := callers[strings.TrimPrefix(r.Header.Get("Cookie"), "caller=")]
			return caller, ok
		},
		Evidence: func(_ context.Context, id string) (filestore.Version, error) {
			if id == "broken" {
				return filestore.Version{}, errors.New(private)
			}
			if v, ok := evidence[id]; ok {
				return v, nil
			}
			return filestore.Version{}, fs.ErrNotExist
		},
	})
	assert.NilError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func ask(t *testing.T, server *httptest.Server, method, path, body string, header http.Header) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, server.URL+records+path, strings.NewReader(body))
	assert.NilError(t, err)
	req.Header = header
	resp, err := server.Client().Do(req)
	assert.NilError(t, err)
	reply, err := io.ReadAll(resp.Body)
	assert.NilError(t, errors.Join(err, resp.Body.Close()))
	assert.Assert(t, !strings.Contains(string(reply), private), "%s", reply)
	return resp.StatusCode, string(reply)
}

func TestHandler(t *testing.T) {
	server := serve(t)
	const fields, absent = `{"requiredFields":["a"]}`, `{"error":"there is no such evidence"}`
	for _, c := range []struct {
		method, caller, id, body string
		status                   int
		reply                    string
	}{
		{"POST", "owner", "match", fields, 200, `"status":"MATCH","missingFields":[],"readStatus":"READ"`},
		{"POST", "owner", "missing", fields, 200, `"status":"MISSING_FIELDS","missingFields":["a"]`},
		{"POST", "owner", "invalid", fields, 200, `"status":"INVALID_JSON"`},
		{"POST", "owner", "large", fields, 200, `"status":"UNKNOWN"`},
		{"POST", "owner", "stale", fields, 200, `"status":"STALE"`},
		{"POST", "owner", "gone", fields, 200, `"status":"UNAVAILABLE"`},
		{"POST", "", "match", fields, 401, "no identity"},
		{"POST", "nameless", "match", fields, 401, "no identity"},
		{"POST", "colleague", "match", fields, 404, absent},
		{"POST", "other-workspace", "match", fields, 404, absent},
		{"POST", "other-conversation", "match", fields, 404, absent},
		{"POST", "owner", "never-made", fields, 404, absent},
		{"POST", "owner", "broken", fields, 500, "could not be checked"},
		{"POST", "owner", "match", fields + strings.Repeat(" ", 16<<10), 413, "larger than 16384 bytes"},
		{"POST", "owner", "match", `{"requiredFields":[]}`, 400, "want 1 to 16"},
		{"POST", "owner", "match", `{"requiredFields":[1]}`, 400, "must be exactly"},
		{"POST", "owner", "match", `{"requiredFields":["a"],"path":"x"}`, 400, "must be exactly"},
		{"POST", "owner", "match", `{"RequiredFields":["a"]}`, 400, "must be exactly"},
		{"POST", "owner", "match", ``, 400, "must be exactly"},
		{"GET", "owner", "match", ``, 405, "Method Not Allowed"},
	} {
		as := http.Header{"Cookie": {"caller=" + c.caller}}
		status, body := ask(t, server, c.method, c.id+"/json-check", c.body, as)
		assert.Equal(t, status, c.status, "%s asks for %s: %s", c.caller, c.id, body)
		assert.Assert(t, strings.Contains(body, c.reply), body)
		if c.body == fields {
			status, page := ask(t, server, "GET", c.id+"/panel", "", as)
			assert.Equal(t, status, c.status, "%s opens %s", c.caller, c.id)
			assert.Equal(t, strings.Contains(page, "SHA-256"), status == http.StatusOK, page)
		}
	}

	_, err := fieldcheck.NewHandler(fieldcheck.HandlerConfig{Files: filestore.Open(t.TempDir())})
	assert.ErrorContains(t, err, "set Files, Identify and Evidence")
}

func TestAnotherSiteIsRefused(t *testing.T) {
	server := serve(t)
	for _, c := range []struct {
		site, origin string
		status       int
	}{
		{"cross-site", "", 403},
		{"same-site", "https://neighbour.example", 403},
		{"", "https://other.example", 403}, // an older browser
		{"", "null", 403},
		{"", server.URL, 200},
		{"same-origin", server.URL, 200},
		{"none", "", 200},
		{"cross-site", "https://app.example", 200},
	} {
		header := http.Header{"Cookie": {"caller=owner"}, "Sec-Fetch-Site": {c.site}, "Origin": {c.origin}}
		check, _ := ask(t, server, "POST", "match/json-check", `{"requiredFields":["a"]}`, header)
		page, _ := ask(t, server, "GET", "match/panel", "", header)
		assert.Check(t, check == c.status && page == c.status, "%+v: got %d and %d", c, check, page)
	}
}
