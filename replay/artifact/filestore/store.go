package filestore

import (
	"bytes"
	"container/list"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
)

const (
	lifetime      = 7 * 24 * time.Hour
	memoryEntries = 256
)

// An Owner is who a file was made for.
type Owner struct {
	Workspace    string `json:"workspace"`
	User         string `json:"user"`
	Conversation string `json:"conversation"`
}

// scoped reports whether o names a workspace and a conversation.
func (o Owner) scoped() bool {
	return strings.TrimSpace(o.Workspace) != "" && strings.TrimSpace(o.Conversation) != ""
}

// A File is content and what is known about it.
type File struct {
	Data     []byte
	Name     string // for display; never part of a path
	MIMEType string
	Owner    Owner
}

// Digest returns the SHA-256 of data in lowercase hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A Store serves files for seven days, the 256 most recently used from
// memory. It is safe for concurrent use, and stores may share a folder.
type Store struct {
	dir string

	mu     sync.Mutex
	recent list.List // of *entry, most recently used first
	byID   map[string]*list.Element
}

// An entry never changes once it is made.
type entry struct {
	id   string
	meta metadata
	data []byte
}

// Open returns the store in dir, which is made when it is first written to.
// If the folder cannot be used, the store works from memory alone.
func Open(dir string) *Store {
	return &Store{dir: dir, byID: map[string]*list.Element{}}
}

// Put stores a copy of f and returns its new ID, a UUID. A disk failure is
// logged with log/slog, and leaves the file in memory only.
//
// The recorder, which may be nil, gets an observation only if the owner has a
// workspace and a conversation, and reading the disk back gives the same bytes
// and owner.
func (s *Store) Put(f File, r Recorder) string {
	e := &entry{
		id:   newID(),
		meta: metadata{Expires: time.Now().Add(lifetime).UTC(), MIMEType: f.MIMEType, Name: f.Name, Owner: f.Owner},
		data: bytes.Clone(f.Data),
	}
	s.remember(e)
	if err := s.write(e); err != nil {
		slog.Warn("filestore: the file is kept in memory only", "id", e.id, "error", err)
		return e.id
	}
	if r == nil || !f.Owner.scoped() {
		return e.id
	}
	if err := s.readBack(e); err != nil {
		slog.Warn("filestore: the file is not observed", "id", e.id, "error", err)
		return e.id
	}
	r.Record(Observation{ID: e.id, SHA256: Digest(e.data), Length: len(e.data), MIMEType: f.MIMEType, Expires: e.meta.Expires})
	return e.id
}

func (s *Store) readBack(e *entry) error {
	stored, err := s.load(e.id)
	if err != nil {
		return fmt.Errorf("reading it back: %w", err)
	}
	if stored.meta.Owner != e.meta.Owner || !bytes.Equal(stored.data, e.data) {
		return errors.New("the disk gives back other bytes or another owner")
	}
	return nil
}

// Get returns a copy of a file, from memory or else from disk. An expired file,
// a symbolic link and a malformed ID all count as missing. Get checks neither
// the digest nor who is asking.
func (s *Store) Get(id string) (File, bool) {
	e := s.recall(id)
	if e == nil {
		var err error
		if e, err = s.load(id); err != nil {
			return File{}, false
		}
		s.remember(e)
	}
	return File{Data: bytes.Clone(e.data), Name: e.meta.Name, MIMEType: e.meta.MIMEType, Owner: e.meta.Owner}, true
}

func (s *Store) remember(e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[e.id] != nil {
		return
	}
	s.byID[e.id] = s.recent.PushFront(e)
	if s.recent.Len() > memoryEntries {
		s.forget(s.recent.Back())
	}
}

func (s *Store) recall(id string) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	el := s.byID[id]
	if el == nil {
		return nil
	}
	e := el.Value.(*entry)
	if e.meta.expired() {
		s.forget(el)
		return nil
	}
	s.recent.MoveToFront(el)
	return e
}

func (s *Store) forget(el *list.Element) {
	delete(s.byID, s.recent.Remove(el).(*entry).id)
}
