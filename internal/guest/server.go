package guest

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"

	"github.com/hashicorp/yamux"
)

// infoVariable hands a process sandbox's Info to its server.
const infoVariable = "DEV_INFO"

type server struct {
	session *yamux.Session
	info    Info
	self    string

	mu          sync.Mutex
	supervisors map[int]bool
	snapshot    *snapshot
}

type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }

func serve() error {
	harden()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	s := &server{self: self, supervisors: map[int]bool{}, info: Info{Env: os.Environ()}}
	if text, ok := os.LookupEnv(infoVariable); ok {
		if err := json.Unmarshal([]byte(text), &s.info); err != nil {
			return err
		}
	}
	if s.session, err = yamux.Server(stdio{os.Stdin, os.Stdout}, MuxConfig()); err != nil {
		return err
	}
	for {
		stream, err := s.session.Accept()
		if err != nil {
			s.mu.Lock() // for good: no command starts from here on
			killDescendants(nil)
			return nil
		}
		go s.handle(stream)
	}
}

func (s *server) handle(stream net.Conn) {
	defer stream.Close()
	wire := NewWire(stream, stream)
	var req Request
	if wire.Receive(&req) != nil {
		return
	}
	var reply Reply
	var err error
	switch req.Op {
	case OpHello:
		reply.Info = s.info
	case OpRun:
		reply.Done = true
		before := s.memoryEvents()
		if reply.Code, err = s.run(req, stream, wire); err == nil {
			reply.OutOfMemory, err = s.outOfMemory(before)
		}
	case OpWrite:
		err = writeFiles(req.Dir, req.Files)
	case OpRead:
		reply.Files, err = readFiles(req.Dir, req.Paths)
	case OpRemove:
		err = removeFiles(req.Dir, req.Paths)
	case OpUnpack:
		err = unpack(req.Dir, stream)
		_, _ = io.Copy(io.Discard, stream)
	case OpPack:
		reply.Done, err = true, packFiles(replyWriter{wire}, req.Dir, req.Paths)
	case OpScan:
		reply.Done = true
		reply.Stamps, err = scan(wire, req.Dir)
	case OpOwn:
		err = own(req.Paths, req.UID)
	case OpPs:
		reply.Processes = describe(descendants(nil))
	case OpSnapshot, OpRestore:
		err = s.snapshotOp(req)
	case OpListen:
		if err = s.listen(stream, wire); err == nil {
			return
		}
	case OpDial:
		var conn net.Conn
		if conn, err = net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(req.Port)); err == nil {
			_ = wire.Send(reply)
			Splice(stream, conn)
			return
		}
	default:
		err = fmt.Errorf("unknown operation %d", req.Op)
	}
	if err != nil {
		reply = Reply{Err: err.Error()}
	}
	_ = wire.Send(reply)
}

func (s *server) snapshotOp(req Request) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if req.Op == OpSnapshot {
		s.snapshot, err = takeSnapshot(req.Paths, req.Scratch)
		return err
	}
	if s.snapshot == nil {
		return fmt.Errorf("no snapshot to restore")
	}
	return s.snapshot.restore()
}

func (s *server) listen(control net.Conn, wire *Wire) error {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer l.Close()
	port := l.Addr().(*net.TCPAddr).Port
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go s.forward(conn, port)
		}
	}()
	_ = wire.Send(Reply{Port: port})
	_, _ = io.Copy(io.Discard, control)
	return nil
}

func (s *server) forward(conn net.Conn, port int) {
	defer conn.Close()
	stream, err := s.session.Open()
	if err != nil {
		return
	}
	defer stream.Close()
	if NewWire(stream, stream).Send(Request{Op: OpAccept, Port: port}) == nil {
		Splice(stream, conn)
	}
}
