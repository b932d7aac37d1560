//go:build docker

package maven

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"
)

func TestJavasTrustStoreCounts(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "content") }))
	defer server.Close()
	certificate, store := filepath.Join(t.TempDir(), "house.der"), filepath.Join(t.TempDir(), "trust.p12")
	assert.NilError(t, os.WriteFile(certificate, server.Certificate().Raw, 0o644))
	out, err := exec.Command("keytool", "-importcert", "-noprompt", "-file", certificate, "-keystore", store, "-storepass", "made-up").CombinedOutput()
	assert.NilError(t, err, "install a JDK: %s", out)

	files := settingsOf(mirrorOf("*", server.URL))
	_, err = ask(userWith(t, files), jar)
	assert.ErrorContains(t, err, "a certificate that this machine does not trust")

	files[".mavenrc"] = `MAVEN_OPTS="-Djavax.net.ssl.trustStore=` + store + ` -Djavax.net.ssl.trustStorePassword=made-up"`
	h := userWith(t, files)
	h.jdks = installedJDKs()
	w, _ := ask(h, jar)
	assert.Equal(t, w.Body.String(), "content")
}
