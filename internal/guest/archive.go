package guest

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Pack writes what is below dir as a tar archive, with no owners. With public,
// everyone may read what the owner may.
func Pack(w io.Writer, dir string, public bool) error {
	buffer := bufio.NewWriterSize(w, 256<<10)
	archive := tar.NewWriter(buffer)
	err := walk(dir, func(name, path string, info fs.FileInfo) error {
		if !storable(info) {
			return nil
		}
		return AddFile(archive, name, path, info, public)
	})
	if err != nil {
		return err
	}
	return errors.Join(archive.Close(), buffer.Flush())
}

// AddFile adds the file, link or folder at path to an archive, as name.
func AddFile(archive *tar.Writer, name, path string, info fs.FileInfo, public bool) (err error) {
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	if public {
		h.Mode |= h.Mode&0o500>>3 | h.Mode&0o500>>6
	}
	switch {
	case info.IsDir():
		h.Typeflag, h.Name = tar.TypeDir, name+"/"
		return archive.WriteHeader(h)
	case info.Mode()&fs.ModeSymlink != 0:
		h.Typeflag = tar.TypeSymlink
		if h.Linkname, err = os.Readlink(path); err != nil {
			return err
		}
		return archive.WriteHeader(h)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	h.Typeflag, h.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(h); err != nil {
		return err
	}
	_, err = io.CopyN(archive, f, h.Size)
	return err
}

func unpack(dir string, r io.Reader) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	openTop(dir)
	archive := tar.NewReader(bufio.NewReaderSize(r, chunkSize))
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		path, _, err := resolve(dir, h.Name, true)
		if err != nil {
			return err
		}
		var content io.Reader = archive
		if h.Typeflag == tar.TypeSymlink {
			content = strings.NewReader(h.Linkname)
		}
		if h.ModTime.Unix() == 0 { // how an archive says that it has no time
			h.ModTime = time.Time{}
		}
		if err := place(path, h.FileInfo().Mode(), h.ModTime, content); err != nil {
			return err
		}
	}
}

// CopyTree copies what is below from into to, with modes and times, leaving out
// the folders in skip.
func CopyTree(from, to string, skip []string) error {
	return walk(from, func(name, path string, info fs.FileInfo) error {
		if info.IsDir() && slices.Contains(skip, "/"+name) {
			return filepath.SkipDir
		}
		if !storable(info) {
			return nil
		}
		r, err := open(path, info)
		if err != nil {
			return err
		}
		defer r.Close()
		return place(filepath.Join(to, name), info.Mode(), info.ModTime(), r)
	})
}
