// Package engine starts the guest program, in a container or as a process, and
// talks to it. It also makes the images and volumes that containers need.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/agenteval/agenteval/internal/guest"
)

// A Box is a running guest.
type Box struct {
	Info guest.Info

	session   *yamux.Session
	stderr    *Tail
	container string
	remove    func() error
	closeOnce sync.Once
	removed   chan struct{}
	removeErr error

	mu        sync.Mutex
	acceptors map[int]func(net.Conn)
}

// live holds each Box until it has been removed.
var live = struct {
	sync.Mutex
	boxes    map[*Box]bool
	starting int
}{boxes: map[*Box]bool{}}

// connect greets the guest at the other end of stream. Closing stream must make
// the guest exit; remove then waits until nothing is left of the sandbox.
func connect(ctx context.Context, stream io.ReadWriteCloser, stderr *Tail, remove func() error) (*Box, error) {
	session, err := yamux.Client(stream, guest.MuxConfig())
	if err != nil {
		return nil, errors.Join(err, stream.Close(), remove())
	}
	b := &Box{session: session, stderr: stderr, remove: remove, removed: make(chan struct{}), acceptors: map[int]func(net.Conn){}}
	live.Lock()
	live.boxes[b] = true
	live.Unlock()
	go b.accept()
	reply, err := b.Call(ctx, guest.Request{Op: guest.OpHello}, nil)
	if err != nil {
		_ = b.Destroy()
		return nil, fmt.Errorf("the sandbox did not start: %w", b.explain(ctx, err))
	}
	b.Info = reply.Info
	return b, nil
}

// Close ends the sandbox. Its removal goes on in the background.
func (b *Box) Close() {
	b.closeOnce.Do(func() {
		_ = b.session.Close()
		go func() {
			b.removeErr = b.remove()
			live.Lock()
			delete(live.boxes, b)
			live.Unlock()
			close(b.removed)
		}()
	})
}

// Destroy ends the sandbox and waits for its removal.
func (b *Box) Destroy() error {
	b.Close()
	<-b.removed
	return b.removeErr
}

// Container returns the container's ID, or "" for a process sandbox.
func (b *Box) Container() string { return b.container }

// Done is closed when the sandbox has ended, for whatever reason.
func (b *Box) Done() <-chan struct{} { return b.session.CloseChan() }

// Shutdown removes every sandbox of this process.
func Shutdown() error {
	live.Lock()
	boxes := slices.Collect(maps.Keys(live.boxes))
	live.Unlock()
	for _, b := range boxes {
		b.Close()
	}
	var errs []error
	for _, b := range boxes {
		errs = append(errs, b.Destroy())
	}
	live.Lock()
	defer live.Unlock()
	err := errors.Join(errs...)
	if err == nil && live.starting == 0 && len(live.boxes) == 0 {
		dismissReaper()
	}
	return err
}

// explain names the cause of a broken stream.
func (b *Box) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !b.session.IsClosed():
		return err
	}
	if said := strings.TrimSpace(b.stderr.String()); said != "" {
		return fmt.Errorf("the sandbox has ended: %.2000s", said)
	}
	return errors.New("the sandbox has ended: it was closed, or its container or engine was stopped")
}

func (b *Box) open(ctx context.Context) (*yamux.Stream, *guest.Wire, error) {
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	stream, err := b.session.OpenStream()
	if err != nil {
		return nil, nil, b.explain(ctx, err)
	}
	return stream, guest.NewWire(stream, stream), nil
}

// exchange sends req and the body, if any, and leaves the stream open.
func (b *Box) exchange(ctx context.Context, req guest.Request, body func(io.Writer) error) (*yamux.Stream, guest.Reply, error) {
	var reply guest.Reply
	stream, wire, err := b.open(ctx)
	if err != nil {
		return nil, reply, err
	}
	stop := context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Now()) })
	if err = wire.Send(req); err == nil && body != nil {
		err = errors.Join(body(stream), stream.Close())
	}
	if err == nil {
		err = wire.Receive(&reply)
	}
	if !stop() || err != nil {
		err = b.explain(ctx, err)
	} else if reply.Err != "" {
		err = errors.New(reply.Err)
	}
	if err != nil {
		_ = stream.Close()
		return nil, reply, err
	}
	return stream, reply, nil
}

// Call makes one request. If there is a body, it is written after the request.
func (b *Box) Call(ctx context.Context, req guest.Request, body func(io.Writer) error) (guest.Reply, error) {
	stream, reply, err := b.exchange(ctx, req, body)
	if err == nil {
		_ = stream.Close()
	}
	return reply, err
}

// Run runs a command, and stops it when stop is closed. It returns once the
// command's processes are dead, or the guest has long failed to say so.
func (b *Box) Run(ctx context.Context, req guest.Request, stdout, stderr io.Writer, stop <-chan struct{}) (guest.Reply, error) {
	stream, wire, err := b.open(ctx)
	if err != nil {
		return guest.Reply{}, err
	}
	defer stream.Close()
	sent, ended := make(chan struct{}), make(chan struct{})
	defer close(ended)
	go func() {
		select {
		case <-stop:
			_ = stream.SetDeadline(time.Now().Add(time.Minute))
			<-sent
			_ = stream.Close()
		case <-ended:
		}
	}()
	req.Op = guest.OpRun
	err = wire.Send(req)
	close(sent)
	if err != nil {
		return guest.Reply{}, b.explain(ctx, err)
	}
	var writeErr error
	write := func(w io.Writer, data []byte) {
		if w == nil || len(data) == 0 || writeErr != nil {
			return
		}
		if _, err := w.Write(data); err != nil {
			writeErr = fmt.Errorf("taking the command's output: %w", err)
			_ = stream.Close()
		}
	}
	for {
		var reply guest.Reply
		if err := wire.Receive(&reply); err != nil {
			err = b.explain(ctx, err)
			b.Close() // nothing else can kill the command now
			return guest.Reply{}, err
		}
		write(stdout, reply.Stdout)
		write(stderr, reply.Stderr)
		if reply.Err != "" {
			return guest.Reply{}, errors.New(reply.Err)
		}
		if reply.Done {
			return reply, writeErr
		}
	}
}

// Dial connects to a loopback port in the sandbox.
func (b *Box) Dial(ctx context.Context, port int) (*yamux.Stream, error) {
	stream, _, err := b.exchange(ctx, guest.Request{Op: guest.OpDial, Port: port}, nil)
	return stream, err
}

// Listen opens a loopback port in the sandbox, and calls handle, which must
// close it, with each connection.
func (b *Box) Listen(ctx context.Context, handle func(net.Conn)) (port int, stop func(), err error) {
	control, reply, err := b.exchange(ctx, guest.Request{Op: guest.OpListen}, nil)
	if err != nil {
		return 0, nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.acceptors[reply.Port] = handle
	return reply.Port, sync.OnceFunc(func() {
		b.mu.Lock()
		delete(b.acceptors, reply.Port)
		b.mu.Unlock()
		_ = control.Close()
	}), nil
}

func (b *Box) accept() {
	for {
		stream, err := b.session.AcceptStream()
		if err != nil {
			return
		}
		go func() {
			var req guest.Request
			err := guest.NewWire(stream, stream).Receive(&req)
			b.mu.Lock()
			handle := b.acceptors[req.Port]
			b.mu.Unlock()
			if err != nil || handle == nil {
				_ = stream.Close()
				return
			}
			handle(stream)
		}()
	}
}

// A Tail keeps the end of what is written to it. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

const tailSize = 32 << 10

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-tailSize):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.data) == tailSize {
		// A line cut in half could hold half a secret, which no filter would know.
		_, whole, _ := strings.Cut(string(t.data), "\n")
		return whole
	}
	return string(t.data)
}

// duplex is a stream made of two halves.
type duplex struct {
	io.Reader
	io.Writer
	close func() error
}

func (d duplex) Close() error { return d.close() }
