//go:build kubernetes

package pods

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
	"gotest.tools/v3/poll"
	"k8s.io/client-go/tools/metrics"

	"github.com/agenteval/agenteval/arena"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

// requests counts what client-go asks of the cluster, but for its streams.
type requests struct {
	sync.Mutex
	byMethod map[string]int
}

func (r *requests) Increment(_ context.Context, _, method, _ string) {
	r.Lock()
	defer r.Unlock()
	r.byMethod[method]++
}

func (r *requests) take() (counts map[string]int) {
	r.Lock()
	defer r.Unlock()
	counts, r.byMethod = r.byMethod, map[string]int{}
	return counts
}

// A use is what the test process holds.
type use struct{ LiveKB, ResidentKB, Goroutines, Files int }

func measure() use {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	files, _ := os.ReadDir("/proc/self/fd")
	status, _ := os.ReadFile("/proc/self/status")
	resident, _ := strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]))
	return use{int(m.HeapAlloc+m.StackInuse) >> 10, resident, runtime.NumGoroutine(), len(files)}
}

// EVALKIT_TEST_TRIALS=200/30 runs this at full size.
func TestManyTrialsLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	if !testenv.InChild() {
		_, context := namespace(t)
		temp := t.TempDir()
		child := testenv.Child(t, context, "TMPDIR="+temp, "-test.timeout=1h")
		assert.Equal(t, child.Code, 0, child.Output)
		t.Log(strings.Join(regexp.MustCompile(`measured: .*`).FindAllString(child.Output, -1), "\n"))
		left, err := os.ReadDir(temp)
		assert.NilError(t, err)
		assert.Check(t, is.Len(left, 0))
		return
	}
	var trials, parallel int
	_, err := fmt.Sscanf(cmp.Or(os.Getenv("EVALKIT_TEST_TRIALS"), "6/3"), "%d/%d", &trials, &parallel)
	assert.NilError(t, err)
	counted := &requests{byMethod: map[string]int{}}
	metrics.Register(metrics.RegisterOpts{RequestResult: counted})
	run := func(id string, trials, parallel int) (busy use) {
		// The first agents wait for each other, which shows that they all run at once.
		var mu sync.Mutex
		arrived, all := 0, make(chan struct{})
		e := asking(func() {
			mu.Lock()
			if arrived++; arrived == parallel {
				busy = measure()
				close(all)
			}
			mu.Unlock()
			<-all
		})
		e.ID, e.Repeat, e.Parallel = id, trials, parallel
		assert.Equal(t, arena.Run(t, e).Counts, report.Counts{Pass: trials})
		return busy
	}
	run("warm-up", 1, 1)
	before, began := measure(), time.Now()
	counted.take()
	busy := run("many", trials, parallel)
	t.Logf("measured: %d trials in %v; idle %+v; with %d at once %+v", trials, time.Since(began), before, parallel, busy)
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if now := measure(); now.Goroutines > before.Goroutines+2 || now.Files > before.Files+1 {
			return poll.Continue("it holds %+v, and before %+v", now, before)
		}
		return poll.Success()
	}, poll.WithTimeout(time.Minute), poll.WithDelay(time.Second))
	t.Logf("measured: the requests %v; afterwards %+v", counted.take(), measure())
}
