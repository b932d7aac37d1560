package task

import (
	"time"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
	"github.com/agenteval/agenteval/arena/internal/testlog"
)

// A Task is a repository, a problem in it, and the tests that say whether the
// problem was solved.
type Task struct {
	ID string
	// Repo is a URL, a GitHub owner/name or a local path.
	Repo       string
	BaseCommit string
	// Files, by slash-separated path, is a small repository given in place of Repo.
	Files map[string]string `json:",omitempty"`

	Problem   string // what the agent is asked to do
	Patch     string // the reference fix, never shown to the agent
	TestPatch string // the hidden tests

	FailToPass []string // tests that the fix makes pass
	PassToPass []string // tests that it must not break
	// DeriveTests leaves both lists to be found by running the tests before and
	// after the reference fix.
	DeriveTests bool

	Tags        []string
	BuildSystem string // "go", "maven", "gradle", "python", "node", "cargo" or empty
	Source      string // where the task came from, for the report
	// Repairs lists what was mended in Patch and TestPatch at load.
	Repairs []string
	// TimeLimit is the agent's time, where the task sets one.
	TimeLimit time.Duration

	Environment Environment
	Grader      Grader
	// Solution is a folder whose solve.sh is the reference fix, in place of Patch.
	Solution string
	// Unusable, if set, says why the task cannot be run. It is refused before
	// anything is prepared. A reason that starts "as it was loaded" names fields
	// to set, and no longer counts once they are.
	Unusable string `json:",omitempty"`
}

// An Environment is where a task is worked on and graded. The zero value is the
// default image, which holds bash, git and Go, as a plain user with no network.
// A Maven or Gradle project gets a JDK, that tool and its dependencies in place of Go.
type Environment struct {
	Image string
	// Dockerfile is the path of a Dockerfile to build in place of Image. Its
	// folder is the build context.
	Dockerfile   string
	BuildTimeout time.Duration
	// Workdir is the agent's folder in the sandbox. The default is /workspace,
	// or with InImage the image's own working directory.
	Workdir string
	// InImage says that the image already holds the work, so Repo is not fetched.
	InImage bool

	Root    bool
	Network bool // during the agent's turn and grading
	// Setup lists bash commands that run once, in Workdir and with the network,
	// before any trial.
	Setup []string
	// Activate is a bash fragment that runs before every command, the agent
	// included, to enter a conda or virtual environment.
	Activate string
	Vars     map[string]string

	CPUs     float64 // 0 is no limit
	MemoryMB int     // 0 is the sandbox's default
}

// A Grader runs a task's tests and reads their results. The zero value grades a
// repository that has a go.mod by `go test -json ./...`.
type Grader struct {
	// Command is run by bash in the task's Workdir, after the hidden tests are
	// put in place. With Format Go or Pytest it has a default.
	Command string
	Format  Format
	// Parse reads the output of a runner that no Format covers.
	Parse func(output string) map[string]Status `json:"-"`
	// Reports lists the JUnit XML files that Command writes, as patterns relative
	// to Workdir in which ** is any number of folders. The default covers Maven
	// and Gradle.
	Reports []string
	// Hooks lists patterns, as in .gitignore, of further files that count as tests.
	// They take the reference's version before grading, even if its fix changes them.
	Hooks []string
	// AppliesTests says that Command applies TestPatch itself, as a dataset's
	// eval_script does.
	AppliesTests bool
	// FailOnly counts only a failed test against the fix, as SWE-bench's
	// eval_type fail_only does.
	FailOnly bool
	// HarnessParser is the parser that SWE-bench's harness uses for the task, such as
	// "sphinx". It changes no verdict, only what the report says that the harness would give.
	HarnessParser string `json:",omitempty"`
	// Network gives the tests the network, though the agent has none.
	Network bool `json:",omitempty"`
	// Tests is a Harbor task's tests folder, whose test.sh writes the reward.
	Tests string
	// RewardKey names the reward that decides. The default is "reward", or the only one.
	RewardKey string `json:",omitempty"`
	// MinReward is the least of it that resolves the task. The default is 1.
	MinReward float64 `json:",omitempty"`

	Vars    map[string]string
	Timeout time.Duration // the default is 30 minutes
}

// A Format names the way in which a test runner reports.
type Format = testlog.Format

const (
	Go     = testlog.Go // go test -json, or -v
	Pytest = testlog.Pytest
	Django = testlog.Django // and unittest -v
	SymPy  = testlog.SymPy
	Node   = testlog.Node // the default command of a Node task
	Cargo  = testlog.Cargo
	JUnit  = testlog.JUnit  // XML report files
	Reward = testlog.Reward // Harbor's reward file
)

// A Status is the result of one test.
type Status = testlog.Status

const (
	Passed  = testlog.Passed
	Failed  = testlog.Failed
	Errored = testlog.Errored
	Skipped = testlog.Skipped
	XFailed = testlog.XFailed
)

// spellOut gives t its build system's command for these tests, or for all, if
// that is one to which arguments are added.
func (t *Task) spellOut(ids []string) bool {
	system := ecosystem.Named(t.BuildSystem)
	if system.Explicit {
		t.Grader = Grader{Format: system.Format(), Command: system.Command(ids)}
	}
	return system.Explicit
}
