package engine

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/internal/guest"
)

// A hostArchive copies host files to the same paths in an image. It keeps its
// first error.
type hostArchive struct {
	tar      *tar.Writer
	err      error
	written  map[string]bool
	followed map[string]bool
	binaries []string // whose libraries are needed
}

func (r recipe) write(ctx context.Context, w io.Writer) error {
	buffer := bufio.NewWriterSize(w, 1<<20)
	a := &hostArchive{tar: tar.NewWriter(buffer), written: map[string]bool{}, followed: map[string]bool{}}
	binDirs := []string{a.copy("/usr/bin"), a.copy("/bin")}
	for _, name := range slices.Sorted(maps.Keys(r.programs)) {
		real := r.programs[name]
		if inHome(real) && !slices.Contains(r.folders, filepath.Dir(real)) {
			a.binaries = append(a.binaries, real)
			a.add(filepath.Join(binDirs[0], name), real)
			real = filepath.Join(binDirs[0], name)
		} else {
			a.copy(real)
		}
		for _, dir := range binDirs {
			a.put(&tar.Header{Typeflag: tar.TypeSymlink, Name: filepath.Join(dir, name), Linkname: real, Mode: 0o777}, "")
		}
	}
	gitPrograms, _ := exec.CommandContext(ctx, r.programs["git"], "--exec-path").Output()
	for _, dir := range []string{
		strings.TrimSpace(string(gitPrograms)), "/usr/share/git-core/templates", "/usr/libexec/coreutils",
		"/usr/lib/locale/C.utf8", "/usr/lib/locale/C.UTF-8", "/etc/ld.so.cache",
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	} {
		if dir != "" && !inHome(dir) {
			a.copyTree(dir)
		}
	}
	for _, dir := range r.folders {
		a.copyTree(dir)
	}
	a.copyLibraries(ctx)
	if r.goroot != "" {
		a.copyToolchain(r.goroot)
	}
	for _, dir := range []string{"/tmp", "/var/tmp"} {
		a.put(&tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o1777}, "")
	}
	a.put(&tar.Header{Typeflag: tar.TypeDir, Name: "/root", Mode: 0o700}, "")
	a.put(&tar.Header{Typeflag: tar.TypeDir, Name: "/usr/local/bin", Mode: 0o755}, "")
	a.put(&tar.Header{Name: "/etc/passwd", Mode: 0o644}, "root:x:0:0::/root:/bin/bash\n")
	a.put(&tar.Header{Name: "/etc/group", Mode: 0o644}, "root:x:0:\n")
	a.put(&tar.Header{Name: "/etc/nsswitch.conf", Mode: 0o644}, "passwd: files\ngroup: files\nhosts: files dns\n")
	if a.err != nil {
		return a.err
	}
	return errors.Join(a.tar.Close(), buffer.Flush())
}

func inHome(path string) bool {
	home, err := os.UserHomeDir()
	return err == nil && home != "/" && strings.HasPrefix(path, home+"/")
}

// claim reports whether name is still to be written, and writes its folders.
func (a *hostArchive) claim(name string) bool {
	if a.err != nil || a.written[name] || name == "/" || !filepath.IsAbs(name) {
		return false
	}
	a.written[name] = true
	a.put(&tar.Header{Typeflag: tar.TypeDir, Name: filepath.Dir(name), Mode: 0o755}, "")
	return a.err == nil
}

func (a *hostArchive) put(h *tar.Header, content string) {
	if !a.claim(h.Name) {
		return
	}
	h.Name, h.Size = h.Name[1:], int64(len(content))
	if a.err = a.tar.WriteHeader(h); a.err == nil {
		_, a.err = io.WriteString(a.tar, content)
	}
}

func (a *hostArchive) add(name, path string) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 && a.claim(name) {
		a.err = guest.AddFile(a.tar, name[1:], path, info, true)
	}
}

// copy copies path and every link on the way to it, and returns its real path,
// or "" if there is no such file.
func (a *hostArchive) copy(path string) string {
	real, err := filepath.EvalSymlinks(path)
	if err != nil || path == "/" || a.followed[path] {
		return real
	}
	a.followed[path] = true
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	dir := a.copy(filepath.Clean(parent))
	here := filepath.Join(dir, name)
	if target, err := os.Readlink(here); err == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		a.copy(target)
	} else if !a.written[here] && isELF(here) {
		a.binaries = append(a.binaries, here)
	}
	a.add(here, here)
	return real
}

func (a *hostArchive) copyTree(dir string) {
	real := a.copy(dir)
	if real == "" || a.followed[real+"/"] {
		return
	}
	a.followed[real+"/"] = true
	entries, _ := os.ReadDir(real)
	for _, e := range entries {
		a.copyTree(filepath.Join(real, e.Name()))
	}
}

func isELF(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var magic [4]byte
	_, _ = f.Read(magic[:])
	return string(magic[:]) == "\x7fELF"
}

var libraryLine = regexp.MustCompile(`(?m)(/\S+) \(0x[0-9a-f]+\)$`)

func (a *hostArchive) copyLibraries(ctx context.Context) {
	cmd := exec.CommandContext(ctx, "ldd", a.binaries...)
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	// ldd also fails when just one of the files is static.
	out, err := cmd.Output()
	matches := libraryLine.FindAllStringSubmatch(string(out), -1)
	if len(matches) == 0 && a.err == nil {
		a.err = fmt.Errorf("ldd lists no libraries: %w", errors.Join(err, errors.New("name an image instead")))
	}
	for _, m := range matches {
		if library := m[1]; !a.followed[library] {
			a.copy(library)
			if filepath.Base(library) == "libc.so.6" {
				for _, name := range runtimeLibraries {
					a.copy(filepath.Join(filepath.Dir(library), name))
				}
			}
		}
	}
}

// copyToolchain copies what builds and tests other code. It follows links, by
// which some distributions spread the toolchain over the disk.
func (a *hostArchive) copyToolchain(goroot string) {
	var visit func(name string)
	visit = func(name string) {
		path, err := filepath.EvalSymlinks(filepath.Join(goroot, name))
		if err != nil || name == "test" || name == "api" || name == "doc" ||
			filepath.Base(name) == "testdata" || strings.HasSuffix(name, "_test.go") {
			return
		}
		a.add(filepath.Join("/usr/local/go", name), path)
		entries, _ := os.ReadDir(path)
		for _, e := range entries {
			visit(filepath.Join(name, e.Name()))
		}
	}
	visit(".")
}
