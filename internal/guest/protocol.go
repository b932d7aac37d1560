package guest

import (
	"encoding/gob"
	"io"
	"io/fs"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// An Op is what a stream is opened for.
type Op int

const (
	OpHello    Op = iota + 1
	OpRun         // replies until Done; closing the stream stops the command
	OpWrite       // Dir, Files
	OpRead        // Dir, Paths
	OpRemove      // Dir, Paths
	OpUnpack      // Dir; a tar archive follows
	OpPack        // Dir, Paths; replies hold a tar archive, until Done
	OpScan        // Dir; replies until Done
	OpListen      // listens until the stream closes; each connection is an OpAccept
	OpAccept      // from the guest: a connection to Port follows
	OpDial        // Port; after the reply the stream is the connection
	OpPs          // lists the commands' processes
	OpSnapshot    // remembers Paths with their content, and the names in Scratch
	OpRestore     // returns to the snapshot
	OpOwn         // makes Paths, and gives them to the user UID
)

// A Request opens each stream.
type Request struct {
	Op      Op
	Dir     string
	Paths   []string
	Scratch []string
	Files   map[string]File
	Port    int
	UID     int

	Args, Env []string
	Stdin     []byte
	Combined  bool // standard error goes to standard output, in order
}

// A Reply answers a Request.
type Reply struct {
	Err       string
	Info      Info
	Files     map[string]File
	Stamps    map[string]string
	Port      int
	Processes []Process

	Stdout, Stderr []byte
	Done           bool
	Code           int
	OutOfMemory    bool // the sandbox's limit killed a process meanwhile
}

// Info describes a sandbox from the inside.
type Info struct {
	Env      []string // the image's
	Root     string   // where a process sandbox sees its folder
	HostRoot string   // where the host sees it
	Denied   string   // why it has no namespaces of its own, if so
	ReadOnly bool     // it cannot write to the host
}

// A File is a file's content, or a link's target.
type File struct {
	Data []byte
	Mode fs.FileMode
}

// A Process is one line of a process list.
type Process struct {
	PID, Parent    int
	State, Command string
	Executable     string
}

// A Wire sends and receives messages, in gob because file names and output need
// not be UTF-8. It never reads ahead, so raw bytes can follow a message.
type Wire struct {
	mu  sync.Mutex
	enc *gob.Encoder
	dec *gob.Decoder
}

// NewWire returns a Wire that reads r and writes w.
func NewWire(r io.Reader, w io.Writer) *Wire {
	return &Wire{enc: gob.NewEncoder(w), dec: gob.NewDecoder(unbuffered{r})}
}

// Send writes one message. It is safe for concurrent use.
func (w *Wire) Send(message any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.enc.Encode(message)
}

// Receive reads one message into the pointer message.
func (w *Wire) Receive(message any) error { return w.dec.Decode(message) }

// unbuffered has the method whose absence makes gob add a buffer.
type unbuffered struct{ io.Reader }

func (u unbuffered) ReadByte() (byte, error) {
	var b [1]byte
	_, err := io.ReadFull(u, b[:])
	return b[0], err
}

// MuxConfig is the setting of both ends. It has no time limits: a busy machine
// or a paused container is slow, not dead, and death closes the stream.
func MuxConfig() *yamux.Config {
	c := yamux.DefaultConfig()
	c.EnableKeepAlive = false
	c.ConnectionWriteTimeout = 24 * time.Hour
	c.StreamOpenTimeout, c.StreamCloseTimeout = 0, 0
	c.MaxStreamWindowSize = 1 << 20
	c.LogOutput = io.Discard
	return c
}

// Splice joins a stream to a TCP connection until both directions have ended.
func Splice(stream, conn net.Conn) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = io.Copy(stream, conn)
		_ = stream.Close() // closes only the writing half
	}()
	_, err := io.Copy(conn, stream)
	mux, ok := stream.(*yamux.Stream)
	if tcp, half := conn.(*net.TCPConn); half && err == nil && (!ok || !mux.Session().IsClosed()) {
		_ = tcp.CloseWrite()
	} else {
		_ = conn.Close()
		// A writer at the other end would wait for ever on a full window.
		_, _ = io.Copy(io.Discard, stream)
	}
	<-done
	_ = conn.Close()
}
