package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/guest"
)

// nonceLabel tells a volume from an earlier one of the same name. The cache entry
// for a name and nonce is made last, and so proves that the volume is full.
const nonceLabel = "agenteval.nonce"

// volume returns a volume that holds a copy of the host's folder dir. If it has
// to be filled, that is done with the image and the guest of c.
func (d *Docker) volume(ctx context.Context, c Container, dir string) (string, error) {
	scope, err := scope()
	if err != nil {
		return "", err
	}
	key, err := FolderKey(dir)
	if err != nil {
		return "", err
	}
	// A command can read this name in its mount table.
	name := "devtool-" + cache.Key(scope, key)
	if _, ok := d.known.Load(name); ok {
		return name, nil
	}
	// A volume that is evicted before its entry is pinned comes back with a new
	// nonce, hence the loop.
	for nonce := ""; ; {
		current, err := d.ensureVolume(ctx, name, scope)
		if err != nil {
			return "", fmt.Errorf("creating a volume for %s: %w", dir, err)
		}
		if current == nonce {
			d.known.Store(name, true)
			return name, nil
		}
		nonce = current
		_, err = cache.Dir(ctx, "volume", cache.Key(d.id, name, nonce), func(entry string) error {
			size, err := d.fillVolume(ctx, c, name, dir)
			if err != nil {
				return fmt.Errorf("copying %s to the engine: %w", dir, err)
			}
			return cache.External{Owner: d.id, Kind: "volume", Name: name, Version: nonce, Size: size}.Record(entry)
		})
		if err != nil {
			return "", err
		}
	}
}

// ensureVolume creates the volume unless it exists, and returns its nonce.
func (d *Docker) ensureVolume(ctx context.Context, name, scope string) (nonce string, err error) {
	for range 5 {
		// Only inspection gives the labels of a volume that predates the engine's start.
		found, err := d.client.VolumeInspect(ctx, name, client.VolumeInspectOptions{})
		switch nonce = found.Volume.Labels[nonceLabel]; {
		case nonce != "":
			return nonce, nil
		case err == nil:
			// It was pruned during a run, and the engine made an empty one to mount.
			_, err = d.client.VolumeRemove(ctx, name, client.VolumeRemoveOptions{})
			err = ignoreMissing(err)
		case errdefs.IsNotFound(err):
			_, err = d.client.VolumeCreate(ctx, client.VolumeCreateOptions{
				Name: name, Labels: map[string]string{CacheLabel: scope, nonceLabel: rand.Text()},
			})
		}
		if err != nil {
			return "", err
		}
	}
	return "", errors.New("the engine does not keep a volume's labels")
}

func (d *Docker) fillVolume(ctx context.Context, c Container, name, dir string) (int64, error) {
	box, err := d.start(ctx, Container{
		Image: c.Image, Root: true, volumes: map[string]string{"new": name}, writable: true, guestDir: c.Tools[guest.ToolName],
	})
	if err != nil {
		return 0, err
	}
	defer box.Close()
	var size counter
	_, err = box.Call(ctx, guest.Request{Op: guest.OpUnpack, Dir: path.Join(guest.ToolsDir, "new")},
		func(w io.Writer) error { return guest.Pack(io.MultiWriter(w, &size), dir, true) })
	return int64(size), err
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// FolderKey changes when anything below dir does. A folder in the cache never
// changes, so its path is enough.
func FolderKey(dir string) (string, error) {
	if name, ok := cache.Name(dir); ok {
		return cache.Key(name), nil
	}
	parts := []string{dir}
	err := filepath.Walk(dir+"/", func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			parts = append(parts, path, fmt.Sprint(info.Size(), info.Mode(), info.ModTime().UnixNano()))
		}
		return err
	})
	return cache.Key(parts...), err
}
