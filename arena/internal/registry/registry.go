// Package registry fetches packages on behalf of a set-up step. The requests
// are made by this process, so a sandbox needs neither a route out nor the
// user's credentials. Files are kept in the cache.
package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/agenteval/agenteval/internal/cache"
)

const (
	attempts    = 3
	fileTimeout = 15 * time.Minute
)

// A Source is one registry.
type Source struct {
	URL    string      // with no credentials in it
	Header http.Header // its credentials
	// Refusal, if set, is why it may not be asked.
	Refusal string
}

// A File is what a Client is asked for.
type File struct {
	Path    string   // below a source's URL
	Sources []Source // in the order in which they are asked
	Mutable bool     // so the cached copy does not count
	// Ref, if set, is asked for in place of Path. It is escaped, and may have a query.
	Ref string
	// Rewrite marks an index, which may be a web page. A Relay at url passes it through this func.
	Rewrite func(index []byte, url string) []byte
}

// A FetchError says why no source gave a file.
type FetchError struct {
	Path   string
	Absent []string // the sources that do not have it
	Faults []string // what went wrong with the others
}

func (e *FetchError) Error() string {
	var causes []string
	if len(e.Absent) > 0 {
		causes = append(causes, "it is not in "+strings.Join(e.Absent, " or "))
	}
	if causes = append(causes, e.Faults...); len(causes) == 0 {
		causes = []string{"no repository is set up for it"}
	}
	return fmt.Sprintf("cannot fetch %s: %s", e.Path, strings.Join(causes, "; "))
}

// A Client is safe for concurrent use. It gives up on a source that cannot be
// reached, so make one for each set-up, and Close it.
type Client struct {
	http  func() (*http.Client, error)
	down  sync.Map // why, by a source's URL
	grown sync.Map // the cache entries that were added to
}

// NewClient returns a Client that calls connect once, before its first request.
func NewClient(connect func() (*http.Transport, error)) *Client {
	return &Client{http: sync.OnceValues(func() (*http.Client, error) {
		transport, err := connect()
		if err != nil {
			return nil, fmt.Errorf("was not asked: %w", err)
		}
		transport.ResponseHeaderTimeout, transport.IdleConnTimeout, transport.MaxIdleConnsPerHost = time.Minute, 30*time.Second, 8
		return &http.Client{Transport: transport, Timeout: fileTimeout, CheckRedirect: redirect}, nil
	})}
}

// Close tells the cache how much it now holds.
func (c *Client) Close() {
	for dir := range c.grown.Range {
		cache.Remeasure(dir.(string))
	}
}

// Fetch returns the path of f on this machine. If no source gives it, the error
// is a *FetchError.
func (c *Client) Fetch(ctx context.Context, f File) (string, error) {
	if !fs.ValidPath(f.Path) {
		return "", &FetchError{Path: f.Path}
	}
	dirs := make([]string, len(f.Sources))
	for i, source := range f.Sources {
		var err error
		if dirs[i], err = cache.Dir(ctx, "registry", cache.Key(source.URL), func(string) error { return nil }); err != nil {
			return "", err
		}
		local := filepath.Join(dirs[i], cache.Key(f.Path))
		if _, err := os.Stat(local); err == nil && !f.Mutable {
			return local, nil
		}
	}
	failure := &FetchError{Path: f.Path}
	for i, source := range f.Sources {
		local := filepath.Join(dirs[i], cache.Key(f.Path))
		switch err := c.fetchFrom(ctx, source, f, local); {
		case err == nil:
			return local, nil
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case errors.Is(err, errAbsent):
			failure.Absent = append(failure.Absent, source.URL)
		default:
			failure.Faults = append(failure.Faults, fmt.Sprintf("%s %v", source.URL, err))
		}
	}
	return "", failure
}

var errAbsent = errors.New("does not have it")

// An outage is a fault that may pass, and that the source's other files would meet too.
type outage struct{ error }

func (c *Client) fetchFrom(ctx context.Context, source Source, f File, local string) error {
	if source.Refusal != "" {
		return errors.New("was not asked: " + source.Refusal)
	}
	if err, down := c.down.Load(source.URL); down {
		return err.(error)
	}
	c.grown.Store(filepath.Dir(local), true)
	for attempt := 1; ; attempt++ {
		if err := c.download(ctx, source, f, local); !errors.As(err, new(outage)) || ctx.Err() != nil {
			return err
		} else if attempt == attempts {
			c.down.Store(source.URL, err)
			return err
		}
		select {
		case <-time.After(time.Duration(attempt*attempt) * 500 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

// redirect keeps credentials, whatever their header, from any other server.
func redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		clear(next.Header)
	}
	return nil
}

func (c *Client) download(ctx context.Context, source Source, f File, local string) error {
	body, err := c.open(ctx, source, f)
	if err != nil {
		return err
	}
	defer body.Close()
	part, err := os.CreateTemp(filepath.Dir(local), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	if _, err := io.Copy(part, body); err != nil {
		return errors.Join(outage{fmt.Errorf("did not deliver all of it (%w)", err)}, part.Close())
	}
	if err := part.Close(); err != nil {
		return err
	}
	return os.Rename(part.Name(), local)
}

func (c *Client) open(ctx context.Context, source Source, f File) (io.ReadCloser, error) {
	base, err := url.Parse(source.URL)
	if err != nil {
		return nil, errors.New("is not a URL")
	}
	if base.Scheme == "file" {
		file, err := os.Open(filepath.Join(base.Path, f.Path))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errAbsent
		}
		return file, err
	}
	address := strings.TrimSuffix(source.URL, "/") + "/" + cmp.Or(f.Ref, (&url.URL{Path: f.Path}).EscapedPath())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, source.Header)
	client, err := c.http()
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return nil, fmt.Errorf("has a certificate that this machine does not trust (%w)", errors.Unwrap(err))
	} else if err != nil {
		// Unwrapped, since the address of a redirect can hold a token.
		return nil, outage{fmt.Errorf("cannot be reached (%w)", errors.Unwrap(err))}
	}
	if err := refusal(response, f.Rewrite != nil); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response.Body, nil
}

func refusal(response *http.Response, index bool) error {
	switch code := response.StatusCode; {
	case code == http.StatusOK && !index && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return errors.New("answers with a web page, perhaps a login form")
	case code == http.StatusOK:
		return nil
	case code == http.StatusNotFound, code == http.StatusGone:
		return errAbsent
	case code == http.StatusUnauthorized, code == http.StatusForbidden, code == http.StatusProxyAuthRequired:
		return fmt.Errorf("answers %s, so check its credentials", response.Status)
	case code == http.StatusTooManyRequests, code == http.StatusRequestTimeout, code >= http.StatusInternalServerError:
		return outage{fmt.Errorf("is out of service (%s)", response.Status)}
	}
	return fmt.Errorf("answers %s", response.Status)
}
