package gitx

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agenteval/agenteval/internal/cache"
)

// distrusted holds the pairs of a repository and a ref that a stranger may have named.
var distrusted sync.Map

// Distrust has [Open] give that ref of a remote repo only if the repository can
// be read with no login. It does not contact it.
func Distrust(repo, ref string) { distrusted.Store([2]string{repo, ref}, true) }

var (
	// routing matches the settings that lead to a server and hold no login for
	// it, which a rewrite to SSH or to a URL with a user does.
	routing = regexp.MustCompile(`(?is)^(http\.(\S+\.)?(proxy\w*|sslca\w+|sslverify|sslbackend)\n|safe\.directory\n|protocol\.|url\.(https?://|file://|/)[^@\n]*\.insteadof\n)`)
	// loginVariable matches the variables that lead to a login. HOME holds .netrc.
	loginVariable = regexp.MustCompile(`^(HOME=|USERPROFILE=|NETRC=|\w+_ASKPASS=|GIT_SSL_(CERT|KEY)|GIT_CONFIG_)`)
)

// checkPublic asks url for its HEAD with no login. The cache keeps a yes, so
// that a mirror still serves offline.
func checkPublic(ctx context.Context, url string) error {
	_, err := cache.Dir(ctx, "public", cache.Key(url), func(tmp string) error {
		outside := "GIT_DIR=" + os.DevNull
		out, _ := run(ctx, tmp, nil, append(environ(), outside), nil, []string{"config", "-z", "--list"}) // then none is kept
		env := append(slices.DeleteFunc(environ(), loginVariable.MatchString), outside, "HOME="+tmp, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
		kept := slices.DeleteFunc(names(string(out)), func(setting string) bool { return !routing.MatchString(setting) })
		_, err := run(ctx, tmp, nil, append(env, asVariables(kept)...), nil, []string{"ls-remote", "--", url, "HEAD"})
		return err
	})
	if err != nil {
		return fmt.Errorf("%s could not be read without your login; if it is private, base_commit must be a hash of at least 12 digits, since by a name any dataset could take your files: %w", Display(url), err)
	}
	return nil
}

// asVariables turns the entries of "git config -z" into an environment.
func asVariables(settings []string) []string {
	env := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(settings))}
	for i, setting := range settings {
		name, value, valued := strings.Cut(setting, "\n")
		if !valued {
			value = "true"
		}
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, name), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, value))
	}
	return env
}
