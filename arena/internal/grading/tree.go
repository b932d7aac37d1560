package grading

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/internal/gitx"
)

// A tree is a task's starting files, before any sandbox holds them.
type tree struct {
	names []string
	read  func(name string) []byte // nil if there is no such file
}

func openTree(ctx context.Context, t task.Task, commit string) (tree, error) {
	if t.Repo == "" {
		files := taskFiles(t)
		return tree{slices.Collect(maps.Keys(files)), func(name string) []byte { return files[name].Data }}, nil
	}
	dir, hash, err := gitx.Open(ctx, t.Repo, commit)
	if err != nil {
		return tree{}, err
	}
	out, err := gitx.Run(ctx, dir, nil, "ls-tree", "-r", "-z", "--full-tree", "--name-only", hash)
	names := strings.Split(string(out), "\x00")
	return tree{names, func(name string) []byte {
		if !slices.Contains(names, name) {
			return nil
		}
		data, _ := gitx.Run(ctx, dir, nil, "cat-file", "blob", hash+":"+name) // a submodule has none
		return data
	}}, err
}

func (t tree) files(paths []string) (filediff.Set, error) {
	files := filediff.Set{}
	for _, name := range paths {
		if data := t.read(name); data != nil {
			files[name] = filediff.NewFile(data, 0o644)
		}
	}
	return files, nil
}
