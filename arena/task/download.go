package task

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/cache"
)

const downloadTimeout = 30 * time.Minute

var pinPattern = regexp.MustCompile(`^sha256=([0-9a-f]{64})$`)

// download returns the cached copy of a pinned URL, and the URL as errors show
// it: without a password or a query, which can hold a token.
func download(address string) (file, name string, err error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", "", fmt.Errorf("bad dataset URL: %w", withoutURL(err))
	}
	name = u.Scheme + "://" + u.Host + u.Path
	ctx, cancel := context.WithTimeout(context.Background(), downloadTimeout)
	defer cancel()

	pin := pinPattern.FindStringSubmatch(strings.ToLower(u.Fragment))
	if pin == nil {
		sum, err := fetch(ctx, address, io.Discard)
		if err != nil {
			return "", "", fmt.Errorf("downloading %s: %w", name, err)
		}
		return "", "", fmt.Errorf("%s is not pinned; to accept what it holds now, end the URL with #sha256=%s", name, sum)
	}
	dir, err := cache.Dir(ctx, "datasets", cache.Key(pin[1]), func(tmp string) error {
		out, err := os.Create(filepath.Join(tmp, "dataset"))
		if err != nil {
			return err
		}
		defer out.Close()
		sum, err := fetch(ctx, address, out)
		if err != nil {
			return err
		}
		if sum != pin[1] {
			return fmt.Errorf("its SHA-256 is %s, not the pinned %s; if the dataset was meant to change, update the pin", sum, pin[1])
		}
		return out.Close()
	})
	if err != nil {
		return "", "", fmt.Errorf("downloading %s: %w", name, err)
	}
	return filepath.Join(dir, "dataset"), name, nil
}

// fetch copies what address serves to w, and returns its SHA-256.
func fetch(ctx context.Context, address string, w io.Writer) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", withoutURL(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", withoutURL(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answered %s", resp.Status)
	}
	if err := bounded.Dataset.Check(resp.ContentLength); err != nil {
		return "", err
	}
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), bounded.Dataset.Reader(resp.Body)); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
