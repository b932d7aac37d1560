package filediff

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

const (
	maxLoaded   = 16 << 20 // what one Set takes into memory
	maxFileSize = 8 << 20  // a larger file always stays on disk
	maxArchive  = 4 << 30
)

// ErrTooLarge is returned when an Archive is full.
var ErrTooLarge = fmt.Errorf("the files exceed %d GiB", maxArchive>>30)

// An Archive keeps files of any size on disk, as tar archives in one temporary
// file. The zero value is empty. Its Sets last until Close.
type Archive struct {
	file *os.File
	size int64
}

// A Part is some of an Archive: tar archives, one after another.
type Part struct{ *io.SectionReader }

// All returns all that was added.
func (a *Archive) All() Part { return Part{io.NewSectionReader(a.file, 0, a.size)} }

// Add stores the tar archives that write makes.
func (a *Archive) Add(write func(io.Writer) error) (Part, error) {
	if a.file == nil {
		f, err := os.CreateTemp("", "evalkit-changes-")
		if err != nil {
			return Part{}, err
		}
		a.file = f
		_ = os.Remove(f.Name()) // now, so that a killed process leaves nothing
	}
	start := a.size
	err := write(appender{a})
	return Part{io.NewSectionReader(a.file, start, a.size-start)}, err
}

type appender struct{ *Archive }

func (a appender) Write(p []byte) (int, error) {
	if a.size+int64(len(p)) > maxArchive {
		return 0, ErrTooLarge
	}
	n, err := a.file.Write(p)
	a.size += int64(n)
	return n, err
}

// Close frees the disk space.
func (a *Archive) Close() {
	if a.file != nil {
		_ = a.file.Close()
		_ = os.Remove(a.file.Name())
	}
}

// Next returns the files of the part's next tar archive, or io.EOF. Small ones
// and those that come first are in memory, as far as there is room; the others
// are OnDisk.
func (p Part) Next() (Set, error) {
	if at, _ := p.Seek(0, io.SeekCurrent); at >= p.Size() {
		return nil, io.EOF
	}
	set := Set{}
	var names []string
	for archive := tar.NewReader(p); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		f := NewFile([]byte(h.Linkname), h.FileInfo().Mode())
		if f.Mode != fs.ModeSymlink {
			at, _ := p.Seek(0, io.SeekCurrent)
			f.stored, names = io.NewSectionReader(p, at, h.Size), append(names, h.Name)
		}
		set[h.Name] = f
	}
	for name := range fit(names, maxLoaded, func(name string) int64 { return set[name].Size() }) {
		if f := set[name]; f.Size() <= maxFileSize {
			data := make([]byte, f.Size())
			if _, err := io.ReadFull(f.Open(), data); err != nil {
				return nil, err
			}
			set[name] = NewFile(data, f.Mode)
		}
	}
	return set, nil
}

// fit returns the names that there is room for: in order the small ones, and
// then the large ones, so that one of those cannot crowd out all the rest.
func fit(names []string, room int64, cost func(name string) int64) map[string]bool {
	chosen := map[string]bool{}
	for _, limit := range []int64{room / 4, room} {
		for _, name := range names {
			if c := cost(name); !chosen[name] && c <= min(limit, room) {
				chosen[name], room = true, room-c
			}
		}
	}
	return chosen
}

// OnDisk reports whether f's content is in an Archive, and not in Data.
func (f File) OnDisk() bool { return f.stored != nil }

// Size returns the length of f's content.
func (f File) Size() int64 {
	if f.OnDisk() {
		return f.stored.Size()
	}
	return int64(len(f.Data))
}

// Open returns f's content, wherever it is.
func (f File) Open() io.Reader {
	if f.OnDisk() {
		return io.NewSectionReader(f.stored, 0, f.Size())
	}
	return bytes.NewReader(f.Data)
}

// sameContent takes a file that cannot be read for a changed one.
func sameContent(f, g File) bool {
	if f.OnDisk() && f.stored == g.stored {
		return true
	}
	if f.Size() != g.Size() || !f.OnDisk() && !g.OnDisk() {
		return f.Size() == g.Size() && bytes.Equal(f.Data, g.Data)
	}
	a, b := sha256.New(), sha256.New()
	_, errA := io.Copy(a, f.Open())
	_, errB := io.Copy(b, g.Open())
	return errA == nil && errB == nil && bytes.Equal(a.Sum(nil), b.Sum(nil))
}

// WriteTar writes the files of s that exist as a tar archive with no times.
func (s Set) WriteTar(w io.Writer) error {
	buffer := bufio.NewWriterSize(w, 256<<10)
	archive, chunk := tar.NewWriter(buffer), make([]byte, 64<<10)
	for _, name := range s.Paths() {
		var err error
		switch f := s[name]; {
		case f.Mode == fs.ModeSymlink:
			err = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: string(f.Data)})
		case f.Exists():
			if err = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(f.Mode), Size: f.Size()}); err == nil {
				_, err = io.CopyBuffer(archive, f.Open(), chunk)
			}
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), buffer.Flush())
}
