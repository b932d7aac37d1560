package redact

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Variables is [Variable] for each, but for a password that only repeats the
// name of its user or its database, as those of throw-away services do.
func Variables(env map[string]string) {
	var names []string
	for name, value := range env {
		if accountName.MatchString(name) && secrecy(name) == noSecret {
			names = append(names, value)
		}
	}
	for name, value := range env {
		if secrecy(name) == noSecret || !slices.Contains(names, value) {
			Variable(name, value)
		}
	}
}

var accountName = regexp.MustCompile(`(?i)(?:USER|USERNAME|DB|DATABASE|DB_NAME)$`)

// Variable hides a value whose name is a usual one for a secret and, whatever
// the name, the passwords and keys in a URL, a DSN, a header or a list of options.
func Variable(name, value string) {
	guess(name, name, name+"=", value)
	within(name, value, anyToken)
}

// URL hides the password and the keys in an address.
func URL(address string) { within("url", address, anyToken) }

// Arguments hides the secrets on a command line, as in --token x, --api-key=x,
// PASSWORD=x, a header or a URL.
func Arguments(args []string) {
	const name = "argument"
	for i, arg := range args {
		var flag string
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-") {
			flag = args[i-1]
		}
		switch {
		case flag == "-u" || flag == "--user":
			if user, password, ok := strings.Cut(arg, ":"); ok {
				learn(secret{name: name, value: password, before: user + ":", guessed: true})
			}
		case flag == "-H" || strings.HasPrefix(flag, "--header") || strings.HasPrefix(arg, "--header") || isJSON(arg) && flag != "":
			within(name, arg, anyToken)
			continue
		}
		guess(name, flag, flag+" ", arg)
		if strings.ContainsAny(arg, " \n") && !connectionString.MatchString(arg) {
			within(name, arg, realToken) // a script or a prompt, which may speak of passwords
		} else {
			within(name, arg, anyToken)
		}
	}
}

// File hides the secrets in a file of a kind that is made to hold some.
func File(name, content string) {
	if secretsFile.MatchString(path.Base(name)) {
		within("file", content, anyToken)
	}
}

var (
	secretsFile      = regexp.MustCompile(`^(?:\.env(?:\.local)?|\.npmrc|\.pypirc|\.git-credentials|\.?credentials(?:\.json|\.toml)?|auth\.json|\.?mcp\.json|hosts\.yml)$`)
	connectionString = regexp.MustCompile(`^(?:[\w-]+=\S+(?: +|$))+$|^(?:[\w ]+=[^;\n]*(?:;|$)){2,}$`)

	urlPassword = regexp.MustCompile(`(?:://|^)([^\s:/@]*:)(\S+?)@[^\s@/,;?"']*(?:[\s/,;?"']|$)`)
	// A password may hold an @ and a slash, which hides where it ends.
	urlLongPassword = regexp.MustCompile(`://([^\s:/@]*:)([^\s,]+)@`)
	notPassword     = regexp.MustCompile(`^(?://|\d+[/?#])`)
	urlUser         = regexp.MustCompile(`://([^\s:/@]+)(?::[^\s/@]*)?@`)
	urlPath         = regexp.MustCompile(`https?://[^\s/]+(/[^\s?#"']+)`)
	pathKey         = regexp.MustCompile(`^[0-9a-f]{32}$|^[\w=-]{24,}$`)
	assignment      = regexp.MustCompile(`([A-Za-z_][\w.-]*)["']?[ \t]*[=:][ \t]*|\B--([A-Za-z][\w-]*)[ \t]+`)
	assigned        = regexp.MustCompile(`^(?:"([^"]*)"|'([^']*)'|((?i:bearer |basic |token )?[^\s&;"']+))`)
	scheme          = regexp.MustCompile(`^(?i:bearer|basic|token) +`)
	issuedKey       = regexp.MustCompile(`\b(?:gh[pousr]_|github_pat_|glpat-|xox[abpr]-|[sr]k_live_|sk-|hf_|npm_|AIza)[\w-]{16,}`)
)

// within hides the secrets inside text. Those that only a name gives away must be likely too.
func within(variable, text string, likely func(string) bool) {
	found := func(value string) { learn(secret{name: variable, value: value, guessed: true}) }
	for _, key := range issuedKey.FindAllString(text, -1) {
		if realToken(key) {
			found(key)
		}
	}
	passwords := urlPassword.FindAllStringSubmatch(strings.ReplaceAll(text, "://", " ://"), -1)
	for _, m := range append(passwords, urlLongPassword.FindAllStringSubmatch(text, -1)...) {
		bare := !strings.HasPrefix(m[0], "://") // as in MySQL's user:password@tcp(host)/name
		if notPassword.MatchString(m[2]) || m[1] == m[2]+":" || bare && strings.Contains(m[0], "@sha256:") {
			continue
		}
		for _, password := range decodings(m[2]) {
			learn(secret{name: variable, value: password, before: m[1], after: "@", guessed: true})
		}
	}
	for _, m := range urlUser.FindAllStringSubmatch(text, -1) {
		if realToken(m[1]) {
			found(m[1])
		}
	}
	for _, m := range urlPath.FindAllStringSubmatch(text, -1) { // as in a webhook's address
		for segment := range strings.SplitSeq(m[1], "/") {
			if pathKey.MatchString(segment) && (len(segment) == 32 && realToken(segment) || jumbled(segment)) {
				found(segment)
			}
		}
	}
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		start := max(at[2], at[4])
		name := text[start:max(at[3], at[5])]
		if secrecy(name) == noSecret || strings.HasSuffix(text[:start], "://") {
			continue
		}
		if m := assigned.FindStringSubmatch(text[at[1]:]); m != nil {
			for _, value := range decodings(strings.TrimSuffix(cmp.Or(m[1], m[2], m[3]), ",")) {
				if likely(scheme.ReplaceAllString(value, "")) && !strings.HasPrefix(value, "-") {
					guess(variable, name, text[start:at[1]], value)
				}
			}
		}
	}
}

func decodings(value string) []string {
	if plain, err := url.PathUnescape(value); err == nil && plain != value {
		return []string{value, plain}
	}
	return []string{value}
}

// guess hides value, which stands after before, if its name says so and it could be a secret.
func guess(variable, name, before, value string) {
	level := secrecy(name)
	if level == noSecret {
		return
	}
	value = scheme.ReplaceAllString(strings.TrimSpace(value), "")
	if isPath(value) || slices.Contains(nameWords(name), strings.ToLower(value)) || level == maybeSecret && (len(value) < minSecret || setting.MatchString(value)) {
		return
	}
	learn(secret{name: variable, value: value, before: before, guessed: true})
}

// How sure a name is to be a secret's.
const (
	noSecret = iota
	maybeSecret
	sureSecret
)

var (
	nameWord = regexp.MustCompile(`[A-Z]*[a-z]+|[A-Z]+`)
	// These match one word of a name, or the end of one, as in PGPASSWORD.
	sureWord  = regexp.MustCompile(`(?:password|passwd|passphrase|secret|apikey|apitoken|accesskey|privatekey|authtoken|accesstoken)s?$|^(?:pass|pwd|pw|psk|pgpass|dbpass|sshpass)$`)
	maybeWord = regexp.MustCompile(`token$|^(?:(?:license|master|secret|app|auth|ssh|signing|encryption)?keys?|pat|auth|authorization|bearer|jwt|cookie|credentials?|creds|sig|signature|salt|pepper)$`)
	// setting matches a plain word or two, a number or a URL with nothing in it, as in CACHE_KEY=main.
	setting = regexp.MustCompile(`^(?:[a-z_.]{1,15}|[A-Z_]{1,15}|[A-Z][a-z]{1,14}|[\d.]{1,9}|<.*>|\w+://[^@?]*)$`)

	// A name that ends in one of these says something about a secret, and is not one.
	descriptions = strings.Fields(`path file filename dir directory folder name names id type kind method mode provider
		format algorithm alg header prefix length len size limit count budget ttl timeout expiry seconds ms enabled
		disabled required env var helper command cmd sock host port domain user username region location model version`)
	// A key or a token of one of these kinds is no secret.
	kinds = strings.Fields(`public publishable cache sort primary foreign partition routing project object idempotency
		eos bos pad unk sep mask stop max min`)
	// A value made of these words alone stands in for a secret.
	standInWords = strings.Fields(`a admin any anything api change changeit changeme database db default dev development disabled dummy
		empty enabled example fake false foo bar foobar guest here key litellm llama lm lmstudio local localhost me minio minioadmin mock mongo my mysql
		mypassword mysecret needed no none not null ollama optional pass passwd password placeholder postgres postgresql redis
		replace required root sample secret set sk studio test testing testpass testpassword token true unset unused used user value your`)
)

func nameWords(name string) []string {
	words := nameWord.FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func describesSecret(words []string) bool {
	return len(words) > 1 && slices.Contains(descriptions, words[len(words)-1]) && !slices.Equal(words[len(words)-2:], []string{"secret", "id"})
}

func secrecy(name string) int {
	words := nameWords(name)
	if name == "PWD" || describesSecret(words) {
		return noSecret
	}
	level := noSecret
	for i, word := range words {
		previous := words[max(i-1, 0)]
		switch last := i == len(words)-1; {
		case last && (sureWord.MatchString(word) || sureWord.MatchString(previous+word)):
			return sureSecret
		case sureWord.MatchString(word), maybeWord.MatchString(word) && !slices.Contains(kinds, previous):
			level = maybeSecret
		}
	}
	return level
}

var reference = regexp.MustCompile(`^\$(?:\{[^}]*\}|[A-Z_]+|\(.*\))$`)

func isStandIn(value string) bool {
	if len(value) > 40 {
		return false
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune("-_ .<>", r) }) {
		if !slices.Contains(standInWords, word) && strings.Trim(word, "x*") != "" {
			return value[0] == '$' && reference.MatchString(value)
		}
	}
	return true
}

var pathShape = regexp.MustCompile(`^(?:~|\.{1,2}|\$HOME)?(?:/[\w.@-]+){2,}/?$|^[\w./~-]+\.(?:json|pem|key|txt|ya?ml)$`)

// isPath tells a file's name from base64 that happens to start with a slash.
func isPath(value string) bool { return pathShape.MatchString(value) && !jumbled(value) }

// jumbled reports whether upper and lower case alternate as they do in no words.
func jumbled(s string) bool {
	changes := 0
	for i := 1; i < len(s); i++ {
		if unicode.IsUpper(rune(s[i])) && (unicode.IsLower(rune(s[i-1])) || unicode.IsDigit(rune(s[i-1]))) {
			changes++
		}
	}
	return changes >= 3 && changes*8 >= len(s)
}

func anyToken(string) bool { return true }

var exampleWord = regexp.MustCompile(`(?i)(?:^|[^a-z0-9])(?:test|example|dummy|fake|your|sample|mock|invalid|expired)[^a-z0-9]`)

// realToken tells what a service issues from what people write in tests and manuals.
func realToken(value string) bool {
	return len(value) >= 16 && (jumbled(value) || strings.ContainsAny(value, "0123456789") && !exampleWord.MatchString(value))
}
