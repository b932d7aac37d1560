package redact

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// A shorter value stands in ordinary text too, so it is hidden only beside its name.
const minSecret = 7

// A secret is a value that the user gave us.
type secret struct {
	name  string // of its variable
	value string
	// before and after must stand around a short value.
	before, after string
	// guessed says that only a name or a place gave it away, so it may be public.
	guessed bool
}

// known is never changed once it is published.
type known struct {
	secrets []secret
	// escapable is set when JSON has a short escape for a character of a secret.
	escapable bool
}

func (k *known) add(s secret) {
	k.secrets = append(slices.Clip(k.secrets), s)
	k.escapable = k.escapable || strings.ContainsAny(s.value, shortEscaped)
}

func (k *known) has(s secret) bool {
	return slices.ContainsFunc(k.secrets, func(old secret) bool {
		return old.value == s.value && old.before == s.before && (s.guessed || !old.guessed)
	})
}

var (
	publishing sync.Mutex
	published  atomic.Pointer[known]
)

func load() *known {
	if k := published.Load(); k != nil {
		return k
	}
	return &known{}
}

// KeyVariables hold the vendors' keys, which are secrets without anyone having to say so.
var KeyVariables = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
	"OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY",
}

func vendorKeys(yield func(name, value string) bool) {
	for _, name := range KeyVariables {
		// os.Getenv would add a line to go test's log of inputs on every call.
		value, _ := syscall.Getenv(name)
		if value = strings.TrimSpace(value); IsSecret(value) && !yield(name, value) {
			return
		}
	}
}

// current returns the known secrets, with the keys that the environment holds now.
func current() *known {
	for name, value := range vendorKeys {
		learn(secret{name: name, value: value})
	}
	return load()
}

// IsSecret tells a key or a password from a stand-in for one, such as "dummy",
// "password" or "not-needed", which ordinary text holds too.
func IsSecret(value string) bool { return len(value) >= minSecret && !isStandIn(value) }

// Secret hides value from now on, unless it is a stand-in. Space around it is
// no part of it, and each line of it is a secret too.
func Secret(value string) { learn(secret{name: "secret", value: value}) }

// Credential is [Secret] for a variable that the user calls a credential. A
// setting that goes with one, such as AWS_REGION, is left alone.
func Credential(name, value string) {
	if !describesSecret(nameWords(name)) {
		learn(secret{name: name, value: value})
	}
	Variable(name, value)
}

func learn(s secret) {
	s.value = strings.TrimSpace(s.value)
	if len(s.value) >= minSecret {
		s.before, s.after = "", ""
	} else if len(s.value) < 4 || s.before == "" {
		return
	}
	if load().has(s) || isStandIn(s.value) {
		return
	}
	forms := []string{s.value}
	if strings.Contains(s.value, "\n") {
		for line := range strings.Lines(s.value) {
			if line = strings.TrimSpace(line); len(line) >= minSecret && !framing.MatchString(line) {
				forms = append(forms, line)
			}
		}
	} else {
		forms = append(forms, url.QueryEscape(s.value), strings.TrimPrefix(url.UserPassword("", s.value).String(), ":"))
		forms = append(forms, inBase64(s.value)...)
	}
	publishing.Lock()
	defer publishing.Unlock()
	k := *load()
	for _, s.value = range forms {
		if !k.has(s) {
			k.add(s)
		}
	}
	published.Store(&k)
}

// inBase64 returns the characters that value alone decides in an encoded text,
// such as a Basic login, at each of its three offsets.
func inBase64(value string) (forms []string) {
	const shortest = 9 // or the form could stand in other data by chance
	for offset := 0; offset < 3 && len(value) >= shortest; offset++ {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
		forms = append(forms, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
	}
	return forms
}

// framing matches the lines that every key file has: PEM's armour, and JSON's fields.
var framing = regexp.MustCompile(`^-----|^"[^"]*":`)
