package guest

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Layout describes a process sandbox. It is the first message to "host".
type Layout struct {
	TempDir       string            // where the sandbox's folder is made
	Image         string            // a folder that is copied into it, if any
	Home, Workdir string            // made inside it
	Tools         map[string]string // host folders, by their name in ToolsDir
	Path          string            // the commands' PATH
	Network       bool
	// View seals the sandbox: it sees no more of the host, or does not start.
	View     *View
	ReadOnly bool // protect the host's files, where namespaces allow
	Plain    bool // use no namespaces
}

// A View lists the host's files and folders that a sandbox can read, each at its
// own path.
type View struct {
	System     []string
	Hidden     []string // folders below System that appear empty
	Toolchains []string // shown even below Hidden
}

// host makes a process sandbox, serves it from a child, and removes it. It
// outlives a killed parent, which is why it is the one to make the folder.
func host() (err error) {
	harden()
	var layout Layout
	if err := NewWire(os.Stdin, nil).Receive(&layout); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(layout.TempDir, "dev-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeAll(temp)) }()
	root, err := filepath.EvalSymlinks(temp)
	if err != nil {
		return err
	}
	if layout.Image != "" {
		if err := CopyTree(layout.Image, root, nil); err != nil {
			return err
		}
	}
	for _, dir := range []string{layout.Home, layout.Workdir, ToolsDir, "/tmp"} {
		if err := makeFolder(root, dir); err != nil {
			return err
		}
	}
	child, err := (*exec.Cmd)(nil), errors.ErrUnsupported
	if !layout.Plain {
		child, err = startJailed(layout, root)
	}
	if err != nil && layout.View == nil {
		child, err = startPlain(layout, root, err)
	}
	if err != nil {
		return err
	}
	// Only the child may hold the stream, or its death would go unnoticed.
	_, _ = os.Stdin.Close(), os.Stdout.Close()
	err = child.Wait()
	killDescendants(nil)
	return err
}

// makeFolder makes dir below root, and follows no link on the way: one that a
// set-up step left in the image could lead to the host's files.
func makeFolder(root, dir string) error {
	for part := range strings.SplitSeq(dir, "/") {
		root = filepath.Join(root, part)
		if info, err := os.Lstat(root); err == nil && info.IsDir() {
			continue
		}
		_ = os.Remove(root)
		if err := os.Mkdir(root, 0o755); err != nil {
			return err
		}
	}
	return nil
}

func startPlain(layout Layout, root string, why error) (*exec.Cmd, error) {
	for name, dir := range layout.Tools {
		link := filepath.Join(root, ToolsDir, name)
		_ = os.Remove(link) // a mount point from a failed attempt
		if err := os.Symlink(dir, link); err != nil {
			return nil, err
		}
	}
	cmd := &exec.Cmd{
		Path: programIn(root), Args: []string{Name, "serve"}, Dir: root,
		Env:   serverEnv(layout, Info{Root: root, HostRoot: root, Denied: why.Error()}),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	return cmd, cmd.Start()
}

func programIn(root string) string { return filepath.Join(root, ToolsDir, ToolName, Name) }

func serverEnv(layout Layout, info Info) []string {
	info.Env = []string{"PATH=" + layout.Path}
	text, _ := json.Marshal(info)
	return []string{infoVariable + "=" + string(text), "TMPDIR=" + filepath.Join(info.Root, "tmp")}
}
