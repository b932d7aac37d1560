package arena

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agenteval/agenteval/arena/internal/grading"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/redact"
)

const defaultTimeLimit = 15 * time.Minute

// A runner describes an experiment's trials to the engine.
type runner struct {
	Experiment
	t        *testing.T
	variants []report.Variant
	entries  map[report.Variant]entry
	roster   agent.Roster // the entries that run a program
	tasks    []preparedTask
	tools    []fixtures.Tool // GoTools, built
	bouts    sync.Map        // by *evalkit.Trial, once its attempt has begun
}

// An entry is a column of the table.
type entry struct {
	work       func(context.Context, *bout) error
	program    bool              // it is no standIn
	patches    map[string]string // a standIn's
	warning    string            // about those
	ideServers []string          // taken out of the arm, since only a lease knows their command
}

// A preparedTask is made ready by the first trial that needs it.
type preparedTask struct {
	mu      sync.Mutex
	env     *grading.Env
	ready   bool
	invalid error
}

// newRunner lists all that is wrong with the experiment, before anything starts.
func newRunner(t *testing.T, e Experiment) (*runner, error) {
	r := &runner{Experiment: e, t: t, entries: map[report.Variant]entry{}, tasks: make([]preparedTask, len(e.Tasks))}
	r.roster = agent.Roster{Options: e.Options, TimeLimit: r.timeLimit, Arms: e.Arms, ScriptedOnly: e.ScriptedOnly, Probe: r.probeServers}
	r.Tasks = slices.Clone(e.Tasks)
	for i := range r.Tasks {
		repair(&r.Tasks[i])
	}
	var problems []error
	refuse := func(bad bool, message string) {
		if bad {
			problems = append(problems, errors.New(message))
		}
	}
	refuse(len(e.Tasks) == 0, "it has no tasks")
	refuse(len(e.Agents) == 0 || slices.Contains(e.Agents, nil), "it needs Agents, such as agent.Claude{} or arena.Oracle")
	refuse(e.CheckOnly && e.Check == nil, "CheckOnly needs a Check, or every trial would pass")
	refuse(e.FreshIDE && e.IDE == nil, "FreshIDE needs an IDE")
	refuse(e.Timeout < 0, "Timeout cannot be negative")
	arms := e.Arms
	if len(arms) == 0 {
		arms = []agent.Arm{{}}
	}
	for i, arm := range arms {
		refuse(len(arms) > 1 && arm.Name == "", fmt.Sprintf("arm %d has no name", i+1))
		refuse(e.IDE == nil && slices.ContainsFunc(arm.MCP, isIDEServer), fmt.Sprintf("the arm %q lists an IDEServer, but the experiment has no IDE", arm.Name))
	}
	for _, a := range e.Agents {
		if a == nil {
			continue
		}
		builtIn, noProgram := a.(standIn)
		refuse(e.CheckOnly && noProgram, fmt.Sprintf("the agent %q runs no program, so CheckOnly has nothing to judge it by", agent.Name(a)))
		warning, err := builtIn.match(e.Tasks)
		if err != nil {
			problems = append(problems, err)
		}
		for _, arm := range arms {
			v := report.Variant{Agent: agent.Name(a), Arm: arm.Name}
			r.variants = append(r.variants, v)
			if noProgram {
				r.entries[v] = entry{work: builtIn.work, patches: builtIn.patches, warning: warning}
			} else {
				r.addProgram(v, a, arm)
			}
		}
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("experiment %q cannot run:\n%w", e.ID, errors.Join(problems...))
	}
	return r, nil
}

// repair does for a task that was built in code what task.Load does for a record.
// A patch that is past repair makes the task invalid later, and stops no other.
func repair(t *task.Task) {
	mend := func(field string, patch *string) {
		if mended, err := task.RepairPatch(*patch); err == nil && mended != *patch {
			*patch, t.Repairs = mended, append(slices.Clip(t.Repairs), field+": made up for stripped white space, by the hunk headers")
		}
	}
	mend("patch", &t.Patch)
	mend("test_patch", &t.TestPatch)
}

func isIDEServer(s agent.MCPServer) bool { return slices.Equal(s.Command, []string{idePlaceholder}) }

func (r *runner) addProgram(v report.Variant, a agent.Agent, arm agent.Arm) {
	e := entry{work: runProgram, program: true}
	for _, server := range arm.MCP {
		if isIDEServer(server) {
			e.ideServers = append(e.ideServers, server.Name)
		}
	}
	arm.MCP = slices.DeleteFunc(slices.Clone(arm.MCP), isIDEServer)
	r.entries[v] = e
	r.roster.Add(v, a, arm)
}

func (r *runner) plan() evalkit.Plan {
	p := evalkit.Plan{
		ID: r.ID, Variants: r.variants, Options: r.Options, Measure: true,
		Provenance: evalkit.Provenance{ExecutionMode: "agent_graded_by_hidden_tests"},
		Before:     r.before, FindSandbox: fixtures.Backend, Inputs: r.attemptInputs, JudgeInputs: r.judgeInputs, External: r.roster.External,
		Run: r.attempt, Judge: r.judge, After: r.after,
	}
	p.Timeout = 0 // it is the agent's, and grading must follow it
	expected := json.RawMessage(`{"resolved":true}`)
	if r.CheckOnly {
		p.ExecutionMode, expected = "agent_judged_by_tool_events", nil
	} else if r.ShowTests {
		p.ExecutionMode = "agent_graded_by_shown_tests"
	}
	for _, t := range r.Tasks {
		title, _, _ := strings.Cut(strings.TrimSpace(t.Problem), "\n")
		p.Cases = append(p.Cases, evalkit.Row{
			ID: t.ID, Input: fingerprint(t), Seen: cache.Key(t.Problem, t.BaseCommit, fmt.Sprintf("%q", t.Files)), Expected: expected,
			Task: fmt.Sprintf("%.200s", redact.String(strings.TrimSpace(title))), Source: t.Source,
		})
	}
	return p
}

// fingerprint stands for a task, which is too large to keep twice.
func fingerprint(t task.Task) json.RawMessage {
	content, _ := json.Marshal(t)
	return fmt.Appendf(nil, "%q", cache.Key(string(content)))
}

func (r *runner) timeLimit(index int) time.Duration {
	return cmp.Or(r.Timeout, r.Tasks[index].TimeLimit, defaultTimeLimit)
}

// before does the set-up that all selected trials share.
func (r *runner) before(ctx context.Context, cells []evalkit.Cell) error {
	image, env := cmp.Or(r.IDE, &fixtures.IDE{}).Image, r.Tasks[cells[0].Case].Environment
	if env.Image != "" || env.Dockerfile != "" {
		image = fixtures.Image{Name: env.Image, Dockerfile: env.Dockerfile, BuildTimeout: env.BuildTimeout}
	}
	ctx, _ = fixtures.WithPlatformOf(ctx, image) // its trials try again, or report it
	// Downloads leave the processors idle, so the first task's image is made meanwhile.
	steps := []func(context.Context) error{func(ctx context.Context) error {
		r.prepare(ctx, cells[0].Case) //nolint:errcheck // its trials try again, or report it
		return nil
	}}
	r.tools = make([]fixtures.Tool, len(r.GoTools))
	for i, pkg := range r.GoTools {
		steps = append(steps, func(ctx context.Context) (err error) {
			r.tools[i], err = fixtures.GoTool(ctx, pkg)
			return err
		})
	}
	return r.roster.Install(ctx, r.t, cells, steps...)
}

// prepare builds a task's environment and proves the task sound. It remembers
// success and an invalid task, but no fault, which the next trial may not meet.
func (r *runner) prepare(ctx context.Context, index int) (_ *grading.Env, err error) {
	p := &r.tasks[index]
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ready || p.invalid != nil {
		return p.env, p.invalid
	}
	t, base := r.Tasks[index], cmp.Or(r.IDE, &fixtures.IDE{}).Image
	addServices := func(env *grading.Env) {
		if len(r.Services) > 0 {
			env.Spec.Beside, env.Hash = r.Services, cache.Key(env.Hash, r.serviceKey())
		}
	}
	if r.CheckOnly {
		if p.env, err = grading.Prepare(ctx, t, base); err == nil {
			addServices(p.env)
		}
	} else if err = grading.Check(t); err == nil {
		p.env, err = grading.PrepareValid(ctx, t, base, addServices)
	}
	if p.ready = err == nil; evalkit.OutcomeOf(err) == report.Invalid {
		p.invalid = err
	}
	return p.env, err
}

// judgeInputs prepares the task, and names what only the verdict depends on.
func (r *runner) judgeInputs(ctx context.Context, trial *evalkit.Trial) (map[string]string, error) {
	env, err := r.prepare(ctx, trial.Case)
	if err != nil {
		if env != nil {
			err = errors.Join(err, env.SaveValidation(trial))
		}
		return nil, err
	}
	return map[string]string{"task": env.Hash, "grading": fmt.Sprint(r.CheckOnly, r.Reflect)}, nil
}

// attemptInputs names what the agent saw.
func (r *runner) attemptInputs(_ context.Context, trial *evalkit.Trial) (map[string]string, error) {
	env := r.tasks[trial.Case].env
	e, spec := r.entries[trial.Variant], env.Spec
	var tools []string
	for _, tool := range r.tools {
		tools = append(tools, filepath.Base(tool.Dir)) // its key in the cache, wherever that is
	}
	terms, err := json.Marshal(struct {
		IDE            *fixtures.IDE
		Servers, Tools []string
		Fresh          bool
	}{r.IDE, e.ideServers, tools, r.FreshIDE})
	inputs := map[string]string{
		"image":   env.ImageID,
		"sandbox": cache.Key(fmt.Sprint(spec.Workdir, spec.Root, env.Task.Environment.Network, env.Task.Environment.Vars, spec.CPUs, spec.MemoryMB), env.Task.Environment.Activate),
		"prompt":  cache.Key(r.prompt(setting(env, trial, spec.Workdir))),
		"limits":  fmt.Sprint(r.timeLimit(trial.Case), r.Limits),
		"tools":   cache.Key(string(terms)),
	}
	if len(r.Services) > 0 {
		inputs["services"] = r.serviceKey()
	}
	if r.ShowTests {
		inputs["shown tests"] = env.Hash
	}
	if kit := r.roster.Kit(trial.Variant); kit != nil {
		maps.Copy(inputs, kit.Inputs)
	} else {
		inputs["agent"] = cache.Key(e.patches[trial.ID], env.Hash) // that covers Oracle's fix
	}
	return inputs, err
}

func (r *runner) serviceKey() string {
	data, _ := json.Marshal(r.Services)
	return cache.Key(string(data))
}

func setting(env *grading.Env, trial *evalkit.Trial, workdir string) Setting {
	return Setting{Task: env.Task, Agent: trial.Variant.Agent, Arm: trial.Variant.Arm, Repeat: trial.Repeat, Workdir: workdir}
}
