package guest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"unsafe"
)

const (
	layoutVariable = "DEV_LAYOUT"
	hostname       = "dev"
	readyWord      = "ok"
)

// startJailed starts the server in namespaces of its own. When the system does
// not allow that, it fails without having touched the stream.
func startJailed(layout Layout, root string) (*exec.Cmd, error) {
	text, err := json.Marshal(layout)
	if err != nil {
		return nil, err
	}
	ready, readyW, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ready.Close()
	flags := syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS
	if !layout.Network {
		flags |= syscall.CLONE_NEWNET
	}
	if layout.View != nil {
		flags |= syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC
	}
	const capNetAdmin, capSysAdmin, capSysResource = 12, 21, 24
	cmd := &exec.Cmd{
		Path: filepath.Join(layout.Tools[ToolName], Name), Args: []string{Name, "jail"}, Dir: root,
		Env:   []string{layoutVariable + "=" + string(text)},
		Stdin: os.Stdin, Stdout: os.Stdout, ExtraFiles: []*os.File{readyW},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags: uintptr(flags),
			// Never root inside, where some agents refuse to work unattended.
			UidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Getuid(), 1000), HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Getgid(), 1000), HostID: os.Getgid(), Size: 1}},
			AmbientCaps: []uintptr{capNetAdmin, capSysAdmin, capSysResource},
		},
	}
	// A user who is not root cannot write the maps of a child that is not dumpable.
	_ = prctl(syscall.PR_SET_DUMPABLE, 1)
	err = cmd.Start()
	_ = prctl(syscall.PR_SET_DUMPABLE, 0)
	_ = readyW.Close()
	if err != nil {
		return nil, fmt.Errorf("user namespaces are denied: %w", cmp.Or(errors.Unwrap(err), err))
	}
	if word, _ := io.ReadAll(ready); string(word) != readyWord {
		return nil, fmt.Errorf("namespaces cannot be set up: %s (%w)", word, cmd.Wait())
	}
	return cmd, nil
}

// jail sets the new namespaces up, and becomes the server with no capabilities.
// It tells its parent on descriptor 3 that it is ready, or why not.
func jail() error {
	ready := os.NewFile(3, "ready")
	err := enterJail(ready)
	_, _ = ready.WriteString(err.Error())
	return err
}

func enterJail(ready *os.File) error {
	runtime.LockOSThread() // capabilities belong to the thread that calls exec
	var layout Layout
	if err := json.Unmarshal([]byte(os.Getenv(layoutVariable)), &layout); err != nil {
		return err
	}
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	if !layout.Network {
		if err := loopbackUp(); err != nil {
			return err
		}
	}
	// With the host's network and /etc/hosts, its own name has to go on resolving.
	if !layout.Network || layout.View != nil {
		if err := syscall.Sethostname([]byte(hostname)); err != nil {
			return err
		}
	}
	arrange := mountAll
	if layout.View != nil {
		arrange = seal
	}
	info, err := arrange(layout, root)
	if err != nil {
		return err
	}
	const capAmbient, clearAll = 47, 4
	if err := errors.Join(os.Chdir(info.Root), prctl(capAmbient, clearAll)); err != nil {
		return err
	}
	if _, err := ready.WriteString(readyWord); err != nil {
		return err
	}
	_ = ready.Close()
	return syscall.Exec(programIn(info.Root), []string{Name, "serve"}, serverEnv(layout, info))
}

func mountAll(layout Layout, root string) (Info, error) {
	info := Info{Root: cmp.Or(emptyMountPoint(), root), HostRoot: root}
	bind := func(from, to string) error {
		return syscall.Mount(from, to, "", syscall.MS_BIND|syscall.MS_REC, "")
	}
	if err := syscall.Mount("", "/", "", syscall.MS_PRIVATE|syscall.MS_REC, ""); err != nil {
		return info, err
	}
	if err := bind(root, info.Root); err != nil {
		return info, err
	}
	if layout.ReadOnly && setReadOnly("/", true) == nil {
		info.ReadOnly = true
		if err := setReadOnly(info.Root, false); err != nil {
			return info, err
		}
	}
	for name, dir := range layout.Tools {
		point := filepath.Join(info.Root, ToolsDir, name)
		if err := errors.Join(os.Mkdir(point, 0o755), bind(dir, point)); err != nil {
			return info, err
		}
		_ = setReadOnly(point, true) // needs Linux 5.12
	}
	if info.ReadOnly && info.Root != root {
		return info, bind(filepath.Join(info.Root, "tmp"), "/tmp")
	}
	return info, nil
}

// emptyMountPoint finds a place where every sandbox can see its own folder.
// Build caches and virtual environments only work at the path they were made at.
func emptyMountPoint() string {
	for _, dir := range []string{"/srv", "/mnt", "/media"} {
		info, err := os.Lstat(dir)
		if entries, readErr := os.ReadDir(dir); err == nil && readErr == nil && info.IsDir() && len(entries) == 0 {
			return dir
		}
	}
	return ""
}

// setReadOnly changes the mount at path, and every mount below it.
func setReadOnly(path string, on bool) error {
	const atRecursive = 0x8000
	return mountSetattr(path, on, atRecursive)
}

// mountSetattr turns a mount read-only, or back. It needs Linux 5.12.
func mountSetattr(path string, on bool, flags uintptr) error {
	const sysMountSetattr, readOnly = 442, 1
	var attr struct{ set, clear, _, _ uint64 }
	if on {
		attr.set = readOnly
	} else {
		attr.clear = readOnly
	}
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return err
	}
	_, _, errno := syscall.Syscall6(sysMountSetattr, 0, uintptr(unsafe.Pointer(name)), flags, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func loopbackUp() error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return errno
	}
	return nil
}
