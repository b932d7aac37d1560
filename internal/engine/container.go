package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/agenteval/agenteval/internal/guest"
)

const (
	// UserID is the user who is not root.
	UserID          = 1000
	defaultMemoryMB = 4096
	maxProcesses    = 4096
)

// RunID is the value of RunLabel on this process's containers.
var RunID = rand.Text()

// A Container describes what to start.
type Container struct {
	Image         string
	Root, Network bool
	CPUs          float64
	MemoryMB      int
	// Tools are host folders, by their name in guest.ToolsDir. One is the guest's:
	// no image holds it, so that none changes with the guest's version.
	Tools map[string]string

	volumes  map[string]string // by their name in guest.ToolsDir
	writable bool              // the volumes are
	guestDir string            // copied in, where no volume holds the guest yet
}

// Start starts a container whose first process is the guest.
func (d *Docker) Start(ctx context.Context, c Container) (*Box, error) {
	c.volumes = map[string]string{}
	for name, dir := range c.Tools {
		var err error
		if c.volumes[name], err = d.volume(ctx, c, dir); err != nil {
			return nil, err
		}
	}
	return d.start(ctx, c)
}

func (d *Docker) start(ctx context.Context, c Container) (*Box, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	live.Lock()
	live.starting++
	err := ensureReaper()
	live.Unlock()
	defer func() {
		live.Lock()
		live.starting--
		live.Unlock()
	}()
	if err != nil {
		return nil, err
	}
	// A cancelled request could still create a container, whose ID we would not learn.
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer cancel()
	created, err := d.client.ContainerCreate(steady, d.describe(c))
	if err != nil {
		return nil, fmt.Errorf("creating a container: %w", err)
	}
	remove := func() error { return removeContainer(d.client, created.ID) }
	stream, stderr, err := d.launch(steady, created.ID, c.guestDir)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting a container: %w", err), remove())
	}
	box, err := connect(ctx, stream, stderr, func() error {
		d.awaitRemoval(created.ID)
		return remove()
	})
	if err != nil {
		return nil, err
	}
	box.container = created.ID
	return box, nil
}

func (d *Docker) describe(c Container) client.ContainerCreateOptions {
	memory := int64(cmp.Or(c.MemoryMB, defaultMemoryMB)) << 20
	config := &container.Config{
		Image: c.Image, Hostname: "dev", User: "0:0",
		Entrypoint: []string{path.Join(guest.ToolsDir, guest.ToolName, guest.Name)}, Cmd: []string{"serve"},
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
		Labels:      map[string]string{RunLabel: RunID},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
	host := &container.HostConfig{
		AutoRemove: true, Init: new(false),
		LogConfig:   container.LogConfig{Type: "none"},
		SecurityOpt: []string{"no-new-privileges"},
		Resources: container.Resources{
			Memory: memory, MemorySwap: memory, PidsLimit: new(int64(maxProcesses)),
			NanoCPUs: int64(min(c.CPUs, float64(d.cpus)) * 1e9),
		},
	}
	if !c.Root {
		config.User, host.CapDrop = fmt.Sprintf("%d:%[1]d", UserID), []string{"ALL"}
	}
	if !c.Network {
		host.NetworkMode, host.ExtraHosts = "none", []string{"dev:127.0.0.1"}
	}
	for name, volume := range c.volumes {
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeVolume, Source: volume, Target: path.Join(guest.ToolsDir, name),
			ReadOnly: !c.writable, VolumeOptions: &mount.VolumeOptions{NoCopy: true},
		})
	}
	return client.ContainerCreateOptions{Config: config, HostConfig: host}
}

// launch attaches before it starts the container, so that no byte is missed and
// the container cannot outlive the stream.
func (d *Docker) launch(ctx context.Context, id, guestDir string) (io.ReadWriteCloser, *Tail, error) {
	if guestDir != "" {
		archive := pipe(func(w io.Writer) error { return packGuest(w, guestDir) })
		defer archive.Close()
		if _, err := d.client.CopyToContainer(ctx, id, client.CopyToContainerOptions{DestinationPath: "/", Content: archive}); err != nil {
			return nil, nil, err
		}
	}
	attached, err := d.client.ContainerAttach(ctx, id, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, nil, err
	}
	if _, err := d.client.ContainerStart(ctx, id, client.ContainerStartOptions{}); err != nil {
		attached.Close()
		return nil, nil, err
	}
	stderr := new(Tail)
	stdout := pipe(func(w io.Writer) error {
		_, err := stdcopy.StdCopy(w, stderr, attached.Reader)
		return err
	})
	return duplex{stdout, attached.Conn, func() error {
		attached.Close()
		return stdout.Close()
	}}, stderr, nil
}

// awaitRemoval gives a container whose stream has closed a moment to end by
// itself, which costs the engine less than a forced removal.
func (d *Docker) awaitRemoval(id string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	wait := d.client.ContainerWait(ctx, id, client.ContainerWaitOptions{Condition: container.WaitConditionRemoved})
	select {
	case <-wait.Result:
	case <-wait.Error:
	}
}

// removeContainer returns once the container is gone. The engine is usually
// removing it already, and refuses a second removal meanwhile.
func removeContainer(cli *client.Client, id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for {
		_, err := cli.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		if ignoreMissing(err) == nil {
			return nil
		}
		if ctx.Err() != nil || client.IsErrConnectionFailed(err) {
			return fmt.Errorf("removing container %.12s: %w", id, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func ignoreMissing(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// pipe returns a reader of what write writes.
func pipe(write func(io.Writer) error) io.ReadCloser {
	r, w := io.Pipe()
	go func() { w.CloseWithError(write(w)) }()
	return r
}
