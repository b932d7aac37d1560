package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

func TestThePrintedAddressWorks(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	go func() { out.CloseWithError(serve(ctx, nil, out)) }()
	var address string
	_, err := fmt.Fscanln(printed, &address)
	assert.NilError(t, err)
	assert.Assert(t, strings.HasPrefix(address, "http://127.0.0.1:"), address)

	body := func(resp *http.Response, err error) string {
		assert.NilError(t, err)
		defer resp.Body.Close()
		text, err := io.ReadAll(resp.Body)
		assert.NilError(t, err)
		return string(text)
	}
	assert.Check(t, is.Contains(body(http.Get(address)), "Run the check"))
	names := strings.NewReader(`{"requiredFields": ["total", "approver"]}`)
	assert.Check(t, is.Contains(body(http.Post(strings.TrimSuffix(address, "panel")+"json-check", "application/json", names)), `"missingFields":["approver"]`))

	stop()
	_, err = io.ReadAll(printed)
	assert.NilError(t, err)
}
