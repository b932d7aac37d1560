package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/agenteval/agenteval/internal/bounded"
)

// A Member is a value in an object, or one item of a value that is a list.
type Member struct {
	Record
	Index int // -1 outside a list
}

// Members streams the one object that r holds, so that only each member need be
// within most. An error is the last of them.
func Members(r io.Reader, most bounded.Size) iter.Seq[Member] {
	return func(yield func(Member) bool) {
		s := newStream(NewReader(r), most)
		if err := s.members(yield); err != nil {
			yield(Member{Record: s.failure(err)})
		}
	}
}

func (s stream) members(yield func(Member) bool) error {
	if open, err := s.Token(); err != nil || open != json.Delim('{') {
		return errors.Join(err, errors.New("want an object"))
	}
	for s.More() {
		token, err := s.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		isList := s.listFollows()
		if isList {
			if _, err := s.Token(); err != nil {
				return err
			}
		}
		for i := 0; isList && s.More() || !isList && i == 0; i++ {
			m := Member{Record{Key: key}, -1}
			if isList {
				m.Index = i
			}
			if m.Data, err = s.next(); err != nil {
				return err
			}
			if !utf8.Valid(m.Data) {
				return errNotUTF8
			}
			if !yield(m) {
				return nil
			}
		}
		if isList {
			if _, err := s.Token(); err != nil {
				return err
			}
		}
	}
	if _, err := s.Token(); err != nil {
		return err
	}
	if _, err := s.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the object")
	}
	return nil
}

// listFollows looks past a key's colon, which the decoder cannot do.
func (s stream) listFollows() bool {
	var near [256]byte
	n, _ := s.Buffered().Read(near[:]) // none will do
	ahead, _ := s.source.Peek(len(near) - n)
	return bytes.HasPrefix(bytes.TrimLeft(append(near[:n], ahead...), ":"+space), []byte("["))
}
