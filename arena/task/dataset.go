package task

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/tidwall/gjson"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/redact"
	"github.com/agenteval/agenteval/internal/textfile"
)

const (
	maxBadRecords = 100_000
	maxMembers    = 1_000_000 // of an object around the records, outside their list
	// A compressed file may unpack to maxRatio times its size, and always to minUnpacked.
	maxRatio                 = 100
	minUnpacked bounded.Size = 512 << 20
)

// problems collects what is wrong with the things that are loaded.
type problems struct {
	bad     bounded.Errors
	stopped bounded.Errors // why files were not read to their end, which must not be lost among the bad
}

func (p *problems) err() error { return errors.Join(p.bad.Err(), p.stopped.Err()) }

func (p *problems) add(where, noun, id string, err error) {
	if err != nil && id != "" {
		err = fmt.Errorf("%s %s: %w", noun, id, err)
	}
	if err != nil {
		p.bad.Add(fmt.Errorf("%s: %w", where, err))
	}
}

// eachRecord calls read for every record in the JSON, JSON Lines or Parquet file
// at path, which errors call name, until too many are bad.
func (p *problems) eachRecord(path, name, noun string, read func(r *record, where string) error) {
	err := func() error {
		file, size, err := bounded.Dataset.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		all, err := openRecords(file, size)
		if err != nil {
			return err
		}
		before := p.bad.Len()
		for rec := range all {
			if errors.Is(rec.Err, bounded.ErrExceeded) {
				return fmt.Errorf("%s, and all after it, is not read: %w", rec.Where, rec.Err)
			}
			where := name + ", " + rec.Where
			r, err := parseRecord(rec)
			if err == nil {
				err = read(r, where)
			}
			if p.add(where, noun, r.id, err); p.bad.Len()-before > maxBadRecords {
				return fmt.Errorf("nothing after %s is read: %w", rec.Where, bounded.Exceeded("too many bad records", maxBadRecords, "in a file"))
			}
		}
		return nil
	}()
	if err != nil {
		p.stopped.Add(fmt.Errorf("%s: %w", name, err))
	}
}

func openRecords(file io.ReaderAt, size int64) (iter.Seq[textfile.Record], error) {
	first := func(n int64) io.Reader { return io.NewSectionReader(file, 0, n) }
	head, err := io.ReadAll(first(64))
	if err != nil {
		return nil, err
	}
	unpacked := min(max(bounded.Size(size*maxRatio), minUnpacked), bounded.Dataset)
	switch {
	case bytes.HasPrefix(head, []byte("version https://git-lfs")):
		return nil, errors.New("this is a Git LFS pointer, not the data; run `git lfs pull`")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		// Unpacking alone is quick, so a file that starts as a bomb is refused before any of it is parsed.
		start, err := gzip.NewReader(first(int64(minUnpacked / maxRatio)))
		if err != nil {
			return nil, err
		}
		if _, err := io.Copy(io.Discard, minUnpacked.Reader(start)); errors.Is(err, bounded.ErrExceeded) {
			return nil, fmt.Errorf("unpacked, it is %w, or %d times the packed size; unpack it yourself if it is sound", err, maxRatio)
		}
		return jsonRecords(func() io.Reader {
			_ = start.Reset(first(size)) // its header was read above
			return unpacked.Reader(start)
		}), nil
	case !bytes.HasPrefix(head, []byte("PAR1")):
		return jsonRecords(func() io.Reader { return first(size) }), nil
	case textfile.Parquet == nil:
		return nil, errors.New(`this is a Parquet file; to read it, add import _ "github.com/agenteval/agenteval/arena/task/parquet"`)
	}
	return textfile.Parquet(file, size, unpacked), nil
}

// jsonRecords yields the records in the text that each call of open starts anew.
func jsonRecords(open func() io.Reader) iter.Seq[textfile.Record] {
	return func(yield func(textfile.Record) bool) {
		first := true
		for rec := range textfile.Records(open(), bounded.Record) {
			switch {
			case first && errors.Is(rec.Err, bounded.ErrExceeded): // it may be one object around all the records
				unwrap(rec, open(), yield)
				return
			case rec.Err == nil && rec.Data[0] == '{' && !gjson.GetBytes(rec.Data, "instance_id").Exists():
				if !unwrap(rec, bytes.NewReader(rec.Data), yield) {
					return
				}
			case !yield(rec):
				return
			}
			first = false
		}
	}
}

// unwrap yields the records in an object that has them in a list, or that is
// keyed by instance ID. Anything else is yielded whole. It reports whether to go on.
func unwrap(whole textfile.Record, object io.Reader, yield func(textfile.Record) bool) bool {
	members, found, keyed, inList := 0, false, false, false
	for m := range textfile.Members(object, bounded.Record) {
		if m.Err != nil && found {
			return yield(m.Record)
		} else if m.Err != nil || m.Key == "instance_id" {
			return yield(whole)
		}
		if !keyed && m.Index <= 0 {
			isRecord := gjson.GetBytes(m.Data, "[instance_id,problem_statement,model_patch]").Raw != "[]"
			keyed, inList = isRecord && m.Index < 0 && members == 0 && !found, isRecord && m.Index == 0
		}
		if inList {
			m.Where, m.Key = fmt.Sprintf("%.200s[%d]", redact.String(m.Key), m.Index), ""
		} else if members++; members > maxMembers {
			return yield(textfile.Record{Where: whole.Where, Err: bounded.Exceeded("too large", maxMembers, "members of one object")})
		} else if m.Where = fmt.Sprintf("key %q", m.Key); !keyed {
			continue
		}
		if found = true; !yield(m.Record) {
			return false
		}
	}
	return found || yield(whole)
}
