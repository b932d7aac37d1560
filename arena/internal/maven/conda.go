package maven

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/plain"
	"github.com/agenteval/agenteval/internal/redact"
)

// condaClient returns the name of the user's client, or "".
func condaClient() string {
	for _, client := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(client); err == nil {
			return client
		}
	}
	return ""
}

// Conda runs the user's own client on conda-forge.
func Conda(ctx context.Context, verb string, args ...string) ([]byte, error) {
	client := condaClient()
	if client == "" {
		return nil, errors.New("with micromamba, mamba or conda on PATH, one would be taken from conda-forge")
	}
	out, err := exec.CommandContext(ctx, client, slices.Concat([]string{verb, "--override-channels", "-c", "conda-forge"}, args)...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s %s failed on conda-forge: %w: %s", client, verb, err, plain.Cut(string(redact.Bytes(out)), 0, 500))
	}
	return out, nil
}

// FromConda returns a cached copy of the folder whose bin holds a package's program.
func FromConda(ctx context.Context, spec, program string) (string, error) {
	return cache.Dir(ctx, program, cache.Key("conda-forge", spec), func(dir string) error {
		scratch, err := cache.TempDir("conda")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		prefix := filepath.Join(scratch, "env")
		if _, err := Conda(ctx, "create", "-y", "-q", "--no-deps", "-p", prefix, spec); err != nil {
			return err
		}
		found, err := filepath.EvalSymlinks(filepath.Join(prefix, "bin", program))
		if err != nil {
			return fmt.Errorf("conda-forge's %s has no %s: %w", spec, program, err)
		}
		return os.CopyFS(dir, os.DirFS(filepath.Dir(filepath.Dir(found))))
	})
}
