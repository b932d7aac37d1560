package task

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/internal/gitx"
)

// This file reads what SWE-bench's relatives add to its records: SWE-rebench,
// SWE-bench Pro, SWE-bench-Live and SWE-smith.

// flatten makes each setting of install_config a field, unless the record has its own.
func (r *record) flatten() {
	config := gjson.Parse(r.fields["install_config"].String()) // an object, or a string that holds one
	for _, name := range []string{"test_cmd", "log_parser"} {
		if value := config.Get(name); !r.has(name) {
			r.fields[name] = value
		}
	}
}

func (r *record) has(name string) bool {
	field := r.fields[name]
	return field.String() != "" && field.Raw != "{}" && field.Raw != "[]"
}

func (r *record) image() string {
	return cmp.Or(r.word("image"), r.word("docker_image"), r.word("image_name"))
}

// problem returns all that the dataset shows to an agent.
func (r *record) problem() string {
	problem := r.text("problem_statement")
	// Beside an install_config, requirements lists the packages of the image.
	if text := strings.TrimSpace(r.fields["requirements"].String()); r.has("requirements") && !r.has("install_config") {
		problem += "\n\nRequirements:\n" + text
	}
	if text := strings.TrimSpace(r.fields["interface"].String()); r.has("interface") {
		problem += "\n\nInterface:\n" + text
	}
	return problem
}

// isOriginal reports whether the record can be SWE-bench's own, whose images have known names.
func (r *record) isOriginal() bool {
	late := laterYear.MatchString(r.fields["created_at"].String())
	return !late && !r.has("install_config") && !r.has("dockerhub_tag") && !r.has("test_cmds")
}

var laterYear = regexp.MustCompile(`^20(2[4-9]|[3-9]\d)-`)

// resolveFamily applies a relative's command and image to what SWE-bench's fields gave.
func (r *record) resolveFamily(t *Task, testFiles []string) {
	env := &t.Environment
	commands := append(r.commands("test_cmd"), r.commands("test_cmds")...)
	if len(commands) > 0 && !t.Grader.AppliesTests {
		t.Grader.Command = strings.Join(commands, "\n")
		switch {
		case !r.has("install_config"):
		case r.has("language"): // SWE-rebench's second version, whose commands are whole
			env.Workdir, env.Activate = "/"+path.Base(t.Repo), ""
		default:
			t.Grader.Command += shellWords(pythonFiles(testFiles)...)
			env.Activate = "if [ -d /opt/conda ]; then source /opt/conda/bin/activate testbed; else source " + conda + "/bin/activate testbed; fi"
		}
	}
	switch {
	case r.image() != "":
	case r.has("dockerhub_tag"):
		*env = Environment{Workdir: "/app", InImage: true, Root: true}
	case r.has("install_config") || r.has("test_cmds"):
		env.InImage, env.Root, env.Workdir = true, true, cmp.Or(env.Workdir, testbed)
	}
}

// commands reads a command, or a list of them.
func (r *record) commands(name string) []string {
	if text := r.fields[name].Str; strings.HasPrefix(text, "[ ") || strings.HasPrefix(text, "[[") { // the shell's test
		return []string{text}
	}
	return r.list(name)
}

func pythonFiles(files []string) (python []string) {
	for _, file := range files {
		if path.Ext(file) == ".py" {
			python = append(python, file)
		}
	}
	return python
}

// unusable says why the task that was made of r could not be graded, if it could not.
func (r *record) unusable(t Task) string {
	var lacks faults
	g := t.Grader
	switch {
	case r.has("image_name") && t.BaseCommit == "" && t.TestPatch == "" && !g.AppliesTests:
		return "it has an image_name but no base_commit or test_patch, as SWE-smith's records have: their patch makes the bug, and is no fix"
	case !t.Environment.InImage || t.Environment.Image != "":
	case r.has("dockerhub_tag"):
		lacks.fault("its dockerhub_tag %q names no repository of images, and its test scripts are kept elsewhere: set Environment.Image and Grader", r.word("dockerhub_tag"))
	case r.has("install_config"):
		lacks.fault("it names no image, and none is built from install_config: set Environment.Image")
	default:
		lacks.fault("it names no image, and is not one of SWE-bench's own, whose images are known: set Environment.Image")
	}
	switch {
	case g.Format != "" && !testlog.For(g.Format).Known():
		lacks.fault("its log_parser %q is unknown: set Grader.Parse", g.Format)
	case g.Command == "" && g.Format != "" && ecosystem.Of(g.Format, t.BuildSystem).Format() != g.Format:
		lacks.fault("it has no eval_script, and the %s format has no default command: set Grader.Command", g.Format)
	}
	if strings.TrimSpace(t.Patch) == "" {
		lacks.fault("it has no patch, so nothing shows that its tests can pass: set Patch")
	}
	if len(lacks) == 0 {
		return ""
	}
	return asLoaded + lacks.oneLine().Error()
}

// locate finds the repository of a record in a dataset that lies in dir. One
// that was downloaded has no dir, and must not hand an agent a folder of the user's.
func locate(repo, dir string) (string, error) {
	if dir == "" {
		if gitx.IsLocal(repo) || filepath.IsAbs(repo) || strings.HasPrefix(repo, ".") || strings.HasPrefix(strings.ToLower(repo), "file:") {
			return "", fmt.Errorf("its repo %q is on this machine, which a downloaded record may not name; if you trust the dataset, load a copy of it", repo)
		}
	} else if beside := filepath.Join(dir, repo); repo != "" && !filepath.IsAbs(repo) && gitx.IsLocal(beside) {
		return filepath.Abs(beside)
	}
	return repo, nil
}

// A hash that is long enough not to be guessed shows that a record's author knows the commit.
var commitHash = regexp.MustCompile(`^[0-9a-fA-F]{12,64}$`)

// privateURL matches a repository on this machine, or one that the user's SSH key opens.
var privateURL = regexp.MustCompile(`(?i)^(file:|[a-z+]*ssh[a-z+]*:|[\w.-]+@[\w.-]+:)`)

// checkKnown refuses a record that would have one of the user's repositories
// checked out by a name, such as HEAD. A dataset on disk may be a stranger's.
func checkKnown(t Task) error {
	if t.Environment.InImage || commitHash.MatchString(t.BaseCommit) {
		return nil
	}
	if !privateURL.MatchString(t.Repo) {
		if !gitx.IsLocal(t.Repo) {
			gitx.Distrust(t.Repo, t.BaseCommit) // only its server knows whether it is public
			return nil
		}
		if _, err := gitx.Resolve(context.Background(), t.Repo, t.BaseCommit); err != nil {
			return nil //nolint:nilerr // it leads to nothing, which its trials will say
		}
	}
	return fmt.Errorf("its repo %q may be a private one of yours, so base_commit must be a hash of at least 12 digits, not %q: by a name, any dataset could take your files", t.Repo, t.BaseCommit)
}

// asLoaded starts a reason that a user can mend by setting a field. Grading
// knows these words, and then goes by the fields.
const asLoaded = "as it was loaded, "
