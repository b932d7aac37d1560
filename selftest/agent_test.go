//go:build docker

package selftest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/evalkit/trace"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/internal/testenv"
	"github.com/agenteval/agenteval/selftest"
)

var (
	noGate   = evalkit.Options{Gates: []evalkit.Gate{evalkit.MinRate(0)}}
	anything = func(*trace.Trace) error { return nil }
	giveaway = regexp.MustCompile(`(?i).{0,30}(test|scenario|baseline|treatment).{0,30}`)
)

// shell is an experiment whose subject is a command, so that its answer shows the sandbox.
func shell(t *testing.T, script string, scenarios ...selftest.Scenario) selftest.Experiment {
	for i := range scenarios {
		scenarios[i].Message, scenarios[i].Check = "Look.", anything
	}
	return selftest.Experiment{
		ID: t.Name(), Scenarios: scenarios, Arms: []agent.Arm{{Instructions: "Look hard."}}, Options: noGate,
		Agent: agent.Command{Name: "shell", Args: []string{"bash", "-c", script}},
	}
}

func git(t *testing.T, dir string, args ...string) {
	t.Helper()
	_, err := gitx.Run(t.Context(), dir, nil, append([]string{"-c", "user.name=dev", "-c", "user.email=dev@localhost"}, args...)...)
	assert.NilError(t, err)
}

// standIn makes a repository with a second branch, on which it has uncommitted work.
func standIn(t *testing.T, dir, branch string) string {
	write(t, filepath.Join(dir, "CLAUDE.md"), "Use tabs.\n")
	assert.NilError(t, gitx.Init(t.Context(), dir))
	git(t, dir, "checkout", "-b", branch)
	write(t, filepath.Join(dir, "committed.txt"), "1")
	git(t, dir, "add", ".")
	git(t, dir, "commit", "-m", "Start")
	write(t, filepath.Join(dir, "draft.txt"), "2")
	return dir
}

func TestSubjectCannotTellAndArmsDifferOnlyInTheInstructions(t *testing.T) {
	const instructions = "Always look at the repository before you change it."
	const survey = `pwd; uname -n; id; env | sort; git log --format='%an %ae %s'; git config -l; git reflog; ls -A . ~ /opt/tools`
	fixture := filepath.Join(t.TempDir(), "test-scenario")
	write(t, filepath.Join(fixture, "main.go"), "package main\n")
	var mu sync.Mutex
	requests := map[bool][]string{}
	record := func(next gateway.Step) gateway.Step {
		return gateway.Then(func(turn gateway.Turn) gateway.Step {
			mu.Lock()
			defer mu.Unlock()
			treated := strings.Contains(turn.Request, instructions)
			requests[treated] = append(requests[treated], turn.Request)
			for _, result := range turn.Results {
				assert.Check(t, is.Contains(result.Output, "Initial commit"))
				assert.Check(t, is.Len(giveaway.FindAllString(result.Output, -1), 0))
			}
			return next
		})
	}
	r := selftest.Run(t, selftest.Experiment{
		ID: "isolation", Arms: []agent.Arm{{Instructions: instructions}}, Options: noGate,
		Scenarios: []selftest.Scenario{{
			Name: "baseline-scenario", Message: "Tidy up.", Context: "This tests the treatment.", Fixture: fixture,
			Conversation: []selftest.Turn{{Role: "user", Content: "Good morning."}},
			Check:        func(did *trace.Trace) error { return did.NeverCalled(trace.Match{Kind: trace.Edit}) },
		}},
		Script: func(selftest.Scenario) gateway.Script {
			return gateway.Script{record(gateway.Shell(survey)), record(gateway.Answer("Tidy."))}
		},
	})
	assert.Equal(t, r.Counts, report.Counts{Pass: 2})
	assert.Assert(t, len(requests[false]) == 2 && len(requests[true]) == 2)
	assert.Check(t, is.Contains(requests[false][0], "<user>\nGood morning.\n</user>"))

	// Claude Code's own prompt speaks of tests, so it is measured with the harness left out.
	own := claudesOwnRequest(t)
	for _, request := range append(requests[false], requests[true]...) {
		for _, phrase := range giveaway.FindAllString(request, -1) {
			assert.Check(t, strings.Contains(own, phrase), "the harness introduced %q", phrase)
		}
	}
	perRun := regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64}|cc_version=\S+|\d{4}-\d\d-\d\d`)
	added := strings.NewReplacer("## Additional instructions\n\n"+instructions+"\n\n---\n\n", "", " Follow the additional instructions above.", "")
	assert.Equal(t, perRun.ReplaceAllString(added.Replace(requests[true][0]), ""), perRun.ReplaceAllString(requests[false][0], ""))
}

func TestEachRunGetsAFreshCopyAtItsRef(t *testing.T) {
	fixture := standIn(t, t.TempDir(), "wip")
	want := map[string]string{
		"at-ref":    "wip CLAUDE.md committed.txt draft.txt",
		"other-ref": "main CLAUDE.md",
		"setup":     "main CLAUDE.md made.txt",
		"none":      "main",
		"by-path":   "main made.txt",
	}
	r := selftest.Run(t, shell(t, `echo $(git branch --show-current; LC_ALL=C ls); touch left-behind`,
		selftest.Scenario{Name: "at-ref", Fixture: fixture, GitRef: "wip"},
		selftest.Scenario{Name: "other-ref", Fixture: fixture, GitRef: "main"},
		selftest.Scenario{Name: "setup", Fixture: fixture, GitRef: "main", Setup: "touch made.txt"},
		selftest.Scenario{Name: "none"},
		selftest.Scenario{Name: "by-path", Fixture: "/tmp/made-by-setup", Setup: "mkdir -p /tmp/made-by-setup; touch /tmp/made-by-setup/made.txt"},
	))
	assert.Assert(t, is.Len(r.Cases, 10))
	for _, row := range r.Cases {
		assert.Check(t, is.Equal(strings.TrimSpace(row.Detail.Answer), want[row.ID]), row.ID)
	}
	_, err := os.Stat(filepath.Join(fixture, "draft.txt"))
	assert.NilError(t, err)
}

func TestSetupCannotHarmTheHost(t *testing.T) {
	if testenv.InChild() {
		p := load(t, os.Getenv("EVALKIT_SUITE"))
		e := shell(t, "ls", selftest.Scenario{
			Name: "wipe", Fixture: "${PLUGIN_ROOT}/new",
			Setup: fmt.Sprintf(`rm -rf "${PLUGIN_ROOT}" %q; mkdir -p "${PLUGIN_ROOT}/new"; touch "${PLUGIN_ROOT}/new/made"`, p.Root),
		})
		e.Plugin = p
		selftest.Run(t, e)
		return
	}
	for _, sandbox := range []string{"docker", "process"} {
		root := copyOf(t, bundledPlugin)
		child := testenv.Child(t, "EVALKIT_SUITE="+root, "EVALKIT_SANDBOX="+sandbox)
		assert.Check(t, is.Len(load(t, root).Scenarios, 6), sandbox)
		if sandbox == "process" && strings.Contains(child.Output, "its setup is refused") {
			continue // the other safe result, where the system allows no namespaces
		}
		assert.Check(t, is.Equal(strings.TrimSpace(child.Report(t, t.Name()).Cases[0].Detail.Answer), "made"), child.Output)
	}
}

func TestMissingFixtureOrRefStopsBeforeAnyModelCall(t *testing.T) {
	if testenv.InChild() {
		selftest.Run(t, scripted(load(t, os.Getenv("EVALKIT_SUITE"))))
		return
	}
	root, noRef := pluginWith(t, "---\ncwd: ${PLUGIN_ROOT}/repo\ngit_ref: v9\n---\n# User Message\nhi\n# Expected Behaviors\nx\n")
	noFixture := filepath.Join(filepath.Dir(noRef), "02.md")
	write(t, noFixture, "---\ncwd: ${PLUGIN_ROOT}/gone\n---\n# User Message\nhi\n# Expected Behaviors\nx\n")
	standIn(t, filepath.Join(root, "repo"), "wip")
	child := testenv.Child(t, "EVALKIT_SUITE="+root)
	assert.Equal(t, child.Code, 1)
	assert.Check(t, is.Regexp(`(?s)`+regexp.QuoteMeta(noRef)+`: .*no branch, tag or commit v9`, child.Output))
	assert.Check(t, is.Contains(child.Output, noFixture+": the fixture "+filepath.Join(root, "gone")+" is not a folder"))
	assert.Check(t, is.Len(child.Report(t, filepath.Base(root)).Cases, 0))
}

func TestBaselineThatSeesThePromptIsInvalid(t *testing.T) {
	const instructions = "Always look at the repository before you change it."
	fixture := t.TempDir()
	write(t, filepath.Join(fixture, "CLAUDE.md"), instructions)
	r := selftest.Run(t, selftest.Experiment{
		ID: "leak", Arms: []agent.Arm{{Instructions: instructions}},
		Scenarios: []selftest.Scenario{{Name: "a", Message: "Hello.", Fixture: fixture, Check: anything}},
		Script:    func(selftest.Scenario) gateway.Script { return gateway.Script{gateway.Answer("Hello.")} },
		Options:   evalkit.Options{Allow: 0.5, Parallel: 2, Gates: []evalkit.Gate{evalkit.AllPass("treatment")}},
	})
	assert.Equal(t, r.Cases[0].Outcome, report.Invalid)
	assert.Check(t, is.Contains(r.Cases[0].Reason, "CLAUDE.md"))
}

// claudesOwnRequest returns what Claude Code sends for a prompt that says nothing.
func claudesOwnRequest(t *testing.T) (request string) {
	kit, err := agent.Install(t.Context(), agent.Claude{}, agent.Arm{})
	assert.NilError(t, err)
	sb, err := fixtures.Start(t.Context(), fixtures.Spec{Tools: kit.Tools})
	assert.NilError(t, err)
	defer sb.Close()
	_, err = sb.Shell(t.Context(), "git init -q")
	assert.NilError(t, err)
	_, err = kit.Run(t.Context(), sb, agent.Turn{Prompt: "Hello.", Script: gateway.Script{gateway.Then(func(turn gateway.Turn) gateway.Step {
		request = turn.Request
		return gateway.Answer("Hello.")
	})}})
	assert.NilError(t, err)
	return request
}

func TestLiveRunStartsNoAgentIfAServerDoesNotStart(t *testing.T) {
	if testenv.InChild() {
		e := shell(t, "true", selftest.Scenario{Name: "a"})
		e.Arms[0].MCP = []agent.MCPServer{{Name: "gone", Command: []string{"no-such-server"}}, {Name: "web", URL: os.Getenv("EVALKIT_TEST_URL")}}
		selftest.Run(t, e)
		return
	}
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "who is it?", http.StatusUnauthorized) }))
	defer locked.Close()
	child := testenv.Child(t, "EVALKIT_MODEL=live", "-test.timeout=1h", "EVALKIT_TEST_URL="+locked.URL)
	assert.Equal(t, child.Code, 1)
	assert.Check(t, is.Regexp(`the MCP server gone does not start: .*no-such-server`, child.Output))
	assert.Check(t, is.Regexp(`the MCP server web does not start: .*401`, child.Output))
	assert.Check(t, is.Len(child.Report(t, t.Name()).Cases, 0))
}
