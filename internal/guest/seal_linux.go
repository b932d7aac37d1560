package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"unsafe"
)

// sealedRoot is where every sealed sandbox sees its own folder.
const sealedRoot = "/srv"

// A newRoot is a file system being put together. After an error it does nothing.
type newRoot struct {
	dir string
	err error
}

func (r *newRoot) do(what string, step func() error) {
	if r.err != nil {
		return
	}
	if err := step(); err != nil {
		r.err = fmt.Errorf("%s: %w", what, err)
	}
}

func (r *newRoot) mount(source, at, kind string, flags uintptr, options string) {
	r.do("mounting "+at, func() error {
		point := filepath.Join(r.dir, at)
		info, err := os.Stat(source)
		if kind != "" || err == nil && info.IsDir() {
			err = makeFolder(r.dir, at)
		} else if err == nil {
			err = errors.Join(makeFolder(r.dir, filepath.Dir(at)), makeFile(point))
		}
		if err != nil {
			return err
		}
		return syscall.Mount(source, point, kind, flags, options)
	})
}

// show lets the sandbox read the host's file or folder.
func (r *newRoot) show(source, at string) {
	r.mount(source, at, "", syscall.MS_BIND|syscall.MS_REC, "")
	r.do("protecting "+at, func() error { return setReadOnly(filepath.Join(r.dir, at), true) })
}

func (r *newRoot) write(name, text string) {
	r.do("writing "+name, func() error {
		return errors.Join(makeFolder(r.dir, filepath.Dir(name)), os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o644))
	})
}

func (r *newRoot) link(target, name string) {
	r.do("linking "+name, func() error { return os.Symlink(target, filepath.Join(r.dir, name)) })
}

// makeFile makes sure that path is a file, and no link to one.
func makeFile(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		return nil
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o644)
}

// seal moves this process to a root that holds the sandbox's folder and, to be
// read only, the layout's View. The host's root is then out of reach.
//
// Outside, the process may be root, who owns /dev/null and /proc/sys and needs
// no capability to change them. So those are read-only too.
func seal(layout Layout, root string) (Info, error) {
	const special = syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOEXEC
	view, r := layout.View, newRoot{dir: filepath.Join(root, "tmp")}
	r.do("detaching the mounts", func() error { return syscall.Mount("", "/", "", syscall.MS_PRIVATE|syscall.MS_REC, "") })
	r.mount("tmpfs", "/", "tmpfs", syscall.MS_NOSUID, "mode=755")

	r.mount(root, sealedRoot, "", syscall.MS_BIND, "")
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		r.do("making "+dir, func() error { return makeFolder(r.dir, sealedRoot+dir) })
		r.mount(r.dir+sealedRoot+dir, dir, "", syscall.MS_BIND, "")
	}
	// A mount point cannot be renamed, so no command can swap the tools for its own.
	for _, dir := range []string{filepath.Dir(ToolsDir), ToolsDir} {
		r.mount(r.dir+sealedRoot+dir, sealedRoot+dir, "", syscall.MS_BIND, "")
	}
	for name, dir := range layout.Tools {
		r.show(dir, filepath.Join(sealedRoot, ToolsDir, name))
	}

	for _, path := range view.System {
		if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
			r.link(target, path)
		} else {
			r.show(path, path)
		}
	}
	for _, dir := range view.Hidden {
		r.mount("tmpfs", dir, "tmpfs", special, "mode=755")
	}
	for _, path := range view.Toolchains {
		r.show(path, path)
	}
	r.addDevices()
	r.addNames(layout)

	r.mount("proc", "/proc", "proc", special, "")
	// This limit is our own namespace's. In a further one, a command could mount again.
	r.write("/proc/sys/user/max_user_namespaces", "0")
	for _, dir := range append([]string{"/", "/proc"}, view.Hidden...) {
		r.do("protecting "+dir, func() error { return mountSetattr(filepath.Join(r.dir, dir), true, 0) })
	}
	r.do("leaving the host's root", func() error {
		if err := os.Chdir(r.dir); err != nil {
			return err
		}
		if err := syscall.PivotRoot(".", "."); err != nil {
			return err
		}
		return syscall.Unmount(".", syscall.MNT_DETACH)
	})
	r.do("dropping what was inherited", disinherit)
	return Info{Root: sealedRoot, HostRoot: root, ReadOnly: true}, r.err
}

func (r *newRoot) addDevices() {
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		r.show("/dev/"+name, "/dev/"+name)
	}
	r.mount("devpts", "/dev/pts", "devpts", syscall.MS_NOSUID|syscall.MS_NOEXEC, "newinstance,ptmxmode=0666")
	r.link("pts/ptmx", "/dev/ptmx")
	r.link("/proc/self/fd", "/dev/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		r.link("/proc/self/fd/"+strconv.Itoa(fd), "/dev/"+name)
	}
}

// addNames says who the user is, and what the machine is called.
func (r *newRoot) addNames(layout Layout) {
	hosts := "127.0.0.1 localhost " + hostname + "\n::1 localhost\n"
	if known, err := os.ReadFile("/etc/hosts"); err == nil && layout.Network {
		hosts += string(known)
	}
	r.write("/etc/hosts", hosts)
	r.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
	r.write("/etc/passwd", fmt.Sprintf("dev:x:%d:%d::%s:/bin/bash\n", os.Getuid(), os.Getgid(), sealedRoot+layout.Home))
	r.write("/etc/group", fmt.Sprintf("dev:x:%d:\n", os.Getgid()))
}

// disinherit gives up what leads to the host by another way than a path.
func disinherit() error {
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	const joinSessionKeyring, noNewPrivileges = 1, 38
	_, _, _ = syscall.RawSyscall(syscall.SYS_KEYCTL, joinSessionKeyring, 0, 0) // a kernel may have no keyrings
	if err := prctl(noNewPrivileges, 1); err != nil {
		return err
	}
	// Abstract sockets come with the host's network. From Linux 6.12, Landlock shuts them out.
	const createRuleset, restrictSelf, abstractSockets = 444, 446, 1
	rules := struct{ _, _, scoped uint64 }{scoped: abstractSockets}
	ruleset, _, errno := syscall.RawSyscall(createRuleset, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno == 0 {
		if _, _, errno = syscall.RawSyscall(restrictSelf, ruleset, 0, 0); errno != 0 {
			return errno
		}
	}
	return nil
}
