package registry

import (
	"bytes"
	"errors"
	"net/http"
	"os"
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

	served   sync.Map
	mu       sync.Mutex
	failures []*FetchError
}

func (r *Relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		http.Error(w, "this registry is read-only", http.StatusMethodNotAllowed)
		return
	}
	path := strings.TrimPrefix(request.URL.Path, "/")
	f := r.Locate(path)
	local, err := r.Client.Fetch(request.Context(), f)
	if err == nil && f.Rewrite != nil {
		var index []byte
		if index, err = os.ReadFile(local); err == nil {
			index = f.Rewrite(index, "http://"+request.Host)
			if w.Header().Set("Content-Type", "text/html"); bytes.HasPrefix(index, []byte("{")) {
				w.Header().Set("Content-Type", "application/json")
			}
			_, _ = w.Write(index)
			return
		}
	}
	if err != nil {
		w.WriteHeader(r.noteFailure(path, err))
		return
	}
	r.served.Store(path, local)
	http.ServeFile(w, request, local)
}

// noteFailure returns the status to answer with.
func (r *Relay) noteFailure(path string, err error) int {
	failure := &FetchError{Path: path, Faults: []string{err.Error()}}
	errors.As(err, &failure)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failures = append(r.failures, failure); len(failure.Faults) > 0 {
		return http.StatusFailedDependency // not a 5xx, which would be tried again
	}
	return http.StatusNotFound
}

// Served maps the paths that were served to the files on this machine.
func (r *Relay) Served() map[string]string {
	served := map[string]string{}
	for path, local := range r.served.Range {
		served[path.(string)] = local.(string)
	}
	return served
}

// TakeFailures returns, in order, the requests that failed since the last call.
func (r *Relay) TakeFailures() []*FetchError {
	r.mu.Lock()
	defer r.mu.Unlock()
	failures := r.failures
	r.failures = nil
	return failures
}
