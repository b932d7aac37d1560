//go:build docker

package fieldcheck_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"
)

// A phone is a narrow Chromium tab that is worked by keyboard alone.
type phone struct {
	t   *testing.T
	ctx context.Context
}

func newPhone(t *testing.T) phone {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(3*time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	assert.NilError(t, chromedp.Do(ctx, chromedp.EmulateViewport(320, 700)), "this test needs Chromium or Chrome on PATH")
	return phone{t, ctx}
}

func (p phone) eval(expression string) string {
	p.t.Helper()
	s, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	assert.NilError(p.t, err, expression)
	return s
}

func (p phone) open(address string) {
	p.t.Helper()
	assert.NilError(p.t, chromedp.Do(p.ctx, chromedp.Navigate(address)))
}

func (p phone) press(keys string) {
	p.t.Helper()
	assert.NilError(p.t, chromedp.Do(p.ctx, chromedp.KeyEvent(keys)))
}

// answer waits for one, and checks that the page still fits and shows no value.
func (p phone) answer() string {
	p.t.Helper()
	assert.NilError(p.t, chromedp.Do(p.ctx, chromedp.WaitVisible("#answer h2")))
	assert.Equal(p.t, p.eval("document.documentElement.scrollWidth <= innerWidth"), "true")
	assert.Assert(p.t, !strings.Contains(p.eval("document.documentElement.outerHTML"), private))
	return p.eval(`document.querySelector("[role=status]").innerText`)
}

func TestPanel(t *testing.T) {
	server, p := serve(t), newPhone(t)
	panel := func(id string) string { return server.URL + records + url.PathEscape(id) + "/panel" }
	check := func(id, names string) string {
		t.Helper()
		p.open(panel(id))
		p.press("\t" + names + "\t\r")
		return p.answer()
	}
	p.open(panel("match"))
	assert.Equal(t, p.eval("document.body.innerText"), "You are not signed in\n\nSign in to the application, then try again.")
	p.eval(`document.cookie = "caller=owner; path=/"`)

	for id, want := range map[string]string{
		"match": "All the fields are there (MATCH)", "missing": "Some fields are missing (MISSING_FIELDS)",
		"invalid": "not one JSON object (INVALID_JSON)", "stale": "has changed (STALE)",
		"large": "could not be verified (UNKNOWN)", "gone": "not available (UNAVAILABLE)",
	} {
		answer := check(id, "a\r")
		assert.Check(t, is.Contains(answer, want))
		assert.Check(t, is.Contains(answer, "True only at "))
		assert.Check(t, is.Equal(strings.Contains(answer, "A match is no acceptance"), id == "match"))
		at, err := time.Parse(time.RFC3339Nano, p.eval(`document.querySelector("time").dateTime`))
		assert.Check(t, err == nil && time.Since(at) < time.Hour, "%v, %v", at, err)
	}

	t.Log("names stay text")
	long := strings.Repeat("w", 128)
	assert.Check(t, is.Contains(check("match", "a\r"+markup+"\r a\r"+long), `"`+markup+"\"\n\" a\"\n\""+long+`"`))
	if dir := os.Getenv("EVALKIT_TEST_SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		assert.NilError(t, err)
		assert.NilError(t, os.WriteFile(filepath.Join(dir, "panel.png"), picture, 0o666))
	}
	assert.Equal(t, p.eval("document.images.length"), "0")
	check(markup, "a")
	assert.Check(t, is.Contains(p.eval(`document.querySelector("#record").innerText`), "Evidence\n"+markup+"\nFile\n"+markup))
	assert.Equal(t, p.eval("document.images.length"), "0")

	t.Log("the next stop lists every meaning, and an edit takes the answer away")
	p.press("\t\r")
	assert.Equal(t, p.eval(`document.querySelectorAll("details[open] dt").length`), "13")
	p.eval("names.focus()")
	p.press("b")
	assert.Equal(t, p.eval("answer.innerText"), "")

	t.Log("refusals")
	const letters = "abcdefghijklmnopq"
	assert.Check(t, is.Contains(check("match", strings.Join(strings.Split(letters[:16], ""), "\r")), "MISSING_FIELDS"))
	assert.Check(t, is.Contains(check("match", strings.Join(strings.Split(letters, ""), "\r")), "the list has 17 names, want 1 to 16"))
	assert.Check(t, is.Contains(check("match", ""), "The names were not accepted"))
	assert.Check(t, is.Contains(check("match", "a\ra"), "name 2 is a duplicate"))
	for _, c := range [][2]string{
		{`names.value = "a".repeat(20000)`, "The list is too long"},
		{`names.value = "a", document.cookie = "caller=colleague; path=/"`, "There is no such evidence"},
		{`document.cookie = "caller=nobody; path=/"`, "You are not signed in"},
	} {
		p.eval("(" + c[0] + ", answer.replaceChildren())")
		p.press("\r")
		assert.Check(t, is.Contains(p.answer(), c[1]))
	}

	t.Log("another site")
	p.eval(`document.cookie = "caller=owner; path=/"`)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="%s">Look</a><form method="post" action="%s"><button>Send</button></form>`,
			panel("match"), server.URL+records+"match/json-check")
	}))
	defer other.Close()
	for _, c := range [][2]string{{"\t\r", "main"}, {"\t\t\r", "pre"}} {
		p.open(other.URL)
		p.press(c[0])
		assert.NilError(t, chromedp.Do(p.ctx, chromedp.WaitVisible(chromedp.CSS(c[1]))))
		assert.Check(t, is.Contains(p.eval("document.body.innerText"), "from another site"))
	}

	p.open(panel("match"))
	server.Close()
	p.press("\ta\t\r")
	assert.Check(t, is.Contains(p.answer(), "No answer came"))
}
