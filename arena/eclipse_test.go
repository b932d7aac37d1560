//go:build docker

package arena_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/arena/internal/grading"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/internal/testenv"
)

// TestEclipseIDE is here because only arena can prepare a Maven project. It is
// one story, since each start of JDT takes seconds.
func TestEclipseIDE(t *testing.T) {
	if !testenv.Apart(t) {
		return
	}
	tasks, err := task.Load("../examples/java/testdata/shop.txtar")
	assert.NilError(t, err)
	env, err := grading.Prepare(t.Context(), tasks[0], fixtures.Image{})
	assert.NilError(t, err)
	spec := env.Spec
	spec.Env = map[string]string{"ANTHROPIC_API_KEY": "made-up", "OPENAI_BASE_URL": "made-up"}
	maps.Copy(spec.Env, env.Spec.Env)
	defer fixtures.StopIDE()
	evalkit.Run(t, evalkit.Suite[string, string]{
		ID:      "eclipse",
		Cases:   []evalkit.Case[string, string]{{ID: "shop"}},
		Options: evalkit.Options{Timeout: 20 * time.Minute},
		Subject: func(ctx context.Context, _ string) (string, error) {
			sessions := map[string]bool{}
			for _, use := range []func(eclipse){queries, edits, afterAnotherTrial} {
				lease, err := fixtures.Borrow(ctx, fixtures.EclipseIDE(""), spec, false)
				if err != nil {
					return "", err
				}
				use(eclipse{t, ctx, lease})
				sessions[sessionInfo(t, "SESSION")] = true
				if err := lease.Release(ctx); err != nil {
					return "", err
				}
			}
			assert.Check(t, cmp.Len(sessions, 1), "the IDE was started again")
			return "", nil
		},
	})
	fixtures.StopIDE()
	_, err = fixtures.Borrow(t.Context(), fixtures.EclipseIDE(""), fixtures.Spec{}, false)
	assert.ErrorContains(t, err, "failed: it has no pom.xml")
}

type eclipse struct {
	t   *testing.T
	ctx context.Context
	*fixtures.Lease
}

func (e eclipse) sh(script string) string {
	e.t.Helper()
	out, err := e.Shell(e.ctx, script)
	assert.Check(e.t, err)
	return out
}

// says calls a tool as an agent does, and wants these texts in its result.
func (e eclipse) says(tool, arguments string, want ...string) {
	e.t.Helper()
	var out bytes.Buffer
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", tool, arguments)
	_, err := e.Run(e.ctx, fixtures.Cmd{Args: e.MCPCommand(), Stdin: request, Stdout: &out})
	assert.Check(e.t, err)
	result := gjson.Get(out.String(), "result.content.0.text").Str
	if gjson.Get(out.String(), "result.isError").Bool() {
		result = "refused: " + result
	}
	for _, text := range want {
		assert.Check(e.t, strings.Contains(result, text), "%s %s lacks %q: %s", tool, arguments, text, &out)
	}
}

const shopSources = "src/main/java/com/example/shop/"

func queries(e eclipse) {
	e.says("java_projects", `{}`, "base: "+e.Workdir()+"\nmodule: .\n")
	e.says("java_symbols", `{"query":"total*"}`, "symbols: 1\nmethod com.example.shop.Cart#totalCents "+shopSources+"Cart.java:11\n")
	e.says("java_references", `{"symbol":"Coupons#rebate"}`, "references: 1\n"+shopSources+"Cart.java:17: sum -= Coupons.rebate(coupon, sum);\n")
	e.says("java_references", `{"symbol":"Cart#total"}`, "refused: ", "totalCents(List<Item>, int)")
	e.says("java_type_hierarchy", `{"type":"Fee"}`, "refused: ", "shop.club.Fee", "shop.fees.Fee")
	e.says("java_type_hierarchy", `{"type":"fees.Fee"}`, "6 named", "lambdas: 4", "class com.example.shop.fees.Tax.Sales", "unnamed "+shopSources+"fees/Fees.java:5")
	e.says("java_type_hierarchy", `{"type":"Ribbon"}`, "supertype: interface com.example.shop.fees.Fee\n", "0 named")
	e.says("java_type_hierarchy", `{"type":"java.lang.Record"}`, "2 named", "subtype: class com.example.shop.Cart.Item\n")
	e.says("java_diagnostics", `{}`, "errors: 0,")
	assert.Check(e.t, cmp.Equal(e.sh("git status --short --ignored"), ""), "the IDE wrote to the project")
	assert.Check(e.t, !strings.Contains(e.sh("command -v java"), "jdtls"), "the agent got the IDE's Java")
	environments := e.sh(`for pid in $(pgrep -f '[e]quinox.launcher'); do tr '\0' '\n' </proc/$pid/environ; done`)
	assert.Check(e.t, strings.Count(environments, "IDE_JVM_OPTIONS=") == 2 && !strings.Contains(environments, "made-up"), environments)
	assert.Check(e.t, cmp.Contains(string(e.Diagnose(e.ctx)), `"WorkspaceEventsHandler" #`))

	jdb := exec.CommandContext(e.ctx, "jdb", "-attach", "127.0.0.1:"+sessionInfo(e.t, "IDE_DEBUG_PORT"))
	jdb.Stdin = strings.NewReader("threads\nexit\n")
	threads, _ := jdb.CombinedOutput()
	assert.Check(e.t, cmp.Contains(string(threads), "WorkspaceEventsHandler"))
}

// sessionInfo returns a value that the running trial has announced.
func sessionInfo(t *testing.T, key string) string {
	t.Helper()
	info, err := os.ReadFile(filepath.Join(evalkit.Env().Out, "latest/eclipse/trials/shop/r1/session-info.txt"))
	value := regexp.MustCompile(`(?m)^` + key + `=(.+)`).FindSubmatch(info)
	if !assert.Check(t, value != nil, "no %s: %v", key, err) {
		return ""
	}
	return string(value[1])
}

func edits(e eclipse) {
	e.sh(`cd ` + shopSources + `; mkdir gifts
		printf '\xef\xbb\xbfpackage com.example.shop.gifts; /* 🎁 */ class Box extends com.example.shop.fees.Wrapping {\r\nint size = "big"; }\r\n' >gifts/Box.java`)
	e.says("java_diagnostics", `{}`, "errors: 1,", shopSources+"gifts/Box.java:2: error: Type mismatch")
	e.says("java_rename", `{"symbol":"Wrapping","newName":"1x"}`, "refused: ", "not a valid identifier")
	e.says("java_rename", `{"symbol":"Wrapping","newName":"Paper"}`, "moved: ")
	e.says("java_rename", `{"symbol":"fees.Fee#on","newName":"chargedOn"}`, "edited: "+shopSources+"fees/Delivery.java")
	assert.Check(e.t, cmp.Contains(e.sh("cat "+shopSources+"gifts/Box.java"), "/* 🎁 */ class Box extends com.example.shop.fees.Paper {\r\n"))
	e.says("java_type_hierarchy", `{"type":"Paper"}`, "gifts.Box\n", "fees.Ribbon\n")
	e.says("java_diagnostics", `{}`, "errors: 1,")
}

func afterAnotherTrial(e eclipse) {
	e.says("java_type_hierarchy", `{"type":"Wrapping"}`, "1 named", "fees.Ribbon\n")
	e.says("java_diagnostics", `{}`, "errors: 0,")
	assert.Check(e.t, cmp.Contains(string(e.Diagnose(e.ctx)), `"WorkspaceEventsHandler" #`), "after /tmp was cleaned")

	e.sh(`sed -i 's|</dependencies>|<dependency><groupId>com.example</groupId><artifactId>absent</artifactId><version>1</version></dependency>&|' pom.xml`)
	e.says("java_symbols", `{"query":"Cart"}`, "refused: the Maven import of "+e.Workdir()+" failed", "com.example:absent")
}
