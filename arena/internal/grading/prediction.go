package grading

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/fixtures"
)

// apply returns the changes of a patch, which gets no further than an agent would with the same files.
func (w *Work) apply(ctx context.Context, patch string) (_ filediff.Set, notes []string, err error) {
	ref, err := w.env.reference(ctx)
	if err != nil {
		return nil, nil, err
	}
	old, changes, note, err := filediff.Checkout{
		Read: func(paths []string) (filediff.Set, error) {
			clean, err := w.clean()
			if err != nil {
				return nil, err
			}
			return read(ctx, clean, paths)
		},
		Pack: func(hashes []string) ([]byte, error) { return w.pack(ctx, hashes) },
	}.Predict(ctx, patch)
	if err != nil {
		return nil, nil, err
	} else if note != "" {
		notes = []string{note}
	}
	added := slices.DeleteFunc(changes.Paths(), func(name string) bool { return old[name].Exists() })
	counted, err := ref.Ignore.Except(added).Filter(ctx, changes.Paths())
	kept := filediff.Set{}
	for _, name := range counted {
		kept[name] = changes[name]
	}
	return kept, notes, err
}

// pack returns those of the blobs that the task's history has. Without git it has none.
func (w *Work) pack(ctx context.Context, hashes []string) ([]byte, error) {
	const script = `git cat-file --batch-check='%(objectname) %(objecttype)' | sed -n 's/ blob$//p' | git pack-objects -q --stdout`
	clean, err := w.clean()
	if err != nil {
		return nil, err
	}
	var pack bytes.Buffer
	_, err = clean.Run(ctx, fixtures.Cmd{
		Args: []string{"bash", "-c", script}, Stdin: []byte(strings.Join(hashes, "\n") + "\n"),
		Stdout: &pack, Stderr: io.Discard, Timeout: 5 * time.Minute,
	})
	return pack.Bytes(), err
}
