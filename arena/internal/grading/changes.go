package grading

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/internal/plain"
)

const (
	// mainFiles is how many new files are held with the other changes, and
	// bulkFiles how many of the rest are loaded at once.
	mainFiles, bulkFiles = 5000, 1000
	// maxNames bounds the memory for the names of changed files: it is enough
	// for a million with names of 32 bytes.
	maxNames = 48 << 20
)

var errTooManyFiles = fmt.Errorf("the files are so many that their names exceed %d MiB", maxNames>>20)

// A changeSet is what was done to a workspace. The content is on disk, in the
// form in which it is saved: tar archives, one after another. The first holds
// the two notes below, the second is main, and the rest are the bulk.
type changeSet struct {
	archive filediff.Archive
	// main holds every change to what the task knows, and the new files that are
	// likeliest to matter. It is in the order of names.
	main  filediff.Set
	names []string
	// bulk holds the other new files, to be loaded one part at a time. They
	// stand in the way of no file that was there before.
	bulk filediff.Part
	// refused says why there is nothing to grade.
	refused string
}

// No change has such a path.
const (
	namesNote   = ".git/changed" // one that main lacks was deleted
	refusedNote = ".git/refused"
)

// newChangeSet returns the changes to names that write streams, as main and then the bulk.
func newChangeSet(names []string, refused string, write func(io.Writer) error) (*changeSet, error) {
	notes := filediff.Set{
		namesNote:   filediff.NewFile([]byte(strings.Join(names, "\x00")), 0o644),
		refusedNote: filediff.NewFile([]byte(refused), 0o644),
	}
	return readChangeSet(func(w io.Writer) error {
		if err := notes.WriteTar(w); err != nil {
			return err
		}
		return write(w)
	})
}

// readChangeSet returns the changes that write streams in their saved form.
func readChangeSet(write func(io.Writer) error) (_ *changeSet, err error) {
	c := &changeSet{}
	defer func() {
		if err != nil {
			c.archive.Close()
		}
	}()
	if c.bulk, err = c.archive.Add(write); err != nil {
		return nil, err
	}
	notes, err := c.bulk.Next()
	if err != nil {
		return nil, err
	}
	names, err := io.ReadAll(notes[namesNote].Open())
	if err != nil {
		return nil, err
	}
	c.names, c.refused = strings.FieldsFunc(string(names), func(r rune) bool { return r == 0 }), string(notes[refusedNote].Data)
	if c.main, err = c.bulk.Next(); err != nil {
		return nil, err
	}
	markDeleted(c.main, c.names)
	return c, nil
}

// refusal returns a changeSet that fails for reason, with no test run.
func refusal(reason string) (*changeSet, error) {
	return newChangeSet(nil, reason, filediff.Set{}.WriteTar)
}

// takeChanges returns what has changed in sb since before was listed.
func takeChanges(ctx context.Context, sb *fixtures.Sandbox, before listing, p *plan) (*changeSet, error) {
	touched, err := touchedSince(ctx, sb, before, p.Ignore)
	if err != nil {
		return nil, err
	}
	n := min(len(touched), prioritise(touched, before, p)+mainFiles)
	return newChangeSet(touched[:n], "", func(w io.Writer) error {
		err := sb.ReadArchive(ctx, sb.Workdir(), touched[:n], w)
		for names := range slices.Chunk(touched[n:], bulkFiles) {
			if err == nil {
				err = sb.ReadArchive(ctx, sb.Workdir(), names, w)
			}
		}
		return err
	})
}

// eachBulk loads the parts of the bulk in turn. It can be called once.
func (c *changeSet) eachBulk(do func(filediff.Set) error) error {
	for {
		files, err := c.bulk.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = do(files)
		}
		if err != nil {
			return err
		}
	}
}

// prioritise sorts changed paths by how likely they are to be the fix: those
// that the reference changes, those that touch what was there before, and then
// new files, from the least crowded folder on. It returns how many are not new.
func prioritise(names []string, before listing, p *plan) (known int) {
	folders := map[string]bool{".": true}
	for name := range before {
		for dir := path.Dir(name); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	// A new tree, such as node_modules, is one crowd.
	crowdOf := func(name string) (crowd string, replaces bool) {
		crowd = path.Dir(name)
		for dir := crowd; !folders[dir]; dir = path.Dir(dir) {
			crowd, replaces = dir, replaces || before[dir] != ""
		}
		return crowd, replaces
	}
	crowds := map[string]int32{}
	for _, name := range names {
		if crowd, _ := crowdOf(name); crowds[crowd] > 0 || len(crowds) < 10*mainFiles {
			crowds[crowd]++
		}
	}
	ranks := make([]int32, len(names))
	for i, name := range names {
		crowd, replaces := crowdOf(name)
		if _, fixed := p.Full[name]; fixed {
			ranks[i], known = -1, known+1
		} else if replaces || before[name] != "" || folders[name] {
			known++
		} else {
			ranks[i] = cmp.Or(crowds[crowd], mainFiles)
		}
	}
	sort.Sort(byRank{names, ranks})
	return known
}

type byRank struct {
	names []string
	ranks []int32
}

func (b byRank) Len() int { return len(b.names) }

func (b byRank) Less(i, j int) bool {
	return b.ranks[i] < b.ranks[j] || b.ranks[i] == b.ranks[j] && b.names[i] < b.names[j]
}

func (b byRank) Swap(i, j int) {
	b.names[i], b.names[j] = b.names[j], b.names[i]
	b.ranks[i], b.ranks[j] = b.ranks[j], b.ranks[i]
}

// fetch is read for files that an agent may have made of any size.
func fetch(ctx context.Context, archive *filediff.Archive, sb *fixtures.Sandbox, dir string, paths []string) (filediff.Set, error) {
	if len(paths) == 0 {
		return filediff.Set{}, nil
	}
	part, err := archive.Add(func(w io.Writer) error { return sb.ReadArchive(ctx, dir, paths, w) })
	if err != nil {
		return nil, err
	}
	return part.Next()
}

// markDeleted enters as deletions the paths that files lacks.
func markDeleted(files filediff.Set, paths []string) {
	for _, name := range paths {
		if !files[name].Exists() {
			files[name] = filediff.File{}
		}
	}
}

// touchedSince returns the paths that were written or removed since before was
// listed, less the ignored ones.
func touchedSince(ctx context.Context, sb *fixtures.Sandbox, before listing, ignore filediff.Ignore) (counted []string, err error) {
	if wholeMachine(sb) {
		return nil, nil
	}
	added := sync.OnceValues(func() (map[string]bool, error) { return addedForGit(ctx, sb, before, ignore) })
	var pending []string
	size := 0
	filter := func() error {
		paths, err := ignore.Filter(ctx, pending)
		if err == nil && len(paths) < len(pending) {
			var forced map[string]bool
			if forced, err = added(); err == nil && len(forced) > 0 {
				except := slices.DeleteFunc(slices.Clone(pending), func(name string) bool { return !forced[name] })
				paths, err = ignore.Except(except).Filter(ctx, pending)
			}
		}
		for _, name := range paths {
			if size += len(name) + 16; size > maxNames {
				return errTooManyFiles
			}
		}
		counted, pending = append(counted, paths...), nil
		return err
	}
	gone := maps.Clone(before)
	err = sb.ScanParts(ctx, sb.Workdir(), func(stamps map[string]string) error {
		for name, stamp := range stamps {
			if delete(gone, name); stamp != before[name] {
				pending = append(pending, name)
			}
		}
		if len(pending) < 4*mainFiles {
			return nil
		}
		return filter()
	})
	if err != nil {
		return nil, err
	}
	pending = slices.AppendSeq(pending, maps.Keys(gone))
	err = filter()
	return counted, err
}

// addedForGit returns the new files that ignore covers, but that the workspace's
// own git would commit, which an agent can bring about with git add -f or by
// editing .gitignore. Without a repository that works, there are none.
func addedForGit(ctx context.Context, sb *fixtures.Sandbox, before listing, ignore filediff.Ignore) (map[string]bool, error) {
	out := plain.Ends{Head: maxNames / 2}
	const script = "git --git-dir=.git -c core.fsmonitor= ls-files -z --cached --others --exclude-standard 2>/dev/null"
	if _, err := sb.Run(ctx, fixtures.Cmd{Args: []string{"bash", "-c", script}, Dir: sb.Workdir(), Stdout: &out, Timeout: 5 * time.Minute}); err != nil {
		return nil, err
	} else if out.Cut() {
		return nil, errTooManyFiles
	}
	added := map[string]bool{}
	names := slices.DeleteFunc(strings.Split(string(out.Bytes()), "\x00"), func(name string) bool { return name == "" || before[name] != "" })
	for part := range slices.Chunk(names, 4*mainFiles) {
		counted, err := ignore.Filter(ctx, part)
		if err != nil {
			return nil, err
		}
		for _, name := range part {
			added[name] = true
		}
		for _, name := range counted {
			delete(added, name)
		}
	}
	return added, nil
}
