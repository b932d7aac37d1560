package registry

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agenteval/agenteval/internal/cache"
)

var (
	pypiIndex = regexp.MustCompile(`^simple/(\d+)/([\w.-]+)/?$`)
	pypiLink  = regexp.MustCompile(`(?i)\bhref\s*=\s*("[^"]*"|'[^']*')`)
	// Without this mark pip takes the metadata from the wheel, which it needs anyway.
	pypiMetadata = regexp.MustCompile(`\sdata-(core|dist-info)-metadata="[^"]*"`)
)

// PyPI returns a relay to the indexes that the user's pip or uv would ask, and
// their number. Each is at simple/N/. Only files that an index links to are fetched.
func PyPI() (*Relay, int) {
	settings := pipSettings()
	main := cmp.Or(settings["index-url"], os.Getenv("UV_DEFAULT_INDEX"), os.Getenv("UV_INDEX_URL"), "https://pypi.org/simple")
	indexes := strings.Fields(main + " " + cmp.Or(settings["extra-index-url"], os.Getenv("UV_EXTRA_INDEX_URL")))
	var linked sync.Map
	return &Relay{
		Client: NewClient(func() (*http.Transport, error) {
			return Transport(settings["proxy"], cmp.Or(settings["cert"], os.Getenv("REQUESTS_CA_BUNDLE")))
		}),
		Locate: func(name string) File {
			if f, ok := linked.Load(name); ok {
				return f.(File)
			}
			m := pypiIndex.FindStringSubmatch(name)
			if m == nil {
				return File{Path: name}
			}
			n, _ := strconv.Atoi(m[1])
			index := NewSource(indexes[min(n, len(indexes)-1)])
			index.Header.Set("Accept", "text/html")
			return File{Path: m[2], Ref: m[2] + "/", Sources: []Source{index}, Mutable: true, Rewrite: func(page []byte, relay string) []byte {
				return relayLinks(page, index, m[2], relay, &linked)
			}}
		},
	}, len(indexes)
}

// relayLinks points a project's page at the relay, and enters its files in linked.
func relayLinks(page []byte, index Source, project, relay string, linked *sync.Map) []byte {
	base, _ := url.Parse(index.URL + "/" + project + "/")
	return pypiLink.ReplaceAllFunc(pypiMetadata.ReplaceAll(page, nil), func(attribute []byte) []byte {
		quoted := pypiLink.FindSubmatch(attribute)[1]
		link, err := base.Parse(html.UnescapeString(string(quoted[1 : len(quoted)-1])))
		if err != nil || link.Scheme != "https" && link.Scheme != "http" {
			return nil
		}
		source := Source{URL: link.Scheme + "://" + link.Host}
		if link.Scheme == base.Scheme && link.Host == base.Host {
			source.Header = http.Header{"Authorization": index.Header["Authorization"]}
		}
		name := "files/" + cache.Key(source.URL, link.Path) + "/" + path.Base(link.Path)
		linked.Store(name, File{Path: strings.TrimPrefix(link.Path, "/"), Ref: link.RequestURI()[1:], Sources: []Source{source}})
		return fmt.Appendf(nil, `href="%s/%s"`, relay, html.EscapeString((&url.URL{Path: name, Fragment: link.Fragment}).String()))
	})
}

// pipSettings reads the user's pip.conf files and PIP_ variables.
func pipSettings() map[string]string {
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	files := []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf", filepath.Join(home, ".pip/pip.conf"),
		filepath.Join(home, ".config/pip/pip.conf"), filepath.Join(config, "pip/pip.conf"), os.Getenv("PIP_CONFIG_FILE")}
	if os.Getenv("PIP_CONFIG_FILE") == os.DevNull {
		files = nil
	}
	settings := map[string]string{}
	for _, name := range []string{"index-url", "extra-index-url", "cert", "proxy"} {
		settings[name] = os.Getenv("PIP_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")))
	}
	for _, file := range slices.Backward(files) {
		text, _ := os.ReadFile(file)
		ini := ReadINI(text)
		for name, value := range settings {
			other := strings.ReplaceAll(name, "-", "_")
			settings[name] = strings.TrimSpace(cmp.Or(value, ini["install."+name], ini["install."+other], ini["global."+name], ini["global."+other]))
		}
	}
	return settings
}

// ReadINI returns the values in one of Python's settings files, by "section.name".
func ReadINI(text []byte) map[string]string {
	values := map[string]string{}
	var section, key string
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
		trimmed := strings.TrimSpace(line)
		switch at := strings.IndexAny(trimmed, "=:"); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case key != "" && (line[0] == ' ' || line[0] == '\t'):
			values[key] += "\n" + trimmed
		case trimmed[0] == '[':
			section, key = strings.Trim(trimmed, "[]"), ""
		case at > 0:
			key = section + "." + strings.TrimSpace(trimmed[:at])
			values[key] = strings.TrimSpace(trimmed[at+1:])
		}
	}
	return values
}
