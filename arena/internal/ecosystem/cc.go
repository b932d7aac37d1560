package ecosystem

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// linked lists the files that a linker looks for beside the C library.
var linked = strings.Fields(`crt1.o Scrt1.o rcrt1.o crti.o crtn.o libc.so libc.a libc_nonshared.a libm.so libm.a libmvec.so
	libdl.so libdl.a libpthread.so libpthread.a librt.so librt.a libutil.so libutil.a libresolv.so libssp_nonshared.a`)

// cToolchain returns this machine's C and C++ compilers, with their headers and
// linker, and the further libraries that are named, such as z.
func cToolchain(ctx context.Context, libraries ...string) (t Toolchain, err error) {
	// dirOf returns the folder in which the compiler finds a file, or "".
	dirOf := func(flag string) string {
		out, _ := exec.CommandContext(ctx, "gcc", flag).Output()
		if name := strings.TrimSpace(string(out)); filepath.IsAbs(name) {
			return filepath.Dir(name)
		}
		return ""
	}
	libc := dirOf("-print-file-name=crti.o")
	if libc == "" {
		return t, errors.New("it needs gcc and the C library's headers on this machine: install them, or set the task's Environment.Image")
	}
	for _, name := range strings.Fields("gcc cc g++ c++ as ld ld.bfd ld.gold ar ranlib nm objcopy strip") {
		if _, err := exec.LookPath(name); err == nil {
			t.Programs = append(t.Programs, name)
		}
	}
	parts := []string{"/usr/include", dirOf("-print-libgcc-file-name"), dirOf("-print-prog-name=cc1")}
	for _, name := range linked {
		parts = append(parts, filepath.Join(libc, name))
	}
	for _, name := range libraries {
		parts = append(parts, filepath.Join(libc, "lib"+name+".so"), filepath.Join(libc, "lib"+name+".a"))
	}
	maths, _ := filepath.Glob(filepath.Join(libc, "libm[-v]*")) // to which libm.so and libm.a refer
	for _, part := range append(parts, maths...) {
		if _, err := os.Stat(part); err == nil {
			t.Parts = append(t.Parts, part)
		}
	}
	return t, nil
}
