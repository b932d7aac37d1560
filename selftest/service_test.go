//go:build docker

package selftest_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/selftest"
)

func TestACheckReadsWhatTheAgentDidToAService(t *testing.T) {
	var asked sync.Map // the paths, by the address of each start
	e := shell(t, `exec 3<>/dev/tcp/127.0.0.1/28080; printf 'GET /quince HTTP/1.0\r\n\r\n' >&3; cat <&3`, selftest.Scenario{Name: "a"})
	e.Parallel = 1 // a sandbox may share this machine's loopback
	e.Services = []fixtures.Service{{
		Name: "shop", Port: 28080,
		Start: func(context.Context) (string, func(), error) {
			var web *httptest.Server
			web = httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { asked.Store(web.Listener.Addr().String(), r.URL.Path) }))
			web.Start()
			return web.Listener.Addr().String(), web.Close, nil
		},
		State: func(_ context.Context, address string) (string, error) {
			path, _ := asked.LoadAndDelete(address)
			return fmt.Sprint(path), nil
		},
	}}
	e.Scenarios[0].Check = func(did *trace.Trace) error {
		path, err := did.State("shop")
		assert.Check(t, path == "/quince", path)
		return err
	}
	assert.Equal(t, selftest.Run(t, e).Counts, report.Counts{Pass: 2})
}
