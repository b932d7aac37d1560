package filediff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Checkout is what a prediction is applied to.
type Checkout struct {
	// Read returns those of the paths that exist.
	Read func(paths []string) (Set, error)
	// Pack returns a git pack of those of the blobs that its history has.
	Pack func(hashes []string) ([]byte, error)
}

// Predict applies a patch as SWE-bench's harness does: exactly, or else by a
// three-way merge, or else with fuzz. The note says what it took.
func (c Checkout) Predict(ctx context.Context, patch string) (old, changes Set, note string, err error) {
	paths, err := Touched(ctx, patch)
	if err == nil && len(paths) > 0 {
		if old, err = c.Read(paths); err == nil {
			changes, err = Apply(ctx, old, patch)
		}
	}
	if !errors.Is(err, ErrRejected) {
		return old, changes, "", err
	}
	const inexact = "git apply refused the patch, so it was applied as SWE-bench does: "
	refusal := err
	if old != nil {
		if changes, err = c.merge(ctx, old, patch); !errors.Is(err, ErrRejected) {
			return old, changes, inexact + "by a three-way merge", err
		}
	}
	old, changes, notes, err := c.fuzz(ctx, patch)
	if errors.Is(err, ErrRejected) {
		err = fmt.Errorf("%w; with fuzz it still %s", refusal, err.Error())
	}
	const maxNotes = 10
	if len(notes) > maxNotes {
		notes = append(notes[:maxNotes], fmt.Sprintf("and %d more", len(notes)-maxNotes))
	}
	return old, changes, inexact + cmp.Or(strings.Join(notes, "; "), "with its damaged context and headers overlooked"), err
}

var oldBlob = regexp.MustCompile(`(?m)^index ([0-9a-f]{4,64})\.\.`)

func (c Checkout) merge(ctx context.Context, old Set, patch string) (Set, error) {
	var hashes []string
	for _, m := range oldBlob.FindAllStringSubmatch(patch, -1) {
		hashes = append(hashes, m[1])
	}
	if len(hashes) == 0 {
		return nil, ErrRejected
	}
	pack, err := c.Pack(hashes)
	if err != nil {
		return nil, err
	} else if len(pack) == 0 {
		return nil, ErrRejected
	}
	return apply(ctx, old, patch, pack)
}

func (c Checkout) fuzz(ctx context.Context, patch string) (old, changes Set, notes []string, err error) {
	all, err := sections(patch)
	if err != nil {
		return nil, nil, nil, err
	}
	var paths []string
	for _, s := range all {
		for _, path := range []string{s.from, s.to} {
			if path != "" && !s.stub {
				paths = append(paths, path)
			}
		}
	}
	if len(all) == 0 || slices.ContainsFunc(paths, func(path string) bool { return !Trackable(path) }) {
		return nil, nil, nil, fmt.Errorf("%w: it must name files of the repository", ErrRejected)
	}
	slices.Sort(paths)
	if old, err = c.Read(slices.Compact(paths)); err != nil {
		return nil, nil, nil, err
	}
	files := old.With(nil)
	for _, s := range all {
		more, err := s.apply(ctx, files)
		if err != nil {
			return nil, nil, nil, err
		}
		notes = append(notes, more...)
	}
	// Git refuses what no tree can hold, such as a file below another.
	exact, err := Diff(ctx, old, files.Without(old))
	if err == nil {
		changes, err = Apply(ctx, old, exact)
	}
	return old, changes, notes, err
}

// apply makes the section's change in files.
func (s *section) apply(ctx context.Context, files Set) (notes []string, err error) {
	if s.binary {
		changes, err := Apply(ctx, Set{s.name(): files[cmp.Or(s.from, s.to)]}, s.text.String())
		files[s.name()] = changes[s.name()]
		return nil, err
	}
	if s.stub && s.to != "" {
		return []string{fmt.Sprintf("%s is left out, since the patch lacks its content", s.to)}, nil
	} else if s.stub || s.name() == "" {
		return []string{fmt.Sprintf("%s is kept, since the patch lacks its content", s.from)}, nil
	}
	if s.from != "" && s.to != "" && !s.renamed && !strings.HasPrefix(s.text.String(), "diff --git ") {
		// Outside git, one of the two names is that of a backup.
		if files[s.to].Exists() {
			s.from = s.to
		}
		s.to = s.from
	}
	before := files[s.from]
	content, notes, err := s.patched(string(before.Data))
	after := NewFile([]byte(content), cmp.Or(s.mode, before.Mode))
	switch {
	case s.to == "" && !before.Exists(), err == nil && s.from == "" && after.Equal(files[s.to]):
		return []string{s.name() + " was so already"}, nil
	case err != nil:
		return nil, err
	case s.from != "" && !before.Exists() && (len(s.hunks) == 0 || len(s.hunks[0].old) > 0):
		return nil, fmt.Errorf("%w: %s does not exist", ErrRejected, s.from)
	case s.to != s.from && files[s.to].Exists():
		return nil, fmt.Errorf("%w: %s already exists", ErrRejected, s.to)
	case s.to == "" && content != "":
		return nil, fmt.Errorf("%w: %s holds more than the patch deletes", ErrRejected, s.from)
	}
	if s.to == "" || s.renamed {
		files[s.from] = File{}
	}
	if s.to != "" {
		files[s.to] = after
	}
	return notes, nil
}
