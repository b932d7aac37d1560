package filestore

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gotest.tools/v3/assert"
)

var owner = Owner{Workspace: "w", User: "u", Conversation: "c"}

func stored(t *testing.T, content string) (*Store, Version) {
	s := Open(t.TempDir())
	id := s.Put(File{Data: []byte(content), Name: "a.txt", MIMEType: "text/plain", Owner: owner}, nil)
	return s, Version{ID: id, SHA256: Digest([]byte(content)), Owner: owner}
}

func has(s *Store, id string) bool {
	_, ok := s.Get(id)
	return ok
}

func TestReopeningKeepsMetadata(t *testing.T) {
	s, v := stored(t, "abc")
	f, _ := Open(s.dir).Get(v.ID)
	assert.DeepEqual(t, f, File{Data: []byte("abc"), Name: "a.txt", MIMEType: "text/plain", Owner: owner})
}

func TestMemoryDropsTheLeastRecentlyUsed(t *testing.T) {
	s := Open(t.TempDir())
	put := func() string {
		e := &entry{id: newID(), meta: metadata{Expires: time.Now().Add(lifetime)}}
		s.remember(e)
		return e.id
	}
	first, second := put(), put()
	for range memoryEntries - 2 {
		put()
	}
	assert.Assert(t, has(s, first))
	put()
	assert.Assert(t, has(s, first) && !has(s, second))
}

func TestExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, old := stored(t, "old")
		time.Sleep(7*24*time.Hour - time.Second)
		assert.Assert(t, has(s, old.ID) && has(Open(s.dir), old.ID))
		young := s.Put(File{}, nil)
		time.Sleep(time.Second)
		assert.Assert(t, !has(s, old.ID) && !has(Open(s.dir), old.ID))
		_, status := s.Read(old, MaxBudget)
		assert.Equal(t, status, Unavailable)
		assert.Assert(t, has(Open(s.dir), young))
	})
}

func TestLinksAndMalformedIDsAreMissing(t *testing.T) {
	for _, suffix := range []string{"", metaSuffix} {
		s, v := stored(t, "abc")
		for _, id := range []string{"", "./" + v.ID, v.ID + "\n", "../" + filepath.Base(s.dir) + "/" + v.ID} {
			assert.Assert(t, !has(s, id), id)
		}
		path := filepath.Join(s.dir, v.ID+suffix)
		assert.NilError(t, os.Rename(path, path+".real"))
		assert.NilError(t, os.Symlink(path+".real", path))
		assert.Assert(t, !has(Open(s.dir), v.ID))
		_, status := s.Read(v, MaxBudget)
		assert.Equal(t, status, Unavailable)
	}
}

func TestRead(t *testing.T) {
	s, v := stored(t, "abc")
	large := strings.Repeat("x", MaxBudget+1)
	largeID := s.Put(File{Data: []byte(large), Owner: owner}, nil)
	unowned := s.Put(File{Data: []byte("abc")}, nil)
	for i, c := range []struct {
		v      Version
		budget int
		want   ReadStatus
	}{
		{v, 3, Verified},
		{Version{v.ID, strings.ToUpper(v.SHA256), owner}, 3, Verified},
		{Version{v.ID, Digest(nil), owner}, 3, Stale},
		{Version{v.ID, Digest(nil), owner}, 2, Unknown},
		{Version{v.ID, "abcd", owner}, 3, Unknown},
		{v, 0, Unknown},
		{Version{largeID, Digest([]byte(large)), owner}, 2 * MaxBudget, Unknown},
		{Version{v.ID, v.SHA256, Owner{Workspace: "w", Conversation: "other"}}, 0, Unavailable},
		{Version{unowned, v.SHA256, Owner{}}, 3, Unavailable},
		{Version{newID(), v.SHA256, owner}, 3, Unavailable},
	} {
		data, status := s.Read(c.v, c.budget)
		assert.Equal(t, status, c.want, "row %d", i)
		assert.Equal(t, data != nil, c.want == Verified, "row %d", i)
	}
}

func TestChangeDuringReadIsUnknown(t *testing.T) {
	for _, suffix := range []string{"", metaSuffix} {
		s, v := stored(t, `"user":"u"`)
		_, status := s.read(v, MaxBudget, func(r io.Reader) ([]byte, error) {
			data, err := io.ReadAll(r)
			path := filepath.Join(s.dir, v.ID+suffix)
			old, _ := os.ReadFile(path)
			assert.NilError(t, os.WriteFile(path, bytes.Replace(old, []byte(`"u"`), []byte(`"other"`), 1), 0o600))
			return data, err
		})
		assert.Equal(t, status, Unknown)
	}
}

func TestSink(t *testing.T) {
	fill := func(s *Sink) []Observation {
		for i := range 200 {
			s.Record(Observation{ID: strconv.Itoa(i / 2), Kind: "CHECK_RESULT", Result: "PASS"})
		}
		return s.Seal()
	}
	kept := fill(&Sink{})
	assert.Equal(t, len(kept), 32)
	assert.Equal(t, kept[1], Observation{ID: "1", Kind: "ARTIFACT_SNAPSHOT", Result: "OBSERVED"})

	var wide, sealed Sink
	assert.ErrorContains(t, wide.SetLimit(0), "from 1 to 99")
	assert.ErrorContains(t, wide.SetLimit(100), "from 1 to 99")
	assert.NilError(t, wide.SetLimit(99))
	assert.Equal(t, len(fill(&wide)), 99)
	sealed.Seal()
	assert.Equal(t, len(fill(&sealed)), 0)
}

func TestConcurrentUse(t *testing.T) {
	s, sink := Open(t.TempDir()), &Sink{}
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			f, _ := s.Get(s.Put(File{Data: []byte{byte(i)}, Owner: owner}, sink))
			assert.Check(t, bytes.Equal(f.Data, []byte{byte(i)}))
		})
	}
	wg.Wait()
	assert.Equal(t, len(sink.Seal()), 16)
}
