package task

import (
	"regexp"
	"slices"
)

// SWE-bench's harness has the network, and installs the project again before
// every run. This file gives a task those two only where it needs them.

var (
	hereDocument = regexp.MustCompile(`(?s)<<'EOF_\d+'\n.*?\nEOF_\d+\n`)
	// fetches matches a command that installs something other than the project itself.
	fetches = regexp.MustCompile(`(?m)^(?:(?:python -m )?pip install (?:-\S+ )*['"]?[A-Za-z]|(?:npm|composer) (?:install|update)\b)`)
	// newRequirement matches a fix that adds a line to setup.cfg's install_requires.
	newRequirement = regexp.MustCompile(`(?m)^.*install_requires =\r?\n(?:[ -][ \t]+\S.*\n)*\+[ \t]+\w`)
	// publicLinks matches the tests of Sphinx that follow links to public sites.
	publicLinks = regexp.MustCompile(`test_build_linkcheck\.py::test_(defaults|defaults_json|anchors_ignored)$`)
)

// meetNeeds completes a task that runs in a published image. Repo is in lower case.
func (t *Task) meetNeeds(repo string) {
	requires := newRequirement.MatchString(t.Patch)
	if requires && !t.Grader.AppliesTests && t.Grader.Command != "" {
		t.Grader.Command = "python -m pip install --quiet -e .\n" + t.Grader.Command
	}
	t.Environment.Network = t.Environment.Network || requires ||
		repo == "psf/requests" || // whose tests call a public server
		repo == "sphinx-doc/sphinx" && slices.ContainsFunc(slices.Concat(t.FailToPass, t.PassToPass), publicLinks.MatchString)
	t.Grader.Network = t.Grader.Network || fetches.MatchString(hereDocument.ReplaceAllString(t.Grader.Command, "\n"))
	if (repo == "astropy/astropy" || repo == "matplotlib/matplotlib") && t.Environment.Activate != "" {
		t.Environment.Setup = append(t.Environment.Setup, fetchBuildTools)
		t.Grader.Command = rebuild + t.Grader.Command
	}
}

const wheels = "/opt/build-wheels"

// fetchBuildTools keeps what pip would download for each build, which the images lack.
const fetchBuildTools = `python - <<'EOF'
import ast, os, re, subprocess, sys
text = open("pyproject.toml", "rb").read().decode() if os.path.exists("pyproject.toml") else ""
found = re.search(r"(?ms)^\[build-system\].*?^requires\s*=\s*(\[.*?\])\s*$", text)
if text:
    tools = ast.literal_eval(found.group(1)) if found else ["setuptools"]
    sys.exit(subprocess.call([sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", "` + wheels + `", "wheel"] + tools))
EOF`

const rebuild = `if [ -n "$(git status --porcelain -uall -- '*.'{c,cc,cpp,cxx,h,hpp,l,m,pyx,pxd,pxi,templ} setup.py setupext.py '*/setup_package.py')" ]; then
	PIP_NO_INDEX=1 PIP_FIND_LINKS=` + wheels + ` python -m pip install --quiet --no-deps -e .
fi
`
