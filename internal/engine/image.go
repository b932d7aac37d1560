package engine

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/guest"
)

// IDEHome is a folder of the user's that lies outside home and workspace.
const IDEHome = "/var/lib/ide"

// An Image is what a sandbox starts from.
type Image struct {
	// Key identifies the content. For what we build it is a hash of the recipe,
	// so it is the same on every machine that would build the same.
	Key string
	// Ref is the image's name in the engine, or a process sandbox's folder.
	Ref     string
	Workdir string
	// Home is empty until the image has been fitted to a user.
	Home string
	Root bool
}

// Pull returns the named image, which it pulls only if the engine lacks it.
func (d *Docker) Pull(ctx context.Context, name string) (Image, error) {
	found, err := d.client.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		d.progress("pulling the image %s", name)
		if err := d.pull(ctx, name); err != nil {
			return Image{}, fmt.Errorf("the engine has no image %s and cannot pull it: %w", name, err)
		}
		found, err = d.client.ImageInspect(ctx, name)
	}
	if err != nil {
		return Image{}, fmt.Errorf("image %s: %w", name, err)
	}
	image := Image{Key: found.ID, Ref: found.ID}
	if found.Config != nil {
		image.Workdir = found.Config.WorkingDir
	}
	return image, nil
}

func (d *Docker) pull(ctx context.Context, name string) error {
	response, err := d.client.ImagePull(ctx, name, client.ImagePullOptions{RegistryAuth: credentials(ctx, name)})
	if err != nil {
		return err
	}
	return await(response, io.Discard)
}

// credentials returns the user's login for the image's registry, if any.
func credentials(ctx context.Context, name string) (encoded string) {
	defer func() { _ = recover() }() // testcontainers panics where its own discovery fails
	if _, auth, err := testcontainers.DockerImageAuth(ctx, name); err == nil {
		encoded, _ = authconfig.Encode(auth)
	}
	return encoded
}

// await reads an engine's progress messages, among which it reports failure.
func await(messages io.ReadCloser, log io.Writer) error {
	defer messages.Close()
	for dec := json.NewDecoder(messages); ; {
		var m struct {
			Stream      string
			ErrorDetail struct{ Message string }
		}
		if err := dec.Decode(&m); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		_, _ = io.WriteString(log, m.Stream)
		if m.ErrorDetail.Message != "" {
			return errors.New(m.ErrorDetail.Message)
		}
	}
}

// cached returns the tag of the image with that key, which build makes if the
// engine lacks it. An entry in the cache stands for the image.
func (d *Docker) cached(ctx context.Context, key, parent string, build func(tag, scope string) error) (string, error) {
	scope, err := scope()
	if err != nil {
		return "", err
	}
	name := cache.Key(scope, d.id, key)
	tag := "agenteval-cache:" + name
	if _, ok := d.known.Load(tag); ok {
		return tag, nil
	}
	unlock, err := cache.Lock(ctx, name)
	if err != nil {
		return "", err
	}
	defer unlock()
	var size int64
	ensure := func() error {
		found, err := d.client.ImageInspect(ctx, tag)
		if errdefs.IsNotFound(err) {
			if err = build(tag, scope); err == nil {
				found, err = d.client.ImageInspect(ctx, tag)
			}
		}
		size = found.Size
		return err
	}
	_, err = cache.Dir(ctx, "image", name, func(dir string) error {
		if err := ensure(); err != nil {
			return err
		}
		if base, err := d.client.ImageInspect(ctx, parent); err == nil {
			size = max(0, size-base.Size)
		}
		return cache.External{Owner: d.id, Kind: "image", Name: tag, Size: size}.Record(dir)
	})
	if err == nil {
		err = ensure() // the engine may have been pruned since
	}
	if err != nil {
		return "", err
	}
	d.known.Store(tag, true)
	return tag, nil
}

// Derive returns base as fill leaves it. The image is cached under key.
func (d *Docker) Derive(ctx context.Context, base Image, key string, start func() (*Box, error), fill func(*Box) error) (Image, error) {
	image := base
	image.Key = cache.Key(base.Key, key)
	var err error
	image.Ref, err = d.cached(ctx, image.Key, base.Ref, func(tag, scope string) error {
		box, err := start()
		if err != nil {
			return err
		}
		defer box.Close()
		if err := fill(box); err != nil {
			return err
		}
		_, err = d.client.ContainerCommit(ctx, box.container, client.ContainerCommitOptions{
			Reference: tag, Changes: []string{fmt.Sprintf(`LABEL %s=%s %s=""`, CacheLabel, scope, RunLabel)},
		})
		return err
	})
	return image, err
}

// Fit returns base with a home and a working folder that belong to the user.
// The guest in guestDir does the work, and leaves no trace of its version.
func (d *Docker) Fit(ctx context.Context, base Image, guestDir, workdir string, root bool) (Image, error) {
	if base.Home != "" && base.Workdir == workdir && base.Root == root {
		return base, nil
	}
	uid, home := UserID, "/home/dev"
	if root {
		uid, home = 0, "/root"
	}
	if base.Home == "" {
		base.Home = home
	}
	base.Workdir, base.Root = workdir, root
	return d.Derive(ctx, base, cache.Key("fit 1", base.Home, workdir, fmt.Sprint(uid)),
		func() (*Box, error) {
			return d.Start(ctx, Container{Image: base.Ref, Root: true, Tools: map[string]string{guest.ToolName: guestDir}})
		},
		func(box *Box) error {
			_, err := box.Call(ctx, guest.Request{Op: guest.OpOwn, Paths: []string{base.Home, workdir, IDEHome}, UID: uid}, nil)
			return err
		})
}

func packGuest(w io.Writer, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, e := range entries {
		info, err := e.Info()
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path.Join(guest.ToolsDir, guest.ToolName, e.Name()), "/")
		if err := guest.AddFile(archive, name, filepath.Join(dir, e.Name()), info, true); err != nil {
			return err
		}
	}
	return archive.Close()
}
