package testenv

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// An Edit changes the JSON of a request, or of an answer, whose path ends in Path.
type Edit struct {
	Path            string
	Request, Answer func(string) string
}

// OtherArch is a GOARCH that this machine does not have.
var OtherArch = map[bool]string{true: "amd64", false: "arm64"}[runtime.GOARCH == "arm64"]

// OnOtherArch makes an engine seem to be of OtherArch, and so to emulate its images.
var OnOtherArch = Edit{Path: "/info", Answer: func(info string) string {
	return regexp.MustCompile(`"Architecture":"\w+"`).ReplaceAllString(info, `"Architecture":"`+OtherArch+`"`)
}}

// EditedEngine returns a DOCKER_HOST that leads to the real engine, with the edits.
func EditedEngine(t testing.TB, edits ...Edit) (host string) {
	t.Helper()
	network, address, _ := strings.Cut(cmp.Or(os.Getenv("DOCKER_HOST"), "unix:///var/run/docker.sock"), "://")
	apply := func(edit func(string) string, body *io.ReadCloser, length *int64, header http.Header) {
		if edit == nil {
			return
		}
		data, _ := io.ReadAll(*body)
		_ = (*body).Close()
		data = []byte(edit(string(data)))
		*body, *length = io.NopCloser(bytes.NewReader(data)), int64(len(data))
		header.Del("Content-Length")
	}
	editOf := func(r *http.Request) Edit {
		for _, edit := range edits {
			if strings.HasSuffix(r.URL.Path, edit.Path) {
				return edit
			}
		}
		return Edit{}
	}
	proxy := &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		}},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: "engine"})
			apply(editOf(r.Out).Request, &r.Out.Body, &r.Out.ContentLength, r.Out.Header)
		},
		ModifyResponse: func(r *http.Response) error {
			apply(editOf(r.Request).Answer, &r.Body, &r.ContentLength, r.Header)
			return nil
		},
	}
	dir, err := os.MkdirTemp("", "") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: proxy}} //nolint:gosec // only the test connects
	server.Start()
	t.Cleanup(server.Close)
	return "unix://" + socket
}
