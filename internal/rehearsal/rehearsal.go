// Package rehearsal joins a resume, which runs a subject once more to see whether
// it still asks its model the same, and the gateway, which answers it from the
// saved attempt.
package rehearsal

import (
	"context"
	"io"
	"sync"
)

// Files matches the files in which the gateway saves a subject's own requests.
const Files = "model-*.traffic"

// A Stage is one rehearsal. Lock it to use any field.
type Stage struct {
	sync.Mutex
	// Traffic opens each of the attempt's Files.
	Traffic []func() (io.ReadCloser, error)
	// Replies holds those not yet given, by request. It is nil until they are read.
	Replies map[string][]Reply
	// Seen holds the parts of the saved requests.
	Seen map[string]bool
	// New holds, of each request that has no reply, the first part that is new.
	New map[string]bool
	// Blind is set if the saved attempt cannot answer for the subject.
	Blind bool
}

// A Reply is a model's, as it was sent.
type Reply struct {
	Status int
	Body   string
}

type key struct{}

// With returns a context in which the gateway answers from s.
func With(ctx context.Context, s *Stage) context.Context { return context.WithValue(ctx, key{}, s) }

// From returns the rehearsal that ctx belongs to, or nil.
func From(ctx context.Context) *Stage {
	s, _ := ctx.Value(key{}).(*Stage)
	return s
}
