//go:build experiments

package arena_test

import (
	"flag"
	"sync"
	"testing"
)

// A machine runs one IDE at a time, which leaves a core idle. So the
// experiments take turns in two lanes, which run side by side.
var withIDE, withoutIDE lane

type lane struct{ sync.Mutex }

func (l *lane) enter(t *testing.T) {
	t.Parallel()
	l.Lock()
	t.Cleanup(l.Unlock)
}

// A test that waits for its lane counts against -parallel, so that needs room for all.
func init() {
	testing.Init()
	_ = flag.Set("test.parallel", "16")
}
