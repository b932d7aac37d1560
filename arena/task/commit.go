package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/ecosystem"
	"github.com/agenteval/agenteval/arena/internal/outline"
	"github.com/agenteval/agenteval/internal/gitx"
)

// FromCommit makes a task of the commit that ref names in repo, which is a
// folder anywhere in a checkout, a URL or a GitHub owner/name. The commit's
// message is the problem, its changes to tests are the hidden tests, and the
// rest is the reference fix. If the tests use names that only the fix brings,
// the problem ends with their declarations. The test lists are derived when the
// task is validated. A merge is compared with its first parent.
func FromCommit(ctx context.Context, repo, ref string) (Task, error) {
	dir, hash, err := gitx.Open(ctx, repo, ref)
	if err != nil {
		return Task{}, err
	}
	t, err := fromCommit(ctx, dir, hash)
	if err != nil {
		return Task{}, fmt.Errorf("commit %.10s of %s: %w", hash, gitx.Display(repo), err)
	}
	t.Repo, err = repoRoot(ctx, repo)
	return t, err
}

// FromHistory makes tasks, as [FromCommit] does, of the latest n commits in the
// history of repo's HEAD that change both code and tests, newest first. Merges
// are passed over. So is upkeep, unless there are too few others: a commit whose
// subject says "chore:", "refactor" or the like, whose tests gain nothing, or whose
// tests or code change only in comments and spacing. If there are fewer than n, it
// returns them with an error.
func FromHistory(ctx context.Context, repo string, n int) ([]Task, error) {
	if n < 1 {
		return nil, fmt.Errorf("cannot make %d tasks", n)
	}
	dir, head, err := gitx.Open(ctx, repo, "HEAD")
	if err != nil {
		return nil, err
	}
	const page = 200
	var tasks []Task
	var upkeep []int // where among them
	// So that a history of little else is not read to its end.
	enough := func() bool { return len(tasks)-len(upkeep) == n || len(tasks) >= 10*n }
	for skip := 0; !enough(); skip += page {
		// No path starts with a slash, so that marks where each commit begins.
		log, err := gitx.Run(ctx, dir, nil, "log", "--min-parents=1", "--max-parents=1", "--no-renames", "--name-only", "-z",
			"--no-show-signature", "--format=%x00/%H", fmt.Sprint("--skip=", skip), fmt.Sprint("--max-count=", page), head, "--")
		if err != nil {
			return tasks, err
		}
		if len(log) == 0 {
			break
		}
		for _, entry := range strings.Split(string(log), "\x00/")[1:] {
			hash, files, _ := strings.Cut(entry, "\x00")
			names := strings.Split(strings.TrimPrefix(files, "\n"), "\x00")
			mayTest := slices.ContainsFunc(names, ecosystem.IsTest) || slices.ContainsFunc(names, outline.HoldsTests)
			if !mayTest || !slices.ContainsFunc(names, ecosystem.IsCode) {
				continue
			}
			t, err := FromCommit(ctx, repo, hash)
			if errors.Is(err, errNoMessage) || errors.Is(err, errNoTests) || errors.Is(err, errNoFix) {
				continue
			} else if err != nil {
				return tasks, err
			}
			if isUpkeep(t) {
				upkeep = append(upkeep, len(tasks))
			}
			if tasks = append(tasks, t); enough() {
				break
			}
		}
	}
	if len(tasks) >= n {
		for _, at := range slices.Backward(upkeep[len(upkeep)-(len(tasks)-n):]) {
			tasks = slices.Delete(tasks, at, at+1)
		}
		return tasks, nil
	}
	err = fmt.Errorf("%d tasks were asked for, but only %d commits of %s change both code and tests", n, len(tasks), gitx.Display(repo))
	if gitx.IsShallow(ctx, dir) {
		err = fmt.Errorf("%w; %s", err, gitx.ShallowAdvice)
	}
	return tasks, err
}

var (
	errNoMessage = errors.New("it has no message to serve as the problem")
	errNoTests   = errors.New("it changes no test, so nothing could tell whether it was redone")
	errNoFix     = errors.New("it changes only tests, so there is nothing to fix")
	trailers     = regexp.MustCompile(`(?im)^([\w-]+-by|Change-Id|Reviewed-on):.*\n?`)
	notSlug      = regexp.MustCompile(`[^a-z0-9]+`)
)

func fromCommit(ctx context.Context, dir, hash string) (Task, error) {
	out, err := gitx.Run(ctx, dir, nil, "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%P%n%B", hash, "--")
	if err != nil {
		return Task{}, err
	}
	parents, message, _ := strings.Cut(string(out), "\n")
	base, _, _ := strings.Cut(parents, " ")
	t := Task{BaseCommit: base, DeriveTests: true, Source: "commit " + hash,
		Problem: strings.TrimSpace(trailers.ReplaceAllString(message, ""))}
	switch {
	case base == "" && gitx.IsShallow(ctx, dir):
		return t, errors.New("its parent is missing, because " + gitx.ShallowAdvice)
	case base == "":
		return t, errors.New("it is the first commit, so there is no earlier state to start from")
	case t.Problem == "":
		return t, errNoMessage
	}
	subject, _, _ := strings.Cut(t.Problem, "\n")
	words := strings.Fields(notSlug.ReplaceAllString(strings.ToLower(subject), " "))
	t.ID = strings.Join(append([]string{hash[:10]}, words[:min(5, len(words))]...), "-")

	if out, err = gitx.Run(ctx, dir, nil, "diff-tree", "-r", "--patch", "--binary", "--no-renames", base, hash); err != nil {
		return t, err
	}
	before, beforeErr := openCommit(ctx, dir, base)
	after, afterErr := openCommit(ctx, dir, hash)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return t, err
	}
	fix, tests := split(string(out), before, after)
	t.Patch, t.TestPatch = fix.patch, tests.patch
	switch {
	case before.err != nil || after.err != nil:
		return t, cmp.Or(before.err, after.err)
	case t.TestPatch == "":
		return t, errNoTests
	case t.Patch == "":
		return t, errNoFix
	}

	names, err := newNames(ctx, dir, base, fix.sources, tests.sources)
	if err != nil {
		return t, err
	}
	t.Problem += names
	var testFiles []string
	for _, source := range tests.sources {
		testFiles = append(testFiles, source.Name)
	}
	system := ecosystem.ForTests(before.names, testFiles)
	// The command of a project in a subfolder is found with it, when the task is prepared.
	if t.BuildSystem = system.Name; slices.Contains(ecosystem.Recognise(before.names), system) {
		t.spellOut(nil)
	}
	return t, nil
}

// repoRoot names a local repository by its top folder, so that a task does not
// depend on the working directory.
func repoRoot(ctx context.Context, repo string) (string, error) {
	if !gitx.IsLocal(repo) {
		return repo, nil
	}
	up, _ := gitx.Run(ctx, repo, nil, "rev-parse", "--show-cdup") // a bare repository prints nothing
	if up := strings.TrimSpace(string(up)); up != "" {
		resolved, err := filepath.EvalSymlinks(repo)
		if err != nil {
			return "", err
		}
		repo = filepath.Join(resolved, up)
	}
	return filepath.Abs(repo)
}
