package maven

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/agenteval/agenteval/arena/internal/registry"
)

// A Host is how the user's own Maven is set up on this machine.
type Host struct {
	settings   settings
	properties map[string]string // the JVM's, and env.NAME
	jdks       []JDK
	client     *registry.Client
}

type settings struct {
	Mirrors  []mirror  `xml:"mirrors>mirror"`
	Servers  []server  `xml:"servers>server"`
	Proxies  []proxy   `xml:"proxies>proxy"`
	Profiles []profile `xml:"profiles>profile"`
	Active   []string  `xml:"activeProfiles>activeProfile"`
}

type server struct {
	ID       string `xml:"id"`
	Username string `xml:"username"`
	Password string `xml:"password"`
	Headers  []struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	} `xml:"configuration>httpHeaders>property"`
}

// OpenHost reads the user's settings. Close the Host when set-up is over.
func OpenHost() (*Host, error) {
	home, _ := os.UserHomeDir()
	h := &Host{properties: jvmProperties(home), jdks: installedJDKs()}
	h.client = registry.NewClient(h.transport)
	files := []string{cmp.Or(settingsArgument(), filepath.Join(h.properties["user.home"], ".m2", "settings.xml"))}
	if installed := cmp.Or(homeOf("mvn"), os.Getenv("MAVEN_HOME"), os.Getenv("M2_HOME")); installed != "" {
		files = append(files, filepath.Join(installed, "conf", "settings.xml"))
	}
	for _, name := range files {
		data, err := os.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(string(data)) == "" {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reading Maven's settings: %w", err)
		}
		// Decoding adds to the lists. The parser's own message could quote a password.
		if _, err := decode(data, &h.settings); err != nil {
			return nil, fmt.Errorf("%s is not well-formed XML: any mvn build shows where", name)
		}
	}
	return h, nil
}

// Close ends the Host's connections.
func (h *Host) Close() { h.client.Close() }

// Define sets a property of the JVM, as -D does. It counts until the first request.
func (h *Host) Define(name, value string) { h.properties[name] = value }

// value returns a setting as Maven would see it.
func (h *Host) value(text string) string { return expand(text, h.properties) }

// settingsArgument returns the file that MAVEN_ARGS names, or "".
func settingsArgument() string {
	args := strings.Fields(strings.ReplaceAll(os.Getenv("MAVEN_ARGS"), "--settings=", "-s "))
	if i := slices.IndexFunc(args, func(arg string) bool { return arg == "-s" || arg == "--settings" }); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

var (
	definition = regexp.MustCompile(`(?:^|[\s"'=])-D([\w.]+)=(?:"([^"]+)"|([^\s"']*))`)
	comment    = regexp.MustCompile(`(?m)^\s*#.*`)
)

// jvmProperties collects the -D options that the user's Maven starts with.
func jvmProperties(home string) map[string]string {
	properties := map[string]string{"user.home": home}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		properties["env."+name] = value
	}
	define := func(options string, expand bool) {
		for _, m := range definition.FindAllStringSubmatch(options, -1) {
			properties[m[1]] = m[2] + m[3]
			if value, err := shell.Expand(m[2]+m[3], nil); expand && err == nil {
				properties[m[1]] = value
			}
		}
	}
	for _, name := range []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "MAVEN_OPTS", "MAVEN_ARGS"} {
		define(os.Getenv(name), false)
	}
	for _, name := range []string{"/etc/mavenrc", filepath.Join(home, ".mavenrc")} {
		script, _ := os.ReadFile(name)
		define(comment.ReplaceAllString(string(script), ""), true)
	}
	return properties
}

type security struct {
	Master string `xml:"master"`
}

var sealed = regexp.MustCompile(`(?:^|[^\\$])\{([A-Za-z0-9+/]{22,}=*)\}`)

// password undoes mvn --encrypt-password. Like Maven, it takes what it cannot
// decrypt for the password itself.
func (h *Host) password(text string) string {
	text = h.value(text)
	data, _ := os.ReadFile(cmp.Or(h.properties["settings.security"], filepath.Join(h.properties["user.home"], ".m2", "settings-security.xml")))
	file, _ := decode(data, new(security))
	return cmp.Or(unseal(text, unseal(file.Master, "settings.security")), text)
}

// unseal reads {base64}, which holds a salt, the length of a filler, AES-CBC
// blocks and the filler. It returns "" if it cannot.
func unseal(text, passphrase string) string {
	const saltSize = 8
	m := sealed.FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	data, err := base64.StdEncoding.DecodeString(m[1])
	if err != nil {
		return ""
	}
	size := len(data) - saltSize - 1 - int(data[saltSize])
	if size <= 0 || size%aes.BlockSize != 0 {
		return ""
	}
	keys := sha256.Sum256(append([]byte(passphrase), data[:saltSize]...))
	block, _ := aes.NewCipher(keys[:aes.BlockSize]) // the key's size is right
	plain := data[saltSize+1:][:size]
	cipher.NewCBCDecrypter(block, keys[aes.BlockSize:]).CryptBlocks(plain, plain)
	padding := int(plain[size-1])
	if padding == 0 || padding > aes.BlockSize {
		return ""
	}
	return string(plain[:size-padding])
}
