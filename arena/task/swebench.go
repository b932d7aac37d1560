package task

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
	"github.com/agenteval/agenteval/arena/internal/testlog"
	"github.com/agenteval/agenteval/internal/gitx"
	"github.com/agenteval/agenteval/internal/plain"
)

// sweRepos gives the test runner of each repository in SWE-bench's test and dev splits.
var sweRepos = map[string]Format{
	"astropy/astropy":              Pytest,
	"django/django":                Django,
	"marshmallow-code/marshmallow": Pytest,
	"matplotlib/matplotlib":        Pytest,
	"mwaskom/seaborn":              Pytest,
	"pallets/flask":                Pytest,
	"psf/requests":                 Pytest,
	"pvlib/pvlib-python":           Pytest,
	"pydata/xarray":                Pytest,
	"pydicom/pydicom":              Pytest,
	"pylint-dev/astroid":           Pytest,
	"pylint-dev/pylint":            Pytest,
	"pytest-dev/pytest":            Pytest,
	"pyvista/pyvista":              Pytest,
	"scikit-learn/scikit-learn":    Pytest,
	"sphinx-doc/sphinx":            Pytest,
	"sqlfluff/sqlfluff":            Pytest,
	"sympy/sympy":                  SymPy,
}

const (
	testbed = "/testbed"
	conda   = "/opt/miniconda3"
)

// resolveSWEBench sets the environment and grader from the record's own fields
// or, failing those, from what its repository needs. A record of any other
// repository keeps the defaults.
func (r *record) resolveSWEBench(t *Task, testFiles []string) {
	image, script := r.image(), r.text("eval_script")
	local := gitx.IsLocal(t.Repo)
	repo := strings.ToLower(t.Repo)
	format, known := sweRepos[repo]
	if known = known && !local; known {
		t.Source, t.BuildSystem = "SWE-bench", ecosystem.Of(format, "").Name
		t.Tags = append(t.Tags, repo)
		t.Grader = Grader{Format: format, Command: sweCommand(repo, r.word("version"), testFiles), HarnessParser: path.Base(repo)}
		if image == "" && r.isOriginal() {
			image = "swebench/sweb.eval.x86_64." + strings.ReplaceAll(strings.ToLower(t.ID), "__", "_1776_") + ":latest"
		}
	}

	switch {
	case image == "" && !known:
	case local && !strings.Contains(script, testbed):
		t.Environment.Image = image // it has the tools, and the user has the repository
	default:
		t.Environment = Environment{Image: image, Workdir: testbed, InImage: true, Root: true, Network: t.Environment.Network}
		if known && script == "" || strings.Contains(script, conda) {
			t.Environment.Activate = "source " + conda + "/bin/activate testbed"
		}
	}

	if strings.TrimSpace(script) != "" {
		t.Grader.Command, t.Grader.AppliesTests = script, true
	}
	if parser := r.word("log_parser"); parser != "" {
		t.Grader.HarnessParser = strings.TrimPrefix(strings.ToLower(parser), "parse_log_")
		// A task with an unknown parser runs only if it is given a Grader.Parse.
		t.Grader.Format = cmp.Or(parserFormat(t.Grader.HarnessParser), Format(parser))
	}
	if t.BuildSystem == "" {
		t.BuildSystem = ecosystem.Of(t.Grader.Format, "").Name
	}
	switch kind := r.word("eval_type"); strings.ToLower(kind) {
	case "", "pass_and_fail":
	case "fail_only":
		t.Grader.FailOnly = true
	default:
		r.fault("eval_type %q is not supported; want pass_and_fail or fail_only", kind)
	}
}

// parserFormat returns the Format that one of SWE-bench's log parsers reads, or "".
func parserFormat(name string) Format {
	for repo, format := range sweRepos {
		if path.Base(repo) == name {
			return format
		}
	}
	return testlog.ForParser(name)
}

var majorVersion = regexp.MustCompile(`^v?(\d+)`)

// sweCommand runs the test files as SWE-bench does for a record that names no
// command. A project is installed again only if its image does not import it
// from the checkout, or if fixes change code that is compiled.
func sweCommand(repo, version string, files []string) string {
	major := ""
	if m := majorVersion.FindStringSubmatch(version); m != nil {
		major = m[1]
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		ext := path.Ext(file)
		return ext != ".py" && (ext != ".rst" || repo == "django/django" || repo == "sympy/sympy") // pytest finds doctests there
	})
	const (
		setupInstall = "python setup.py install >/dev/null\n"
		pipInstall   = "python -m pip install --quiet --no-deps --no-build-isolation "
		utf8Locale   = "export LANG=en_US.UTF-8 LC_ALL=en_US.UTF-8 LANGUAGE=en_US:en PYTHONIOENCODING=utf8\n"
	)
	before, run := "", "pytest -rA"
	switch repo {
	case "django/django":
		run = "./tests/runtests.py --verbosity 2"
		if version != "1.9" {
			run += " --settings=test_sqlite --parallel 1"
		}
		switch major {
		case "1", "2":
			before = utf8Locale + setupInstall
		case "3":
			before = "sed -i 's/^# *en_US.UTF-8/en_US.UTF-8/' /etc/locale.gen && locale-gen >/dev/null\n" + utf8Locale
		}
		for i, file := range files {
			files[i] = strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(file, "tests/"), ".py"), "/", ".")
		}
	case "sympy/sympy":
		run = "PYTHONWARNINGS=ignore::UserWarning,ignore::SyntaxWarning bin/test -C --verbose"
	case "sphinx-doc/sphinx":
		run = "tox --current-env -epy39 -v -- -rA"
	case "mwaskom/seaborn":
		run = "pytest --no-header -rA"
	case "astropy/astropy":
		if major == "0" || major == "1" {
			run += " -vv -o console_output_style=classic --tb=no"
		}
	case "matplotlib/matplotlib":
		if major == "1" || major == "2" {
			before = setupInstall
		}
	case "psf/requests":
		before = pipInstall + ".\n"
	case "scikit-learn/scikit-learn":
		before = pipInstall + "--no-use-pep517 -e .\n"
	}
	return before + run + shellWords(files...)
}

// shellWords quotes words for bash, with a space before each.
func shellWords(words ...string) string {
	var b strings.Builder
	for _, word := range words {
		b.WriteString(" " + plain.ShellWord(word))
	}
	return b.String()
}
