package engine

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/moby/moby/client"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/guest"
)

var fromLine = regexp.MustCompile(`(?im)^[\s\x{FEFF}]*FROM[ \t]+(?:--\S+[ \t]+)*(\S+)(?:[ \t]+AS[ \t]+(\S+))?`)

// Build builds a Dockerfile, with its folder as the context. The image is cached
// by the content of that folder and of the images that it starts from.
func (d *Docker) Build(ctx context.Context, dockerfile string, timeout time.Duration) (Image, error) {
	text, err := bounded.Document.ReadFile(dockerfile)
	if err != nil {
		return Image{}, fmt.Errorf("reading the Dockerfile: %w", err)
	}
	hash := sha256.New()
	if err := packContext(hash, dockerfile, true); err != nil {
		return Image{}, err
	}
	var parent string
	stages := map[string]bool{"scratch": true}
	for _, m := range fromLine.FindAllStringSubmatch(string(text), -1) {
		// The same words can open a line of Python in a RUN step, so a failure
		// here is left for the build to report.
		if name := m[1]; !stages[strings.ToLower(name)] && !strings.Contains(name, "$") {
			if base, err := d.Pull(ctx, name); err == nil {
				parent = base.Ref
				fmt.Fprint(hash, base.Key)
			}
		}
		stages[strings.ToLower(m[2])] = true
	}
	key := cache.Key(string(hash.Sum(nil)), filepath.Base(dockerfile))
	tag, err := d.cached(ctx, key, parent, func(tag, scope string) error {
		d.progress("building %s", dockerfile)
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took more than its limit of %s", timeout))
		defer cancel()
		archive := pipe(func(w io.Writer) error { return packContext(w, dockerfile, false) })
		defer archive.Close()
		var log Tail
		result, err := d.client.ImageBuild(ctx, archive, client.ImageBuildOptions{
			Tags: []string{tag}, Dockerfile: filepath.Base(dockerfile), Remove: true, ForceRemove: true,
			Labels: map[string]string{CacheLabel: scope},
		})
		if err == nil {
			err = await(result.Body, &log)
		}
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		said := log.String()
		return fmt.Errorf("building %s: %w\n%s", dockerfile, err, strings.TrimSpace(said[max(0, len(said)-3000):]))
	})
	if err != nil {
		return Image{}, err
	}
	image, err := d.Pull(ctx, tag)
	image.Key = key
	return image, err
}

// timeless hides the time at which a file was checked out from a hash.
type timeless struct{ fs.FileInfo }

func (timeless) ModTime() time.Time { return time.Time{} }

func packContext(w io.Writer, dockerfile string, forHash bool) error {
	dir, err := filepath.EvalSymlinks(filepath.Dir(dockerfile))
	if err != nil {
		return err
	}
	var patterns []string
	if f, err := os.Open(filepath.Join(dir, ".dockerignore")); err == nil {
		defer f.Close()
		if patterns, err = ignorefile.ReadAll(f); err != nil {
			return err
		}
	}
	ignore, err := patternmatcher.New(patterns)
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(dir, ".dockerignore"), err)
	}
	archive := tar.NewWriter(w)
	err = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		name, _ := filepath.Rel(dir, path)
		if ignored, _ := ignore.MatchesOrParentMatches(name); ignored && name != filepath.Base(dockerfile) {
			if info.IsDir() && !ignore.Exclusions() {
				return filepath.SkipDir
			}
			return nil
		}
		if info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return nil
		}
		if forHash {
			info = timeless{info}
		}
		return guest.AddFile(archive, name, path, info, true)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}
