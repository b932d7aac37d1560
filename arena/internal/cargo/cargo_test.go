package cargo

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
)

func TestRelayFollowsTheUsersMirror(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mirror/config.json" {
			fmt.Fprintf(w, `{"dl": "http://%s/files/{lowerprefix}/{crate}-{version}.crate"}`, r.Host)
		} else {
			fmt.Fprint(w, r.URL.Path)
		}
	}))
	defer mirror.Close()
	dir := t.TempDir()
	t.Setenv("CARGO_HOME", dir)
	t.Setenv("EVALKIT_CACHE", t.TempDir())
	config := "[source.crates-io]\nreplace-with = 'house'\n[registries.house]\nindex = 'sparse+" + mirror.URL + "/mirror/'\n"
	assert.NilError(t, os.WriteFile(filepath.Join(dir, "config.toml"), []byte(config), 0o644))
	relay, err := NewRelay()
	assert.NilError(t, err)
	defer relay.Client.Close()
	for _, c := range [][2]string{
		{"index/config.json", `{"dl":"http://relay.test/crates"}`},
		{"index/it/oa/itoa", "/mirror/it/oa/itoa"},
		{"crates/Itoa/1.0.0/download", "/files/it/oa/Itoa-1.0.0.crate"},
		{"elsewhere", ""},
	} {
		answer := httptest.NewRecorder()
		relay.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://relay.test/"+c[0], nil))
		assert.Equal(t, answer.Body.String(), c[1])
	}
}

func TestWanted(t *testing.T) {
	for want, files := range map[Want]map[string]string{
		{}:                   {"Cargo.toml": "[package]\n"},
		{"1.80.1", "1.80.1"}: {"rust-toolchain": "1.80.1\n"},
		{"nightly", "1.70"}:  {"rust-toolchain.toml": "[toolchain]\nchannel = 'nightly'\n", "Cargo.toml": "[package]\nrust-version = '1.70'\n"},
		{Least: "1.85"}:      {"Cargo.toml": "[package]\nrust-version.workspace = true\n[workspace.package]\nrust-version = '1.85'\n"},
	} {
		assert.Equal(t, Wanted(func(name string) []byte { return []byte(files[name]) }), want)
	}
	_, err := Find(t.Context(), Want{Least: "9.0"})
	assert.ErrorContains(t, err, "needs Rust 9.0 or later")
}
