package engine

import (
	"context"
	"errors"
	"time"

	"github.com/agenteval/agenteval/internal/guest"
)

// Stream makes a request that is answered in parts, and calls each with them.
func (b *Box) Stream(ctx context.Context, req guest.Request, each func(guest.Reply) error) error {
	stream, wire, err := b.open(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })()
	if err := wire.Send(req); err != nil {
		return b.explain(ctx, err)
	}
	for {
		var reply guest.Reply
		if err := wire.Receive(&reply); err != nil {
			return b.explain(ctx, err)
		}
		if reply.Err != "" {
			return errors.New(reply.Err)
		}
		if err := each(reply); err != nil || reply.Done {
			return err
		}
	}
}
