package registry

import (
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
)

// A Relay is a read-only registry for a package manager in a sandbox. It notes
// what was asked of it. Nothing of a request but its path is passed on, and
// nothing of an answer but its body.
type Relay struct {
	Client *Client
	// Locate says where to look for a path. It gives no sources for one that
	// cannot be a package's.
	Locate func(path string) File

	mu       sync.Mutex
	served   map[string]string
	failures []*FetchError
}

func (r *Relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		http.Error(w, "this registry is read-only", http.StatusMethodNotAllowed)
		return
	}
	path := strings.TrimPrefix(request.URL.Path, "/")
	local, err := r.Client.Fetch(request.Context(), r.Locate(path))
	var file *os.File
	if err == nil {
		file, err = os.Open(local)
	}
	if err != nil {
		failure := &FetchError{Path: path, Faults: []string{err.Error()}}
		errors.As(err, &failure)
		r.mu.Lock()
		r.failures = append(r.failures, failure)
		r.mu.Unlock()
		if len(failure.Faults) > 0 {
			w.WriteHeader(http.StatusFailedDependency) // not a 5xx, which would be tried again
		} else {
			w.WriteHeader(http.StatusNotFound)
		}
		return
	}
	defer file.Close()
	r.mu.Lock()
	if r.served == nil {
		r.served = map[string]string{}
	}
	r.served[path] = local
	r.mu.Unlock()
	if info, err := file.Stat(); err == nil {
		http.ServeContent(w, request, path, info.ModTime(), file)
	}
}

// Served maps the paths that were served to the files on this machine.
func (r *Relay) Served() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.served)
}

// TakeFailures returns, in order, the requests that failed since the last call.
func (r *Relay) TakeFailures() []*FetchError {
	r.mu.Lock()
	defer r.mu.Unlock()
	failures := slices.Clip(r.failures)
	r.failures = nil
	return failures
}
