package selftest_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/selftest"
)

const plainScenario = "---\nname: one\ncriteria:\n  - correctness\n  - focus\nsetup: |\n  touch a\nconversation:\n  - role: user\n    content: hi\n---\n\n" +
	"# User Message\n\nRun this:\n\n```sh\n# Context\nls\n```\n\n---\n\n# My notes\nthanks\n\n# Expected Behaviors\n\n- lists\n\n# Context\n\nnew\n"

// pluginWith returns a plugin root whose only scenario has that text.
func pluginWith(t *testing.T, scenario string) (root, file string) {
	root = t.TempDir()
	file = filepath.Join(root, "test", "scenarios", "01.md")
	write(t, filepath.Join(root, "prompts", "_base.md"), "Base.\n")
	write(t, file, scenario)
	return root, file
}

func TestScenarioLoadsHoweverItWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"plain":        plainScenario,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(plainScenario, "\n", "\r\n"),
		"heading case": strings.NewReplacer("# User Message", "# user message", "# Expected Behaviors", "#  EXPECTED BEHAVIOURS #").Replace(plainScenario),
		"flow list":    strings.Replace(plainScenario, "\n  - correctness\n  - focus", " [correctness, focus]", 1),
		"no last line": strings.TrimSuffix(plainScenario, "\n"),
	} {
		t.Run(name, func(t *testing.T) {
			root, file := pluginWith(t, text)
			assert.DeepEqual(t, load(t, root).Scenarios, []selftest.Scenario{{
				Name: "one", Criteria: []string{"correctness", "focus"}, Setup: "touch a\n", File: file,
				Conversation: []selftest.Turn{{Role: "user", Content: "hi"}},
				Message:      "Run this:\n\n```sh\n# Context\nls\n```\n\n---\n\n# My notes\nthanks",
				Expected:     "- lists", Context: "new",
			}})
		})
	}
}

func TestBadScenarioIsAnErrorThatNamesItsFile(t *testing.T) {
	for complaint, text := range map[string]string{
		"not closed":         "---\nname: one\n\n# User Message\nhi\n",
		"no front matter":    "# User Message\nhi\n",
		"line 3":             strings.Replace(plainScenario, "criteria:", "criterion:", 1),
		"yaml":               strings.Replace(plainScenario, "name: one", "name: [one", 1),
		"elegance":           strings.Replace(plainScenario, "focus", "elegance", 1),
		"use user or":        strings.Replace(plainScenario, "role: user", "role: robot", 1),
		"User Message":       strings.Replace(plainScenario, "# User Message", "# Message", 1),
		"Expected Behaviors": strings.Replace(plainScenario, "- lists", "", 1),
		"two sections":       plainScenario + "# Context\nagain\n",
		"code fence is not":  strings.Replace(plainScenario, "ls\n```", "ls", 1),
	} {
		t.Run(complaint, func(t *testing.T) {
			root, file := pluginWith(t, text)
			_, err := selftest.Load(root)
			assert.ErrorContains(t, err, file)
			assert.ErrorContains(t, fmt.Errorf("%s", strings.ReplaceAll(err.Error(), file, "")), complaint)
		})
	}
}

func TestBrokenRubricIsNotBlamedOnTheScenarios(t *testing.T) {
	root, file := pluginWith(t, strings.Replace(plainScenario, "focus", "plan", 1))
	write(t, filepath.Join(root, "test", "rubric.md"), "### plan\n| 0 | None |\n")
	_, err := selftest.Load(root)
	assert.ErrorContains(t, err, "rubric.md")
	assert.Check(t, !strings.Contains(err.Error(), file), err)
}

func TestAnyFencedMessageSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"---", "# Context", "# User Message", "```", "~~~", "", "  text", "name: x", "{rubric}", "é"}
	root, file := pluginWith(t, "")
	for range 100 {
		message := "````\n"
		for range random.IntN(8) {
			message += pieces[random.IntN(len(pieces))] + "\n"
		}
		message += "````"
		text := "---\n---\n# User Message\n" + message + "\n# Expected Behaviors\nx\n"
		if random.IntN(2) == 0 {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		write(t, file, text)
		assert.Equal(t, load(t, root).Scenarios[0].Message, message)
	}
}

func TestPromptIsTheModulesInByteOrder(t *testing.T) {
	root, _ := pluginWith(t, plainScenario)
	for name, text := range map[string]string{"a.md": "lower  \n\n\n", "B.md": "upper", "10.md": "ten\n", "2.md": "two\n", "notes.txt": "no", ".hidden.md": "no"} {
		write(t, filepath.Join(root, "prompts", "behaviors", name), text)
	}
	assert.Equal(t, load(t, root).Prompt, "Base.\n\nten\n\ntwo\n\nupper\n\nlower  \n\n")
}

func TestReadPromptAtAnEarlierRef(t *testing.T) {
	repo := t.TempDir()
	root := filepath.Join(repo, "plugin")
	file, module := filepath.Join(root, "CLAUDE.md"), filepath.Join(root, "prompts", "behaviors", "a.md")
	write(t, file, "old")
	write(t, filepath.Join(root, "prompts", "_base.md"), "base\n")
	write(t, module, "gone\n")
	assert.NilError(t, gitx.Init(t.Context(), repo))
	write(t, file, "new")
	assert.NilError(t, os.Remove(module))
	for _, c := range []struct{ path, ref, want string }{
		{file, "", "new"}, {file, "HEAD", "old"}, {root, "", "base\n\n"}, {root, "HEAD", "base\n\ngone\n\n"},
	} {
		got, err := selftest.ReadPrompt(t.Context(), c.path, c.ref)
		assert.NilError(t, err)
		assert.Equal(t, got, c.want)
	}
	_, err := selftest.ReadPrompt(t.Context(), file, "v9")
	assert.ErrorContains(t, err, "v9")
}

func TestNotAPluginRoot(t *testing.T) {
	_, err := selftest.Load(t.TempDir())
	assert.ErrorContains(t, err, "is not a plugin root")
	assert.ErrorContains(t, err, "_base.md")
}

func TestLoadFollowsNoLinkOutOfThePlugin(t *testing.T) {
	private := filepath.Join(t.TempDir(), "private.md")
	write(t, private, "Not for a model.")
	for _, name := range []string{"prompts/behaviors/09.md", "test/rubric.md", "test/scenarios/09.md"} {
		root := copyOf(t, bundledPlugin)
		assert.NilError(t, os.RemoveAll(filepath.Join(root, name)))
		assert.NilError(t, os.Symlink(private, filepath.Join(root, name)))
		_, err := selftest.Load(root)
		assert.ErrorContains(t, err, name+" is a link to")
	}
}
