package trace_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit/trace"
)

// repeated returns a reader of block, over and over, up to at least size bytes.
func repeated(block string, size int) (io.Reader, int) {
	readers := make([]io.Reader, (size+len(block)-1)/len(block))
	for i := range readers {
		readers[i] = strings.NewReader(block)
	}
	return io.MultiReader(readers...), len(readers) * len(block)
}

func listing(lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "internal/store/store.go:%d:\treturn errors.New(\"no such key\")\n", i)
	}
	return b.String()
}

func BenchmarkParse(b *testing.B) {
	var ordinary, terse []scripted
	for range 100 {
		ordinary = append(ordinary,
			scripted{Remark: "I will look for the place that returns this error.", Command: "grep -rn 'no such key' .", Output: listing(12)},
			scripted{Tool: "go_search", Args: `{"query":"Store.Get","limit":10}`, Output: listing(2)},
			scripted{Command: "go test ./...", Output: "ok  \texample.com/store\t0.012s\n"})
		terse = append(terse, scripted{Command: "ls", Output: "go.mod\n"})
	}
	long := []scripted{{Command: "cat listing", Output: listing(300_000)}}
	for _, shape := range []struct {
		name  string
		calls []scripted
	}{{"ordinary", ordinary}, {"terse", terse}, {"long", long}} {
		for _, agent := range []string{trace.Claude, trace.Codex, trace.Gemini} {
			b.Run(shape.name+"/"+agent, func(b *testing.B) {
				block := writers[agent]("Done.", shape.calls...)
				for b.Loop() {
					r, n := repeated(block, 20<<20)
					b.SetBytes(int64(n))
					tr, err := trace.Parse(r)
					assert.Assert(b, err == nil && tr.Complete && tr.Malformed == 0)
				}
			})
		}
	}
}

func TestIgnoredTextIsNotKept(t *testing.T) {
	const size = 16 << 20
	r, _ := repeated(`{"type":"assistant","message":{"content":"hi"},"ignored":"`+strings.Repeat("x", 100_000)+`"}`+"\n", size)
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	tr, err := trace.Parse(r)
	runtime.GC()
	runtime.ReadMemStats(&after)
	assert.Assert(t, err == nil && tr.Answer == "hi")
	assert.Assert(t, after.HeapAlloc < before.HeapAlloc+size/8, "the heap grew from %d to %d", before.HeapAlloc, after.HeapAlloc)
}
