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
)

// scanBatch is how many stamps one reply holds.
const scanBatch = 4096

// replyWriter sends what is written to it as replies.
type replyWriter struct{ wire *Wire }

func (w replyWriter) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, chunkSize) {
		if err := w.wire.Send(Reply{Stdout: part}); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// packFiles writes as a tar archive, in order, what readFiles would return.
func packFiles(w io.Writer, dir string, names []string) error {
	openTop(dir)
	buffer := bufio.NewWriterSize(w, chunkSize)
	archive := tar.NewWriter(buffer)
	for _, name := range names {
		path, ok, err := resolve(dir, name, false)
		if err != nil {
			return err
		}
		if info, err := os.Lstat(path); ok && err == nil && storable(info) && !info.IsDir() {
			if info.Mode().IsRegular() && info.Mode()&0o400 == 0 && os.Chmod(path, info.Mode()|0o400) == nil {
				defer os.Chmod(path, info.Mode()) //nolint:errcheck // it just worked
			}
			if err := AddFile(archive, name, path, info, false); err != nil {
				return err
			}
		}
	}
	return errors.Join(archive.Close(), buffer.Flush())
}

// scan sends the stamps of the files below dir, and returns the last of them.
func scan(wire *Wire, dir string) (map[string]string, error) {
	openTop(dir)
	stamps := map[string]string{}
	err := walk(dir, func(name, path string, info fs.FileInfo) error {
		switch {
		case info.Name() == ".git" && info.IsDir():
			return filepath.SkipDir
		case info.IsDir():
			if info.Mode()&0o500 != 0o500 {
				openUp(path, info)
			}
		case info.Name() != ".git" && storable(info):
			stamps[name] = stamp(info)
		}
		if len(stamps) < scanBatch {
			return nil
		}
		defer clear(stamps)
		return wire.Send(Reply{Stamps: stamps})
	})
	if _, statErr := os.Stat(dir); errors.Is(statErr, fs.ErrNotExist) {
		return stamps, nil
	}
	return stamps, err
}
