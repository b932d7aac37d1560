// Package gitx runs the host's git so that results do not depend on the user's
// hooks, settings or environment.
package gitx

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agenteval/agenteval/internal/plain"
)

// Run runs git in dir and returns its standard output, also on failure. The
// error wraps the *exec.ExitError and holds what git complained of.
func Run(ctx context.Context, dir string, stdin []byte, args ...string) ([]byte, error) {
	env := append(environ(), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ATTR_NOSYSTEM=1")
	config := []string{"core.attributesFile=" + os.DevNull, "core.excludesFile=" + os.DevNull,
		"user.name=" + author, "user.email=" + email, "commit.gpgSign=false"}
	if _, ok := admitted.Load(dir); ok {
		config = append(config, "safe.directory="+dir)
	}
	// Git takes an empty proxy for none, whatever the repository names.
	env = append(env, "GIT_PROXY_COMMAND="+os.Getenv("GIT_PROXY_COMMAND"), "GIT_ALLOW_PROTOCOL="+protocols(ctx, dir, env, config, args))
	return run(ctx, dir, stdin, append(env, carried()...), config, args)
}

// ownUploadPack holds whether a repository names the program at the other end of a fetch.
var ownUploadPack sync.Map

// protocols lists those over which a partial clone may fetch what it lacks. Its
// settings may be a stranger's, so none is among them that would run their program.
func protocols(ctx context.Context, dir string, env, config, args []string) string {
	var which []string
	if len(args) > 0 && strings.HasPrefix(args[0], "--git-dir=") {
		which = []string{args[0]}
	}
	key := fmt.Sprint(dir, which)
	named, known := ownUploadPack.Load(key)
	if !known { // no setting of ours can override this one
		out, _ := run(ctx, dir, nil, slices.Concat(env, carried()), config, append(which, "config", "--get-regexp", `^remote\..*\.uploadpack$`)) // it fails if there is none
		if named = len(out) > 0; ctx.Err() == nil {
			ownUploadPack.Store(key, named)
		}
	}
	allowed := []string{"https", "http", "git"}
	if !named.(bool) {
		allowed = append(allowed, "ssh", "file")
	}
	if users, set := os.LookupEnv("GIT_ALLOW_PROTOCOL"); set {
		allowed = slices.DeleteFunc(allowed, func(name string) bool { return !slices.Contains(strings.Split(users, ":"), name) })
	}
	return strings.Join(allowed, ":")
}

// transfer is Run for commands that reach another repository, and so need the
// user's credential helpers, proxies and URL rewrites.
func transfer(ctx context.Context, dir string, args ...string) error {
	_, err := run(ctx, dir, nil, environ(), []string{"protocol.version=2", "fetch.fsckObjects=false",
		"fetch.unpackLimit=1", "fetch.writeCommitGraph=false", "fetch.recurseSubmodules=false"}, args)
	return err
}

// The neutral identity of commits that this package makes.
const (
	author = "Developer"
	email  = "dev@example.com"
)

func run(ctx context.Context, dir string, stdin []byte, env, config, args []string) ([]byte, error) {
	var full []string
	for _, c := range slices.Concat(config, []string{"core.hooksPath=" + os.DevNull, "core.fsmonitor=false",
		"core.logAllRefUpdates=false", "gc.auto=0", "maintenance.auto=false"}) {
		full = append(full, "-c", c)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append(full, args...)...)
	cmd.Dir, cmd.Env = dir, env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	cmd.WaitDelay = 30 * time.Second // a transport helper can outlive a killed git
	err := cmd.Run()
	switch {
	case err == nil:
		return stdout.Bytes(), nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("git is needed on PATH: %w", err)
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	if complaint := strings.TrimSpace(stderr.String()); complaint != "" {
		err = fmt.Errorf("%s (%w)", complaint, err)
	}
	return stdout.Bytes(), fmt.Errorf("git %s: %w", args[max(0, slices.IndexFunc(args, subcommand.MatchString))], err)
}

// subcommand matches the first argument that is neither an option nor its value.
var subcommand = regexp.MustCompile(`^[a-z][a-z-]*$`)

// kept matches the GIT_ variables that say how to reach a remote or where git
// is installed. The rest (GIT_DIR and GIT_INDEX_FILE inside a hook, say) would
// aim a command at the wrong repository.
var kept = regexp.MustCompile(`^GIT_(SSH|SSL_|HTTP_|PROXY_|ASKPASS=|EXEC_PATH=|ALLOW_PROTOCOL=|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_))`)

func environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !kept.MatchString(v)
	})
	return append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0")
}

// admitted holds the git folders of repositories that git has agreed to read.
// The user's safe.directory names a working tree, which does not cover them.
var admitted sync.Map

// settings holds what carried found, by environment.
var settings sync.Map

// carried returns, as variables, the user's settings that Run needs: which
// repositories of other owners may be read, as in many CI containers, and how a
// partial clone reaches its server.
func carried() []string {
	key := strings.Join(environ(), "\x00")
	if env, ok := settings.Load(key); ok {
		return env.([]string)
	}
	out, _ := run(context.Background(), os.TempDir(), nil, append(environ(), "GIT_DIR="+os.DevNull), nil,
		[]string{"config", "-z", "--get-regexp", `^(safe\.directory$|core\.sshcommand$|(credential|url|http|protocol)\.)`}) // it fails if there are none
	// These put out of force the programs that a repository's own settings name.
	neutral := []string{"core.sshCommand\n" + plain.ShellWord(cmp.Or(os.Getenv("GIT_SSH"), "ssh")), "credential.helper\n", "core.askPass\n", "core.alternateRefsCommand\ntrue"}
	env := asVariables(append(neutral, names(string(out))...))
	settings.Store(key, env)
	return env
}

// line is Run for a command that prints one line.
func line(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := Run(ctx, dir, nil, args...)
	return strings.TrimRight(string(out), "\r\n"), err
}
