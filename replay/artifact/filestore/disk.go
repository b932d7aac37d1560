package filestore

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

const (
	metaSuffix  = ".meta"
	maxMetaSize = 64 << 10
)

// metadata is the content of <id>.meta.
type metadata struct {
	Expires  time.Time `json:"expires"`
	MIMEType string    `json:"mimeType"`
	Name     string    `json:"filename"`
	Owner
}

func (m metadata) expired() bool { return !time.Now().Before(m.Expires) }

// newID returns a version 4 UUID. The usual UUID packages import the database
// driver interfaces, which a file store should not bring along.
func newID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// wellFormed admits only the spelling that Put issues, so no ID is a path.
var wellFormed = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString

// write saves the metadata last, since readers start from it: they never see
// content that is still being written.
func (s *Store) write(e *entry) error {
	meta, err := json.Marshal(e.meta)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(s.dir, e.id)
	if err := create(path, e.data); err != nil {
		return err
	}
	if err := create(path+metaSuffix, meta); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func create(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// open opens a regular file, and not one that a link leads to.
func (s *Store) open(name string) (*os.File, fs.FileInfo, error) {
	path := filepath.Join(s.dir, name)
	named, err := os.Lstat(path)
	if err != nil {
		return nil, nil, err
	}
	if !named.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	opened, err := f.Stat()
	if err != nil || !os.SameFile(named, opened) {
		return nil, nil, errors.Join(fmt.Errorf("%s was replaced while it was opened", path), err, f.Close())
	}
	return f, opened, nil
}

func (s *Store) loadMeta(id string) (metadata, error) {
	var m metadata
	if !wellFormed(id) {
		return m, errors.New("malformed ID")
	}
	f, _, err := s.open(id + metaSuffix)
	if err != nil {
		return m, err
	}
	defer f.Close()
	if err := json.NewDecoder(io.LimitReader(f, maxMetaSize)).Decode(&m); err != nil {
		return m, err
	}
	if m.expired() {
		return m, errors.New("the file has expired")
	}
	return m, nil
}

func (s *Store) load(id string) (*entry, error) {
	meta, err := s.loadMeta(id)
	if err != nil {
		return nil, err
	}
	f, _, err := s.open(id)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(f)
	return &entry{id: id, meta: meta, data: data}, err
}
