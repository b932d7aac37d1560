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
	"strings"
	"time"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/cache"
)

const downloadTimeout = 30 * time.Minute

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

	pin, _ := strings.CutPrefix(strings.ToLower(u.Fragment), "sha256=")
	dir, err := cache.Dir(ctx, "datasets", cache.Key(pin), func(tmp string) error {
		sum, err := fetch(ctx, address, filepath.Join(tmp, "dataset"))
		switch {
		case err != nil || sum == pin:
			return withoutURL(err)
		case len(pin) != len(sum):
			return fmt.Errorf("it is not pinned; to accept what it holds now, end the URL with #sha256=%s", sum)
		}
		return fmt.Errorf("its SHA-256 is %s, not the pinned %s; if the dataset was meant to change, update the pin", sum, pin)
	})
	if err != nil {
		return "", "", fmt.Errorf("downloading %s: %w", name, err)
	}
	return filepath.Join(dir, "dataset"), name, nil
}

// fetch copies what address serves to a new file, and returns its SHA-256.
func fetch(ctx context.Context, address, path string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answered %s", resp.Status)
	}
	if err := bounded.Dataset.Check(resp.ContentLength); err != nil {
		return "", err
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), bounded.Dataset.Reader(resp.Body))
	return fmt.Sprintf("%x", hash.Sum(nil)), errors.Join(err, file.Close())
}

func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
