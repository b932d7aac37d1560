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

	"golang.org/x/sync/errgroup"

	"github.com/agenteval/agenteval/arena/internal/grading"
	"github.com/agenteval/agenteval/arena/task"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/roster"
)

const defaultTimeLimit = 15 * time.Minute

// A runner describes an experiment's trials to the engine.
type runner struct {
	Experiment
	t        *testing.T
	variants []report.Variant
	entries  map[report.Variant]*entry
	tasks    []preparedTask
	tools    []fixtures.Tool // GoTools, built
	servers  roster.ServerCheck

	mu         sync.Mutex
	unscripted roster.Schedule
}

// An entry is a column of the table.
type entry struct {
	roster.Entry
	ideServers []string // taken out of the arm, since only a lease knows their command
}

// A preparedTask is made ready by the first trial that needs it.
type preparedTask struct {
	once sync.Once
	env  *grading.Env
	err  error
}

// newRunner lists all that is wrong with the experiment, before anything starts.
func newRunner(t *testing.T, e Experiment) (*runner, error) {
	r := &runner{Experiment: e, t: t, entries: map[report.Variant]*entry{}, tasks: make([]preparedTask, len(e.Tasks))}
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
		refuse(e.CheckOnly && !isProgram(a), fmt.Sprintf("the agent %q runs no program, so CheckOnly has nothing to judge it by", agent.Name(a)))
		for _, arm := range arms {
			v := report.Variant{Agent: agent.Name(a), Arm: arm.Name}
			r.variants, r.entries[v] = append(r.variants, v), newEntry(a, arm)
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

func newEntry(a agent.Agent, arm agent.Arm) *entry {
	e := &entry{Entry: roster.Entry{Agent: a, Arm: arm}}
	e.Arm.MCP = nil
	for _, server := range arm.MCP {
		if isIDEServer(server) {
			e.ideServers = append(e.ideServers, server.Name)
		} else {
			e.Arm.MCP = append(e.Arm.MCP, server)
		}
	}
	return e
}

func (r *runner) plan() evalkit.Plan {
	p := evalkit.Plan{
		ID: r.ID, Variants: r.variants, Options: r.Options, Measure: true,
		Provenance: evalkit.Provenance{ExecutionMode: "agent_graded_by_hidden_tests"},
		Before:     r.before, FindSandbox: fixtures.Backend, Inputs: r.inputs, Run: r.run, After: r.after,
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
			ID: t.ID, Input: fingerprint(t), Expected: expected,
			Task: fmt.Sprintf("%.200s", strings.TrimSpace(title)), Source: t.Source,
		})
	}
	return p
}

// fingerprint stands for a task, which is too large to keep twice.
func fingerprint(t task.Task) json.RawMessage {
	content, _ := json.Marshal(t)
	return fmt.Appendf(nil, "%q", cache.Key(string(content)))
}

func (r *runner) timeLimit(t task.Task) time.Duration {
	return cmp.Or(r.Timeout, t.TimeLimit, defaultTimeLimit)
}

// before does the set-up that all selected trials share.
func (r *runner) before(ctx context.Context, cells []evalkit.Cell) error {
	var schedule roster.Schedule
	for _, cell := range cells {
		if r.entries[cell.Variant].NeedsModel() && !cell.Resumed && !r.ScriptedOnly {
			schedule.Add(r.timeLimit(r.Tasks[cell.Case]))
		}
	}
	var programs []*roster.Entry
	for _, v := range roster.Selected(cells) {
		if e := r.entries[v]; isProgram(e.Agent) {
			programs = append(programs, &e.Entry)
		}
	}
	if !r.ScriptedOnly {
		if err := errors.Join(roster.Preflight(programs), schedule.Fits(r.t, r.Parallel)); err != nil {
			return err
		}
	}
	if _, err := fixtures.Backend(ctx); err != nil {
		return err
	}

	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return roster.Install(groupCtx, programs) })
	r.tools = make([]fixtures.Tool, len(r.GoTools))
	for i, pkg := range r.GoTools {
		group.Go(func() (err error) {
			r.tools[i], err = fixtures.GoTool(groupCtx, pkg)
			return err
		})
	}
	// Downloads leave the processors idle, so the first task's image is made meanwhile.
	group.Go(func() error {
		r.prepare(groupCtx, cells[0].Case) //nolint:errcheck // its trials report it
		return nil
	})
	if err := group.Wait(); err != nil || r.ScriptedOnly {
		return err
	}
	return r.servers.Begin(ctx, cells, func(cell evalkit.Cell) *roster.Entry { return &r.entries[cell.Variant].Entry }, r.probeServers)
}

// prepare builds a task's environment and proves the task sound, once.
func (r *runner) prepare(ctx context.Context, index int) (*grading.Env, error) {
	p := &r.tasks[index]
	p.once.Do(func() {
		t := r.Tasks[index]
		if !r.CheckOnly {
			if p.err = evalkit.Mark(report.Invalid, grading.Check(t)); p.err != nil {
				return
			}
		}
		var base fixtures.Image
		if r.IDE != nil {
			base = r.IDE.Image
		}
		if p.env, p.err = grading.Prepare(ctx, t, base); p.err == nil && !r.CheckOnly {
			p.err = p.env.Validate(ctx)
		}
	})
	return p.env, p.err
}

// inputs names all that a result depends on, so that a resume can tell what changed.
func (r *runner) inputs(ctx context.Context, trial *evalkit.Trial) (map[string]string, error) {
	env, err := r.prepare(ctx, trial.Case)
	if err != nil {
		if env != nil {
			err = errors.Join(err, env.SaveValidation(trial))
		}
		return nil, err
	}
	e := r.entries[trial.Variant]
	var tools []string
	for _, tool := range r.tools {
		tools = append(tools, filepath.Base(tool.Dir)) // its key in the cache, wherever that is
	}
	terms, err := json.Marshal(struct {
		IDE                 *fixtures.IDE
		Servers             []string
		Tools               []string
		Fresh, Shown, Check bool
	}{r.IDE, e.ideServers, tools, r.FreshIDE, r.ShowTests, r.CheckOnly})
	inputs := map[string]string{
		"image":  env.ImageID,
		"task":   env.Hash,
		"prompt": cache.Key(r.prompt(setting(env, trial, env.Spec.Workdir))),
		"limits": fmt.Sprint(r.timeLimit(env.Task), r.Limits),
		"tools":  cache.Key(string(terms)),
	}
	if p, ok := e.Agent.(predicted); ok {
		inputs["agent"] = cache.Key(p.patches[trial.ID])
	} else if e.Kit != nil {
		maps.Copy(inputs, e.Kit.Inputs)
	}
	return inputs, err
}

func setting(env *grading.Env, trial *evalkit.Trial, workdir string) Setting {
	return Setting{Task: env.Task, Agent: trial.Variant.Agent, Arm: trial.Variant.Arm, Repeat: trial.Repeat, Workdir: workdir}
}
