package gitx

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agenteval/agenteval/internal/plain"
)

// depth bounds the history in a checkout: enough for git log and blame to be of
// use, little enough to copy into every sandbox.
const depth = "50"

// Checkout puts a commit of repo in dir, on branch main, with its recent
// ancestors. Nothing there leads to a later commit or back to repo: no object,
// tag, remote, reflog or FETCH_HEAD. Submodules and Git LFS give their files.
func Checkout(ctx context.Context, repo, commit, dir string) error {
	source, hash, err := Open(ctx, repo, commit)
	if err != nil {
		return err
	}
	format := "sha1"
	if len(hash) == 64 {
		format = "sha256"
	}
	if err := create(ctx, dir, format); err != nil {
		return err
	}
	// Open has admitted source, so it is read whoever owns it, and a partial clone may fetch what it lacks.
	serve := "GIT_NO_LAZY_FETCH=0 git -c " + plain.ShellWord("safe.directory="+source) + " upload-pack"
	// Unlike a local clone, a fetch copies only what the commit reaches.
	err = transfer(ctx, dir, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow",
		"--depth="+depth, "--upload-pack="+serve, "--", source, hash)
	if err != nil {
		return fmt.Errorf("checking out %s of %s: %w", commit, Display(repo), err)
	}
	if _, err := Run(ctx, dir, nil, "update-ref", "refs/heads/main", hash); err != nil {
		return err
	}
	if _, err := Run(ctx, dir, nil, "read-tree", "--reset", "-u", "HEAD"); err != nil {
		return err
	}
	return errors.Join(addLargeFiles(ctx, source, dir), addSubmodules(ctx, repo, source, hash, dir))
}

// Init makes all of dir's files, ignored ones too, the one commit of a new
// repository. The same files always give the same hash.
func Init(ctx context.Context, dir string) error {
	if err := create(ctx, dir, "sha1"); err != nil {
		return err
	}
	if _, err := Run(ctx, dir, nil, "add", "--all", "--force"); err != nil {
		return err
	}
	tree, err := line(ctx, dir, "write-tree")
	if err != nil {
		return err
	}
	const who = author + " <" + email + "> 1704067200 +0000"
	commit := fmt.Appendf(nil, "tree %s\nauthor %s\ncommitter %s\n\nInitial commit\n", tree, who, who)
	hash, err := Run(ctx, dir, commit, "hash-object", "-t", "commit", "-w", "--stdin")
	if err != nil {
		return err
	}
	_, err = Run(ctx, dir, nil, "update-ref", "refs/heads/main", string(hash[:len(tree)]))
	return err
}

// create makes an empty repository in which an agent can commit.
func create(ctx context.Context, dir, format string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if _, err := Run(ctx, dir, nil, "init", "--quiet", "--template=", "--initial-branch=main", "--object-format="+format); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, ".git", "info"), 0o755); err != nil {
		return err
	}
	path := filepath.Join(dir, ".git", "config")
	config, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(config, "[user]\n\tname = %s\n\temail = %s\n", author, email), 0o644)
}
