// Package cargo finds this machine's Rust toolchains and its registry of crates.
package cargo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/BurntSushi/toml"

	"github.com/agenteval/agenteval/arena/internal/registry"
)

// These are below a sandbox's home.
const (
	ConfigFile = ".cargo/config.toml"
	Crates     = ".cargo/vendor"
)

// build keeps the output beside the dependencies that set-up compiled, and out of the checkout.
const build = `[build]
target-dir = ".cargo/target"
incremental = false
[profile.dev.package."*"]
debug = false
`

// RelayConfig returns a ConfigFile that leads to the relay at url.
func RelayConfig(url string) string {
	return build + fmt.Sprintf("[source.crates-io]\nreplace-with = 'relay'\n[source.relay]\nregistry = 'sparse+%s/index/'\n", strings.TrimSuffix(url, "/"))
}

// Config returns the ConfigFile of a trial, which has only the Crates if it is offline.
func Config(offline bool) string {
	if !offline {
		return build
	}
	return build + "[net]\noffline = true\n[source.crates-io]\nreplace-with = 'kept'\n[source.kept]\ndirectory = '" + Crates + "'\n"
}

// settings is what is read of the user's own config.toml.
type settings struct {
	Source map[string]struct {
		Registry    string
		ReplaceWith string `toml:"replace-with"`
	}
	Registries map[string]struct{ Index string }
	HTTP       struct{ Proxy, CAInfo string }
}

// index returns the sparse index that stands for crates.io.
func (s settings) index() registry.Source {
	name := "crates-io"
	for range len(s.Source) {
		name = cmp.Or(s.Source[name].ReplaceWith, name)
	}
	if name == "crates-io" {
		return registry.NewSource("https://index.crates.io")
	}
	address, sparse := strings.CutPrefix(cmp.Or(s.Source[name].Registry, s.Registries[name].Index), "sparse+")
	if !sparse {
		return registry.Source{URL: "the source " + name, Refusal: "your Cargo settings put it in place of crates.io, and it is no sparse registry"}
	}
	return registry.NewSource(address)
}

var crateFile = regexp.MustCompile(`^crates/([\w-]+)/([\w.+-]+)/download$`)

// NewRelay returns a relay for crates.io, or for the mirror that the user's settings name.
func NewRelay() (*registry.Relay, error) {
	var s settings
	name := filepath.Join(home("CARGO_HOME", ".cargo"), "config.toml")
	if _, err := toml.DecodeFile(name, &s); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	index := s.index()
	var downloads atomic.Value // the index's own template, which Cargo asks for first
	downloads.Store("")
	redirect := func(config []byte, url string) []byte {
		var c struct{ DL string }
		_ = json.Unmarshal(config, &c) // with none, no crate has a source
		downloads.Store(c.DL)
		return fmt.Appendf(nil, `{"dl":%q}`, url+"/crates")
	}
	return &registry.Relay{
		Client: registry.NewClient(func() (*http.Transport, error) {
			return registry.Transport(cmp.Or(os.Getenv("CARGO_HTTP_PROXY"), s.HTTP.Proxy), cmp.Or(os.Getenv("CARGO_HTTP_CAINFO"), s.HTTP.CAInfo))
		}),
		Locate: func(path string) registry.File {
			if m := crateFile.FindStringSubmatch(path); m != nil {
				return locateCrate(downloads.Load().(string), m[1], m[2])
			}
			entry, ok := strings.CutPrefix(path, "index/")
			f := registry.File{Path: entry, Mutable: true}
			if ok {
				f.Sources = []registry.Source{index}
			}
			if entry == "config.json" {
				f.Rewrite = redirect
			}
			return f
		},
	}, nil
}

// locateCrate fills in an index's template for downloads.
func locateCrate(template, crate, version string) registry.File {
	if !strings.Contains(template, "{") {
		template = strings.TrimSuffix(template, "/") + "/{crate}/{version}/download"
	}
	prefix := fmt.Sprint(len(crate))
	if len(crate) == 3 {
		prefix += "/" + crate[:1]
	} else if len(crate) > 3 {
		prefix = crate[:2] + "/" + crate[2:4]
	}
	root := template[:max(strings.LastIndex(template[:strings.Index(template, "{")], "/"), 0)]
	fill := strings.NewReplacer("{crate}", crate, "{version}", version, "{prefix}", prefix, "{lowerprefix}", strings.ToLower(prefix))
	return registry.File{Path: fill.Replace(strings.TrimPrefix(template[len(root):], "/")), Sources: []registry.Source{registry.NewSource(root)}}
}

func home(variable, usual string) string {
	dir, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv(variable), filepath.Join(dir, usual))
}
