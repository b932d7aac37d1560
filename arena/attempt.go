package arena

import (
	"context"
	"errors"
	"slices"

	"github.com/agenteval/agenteval/arena/internal/grading"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
)

// A bout holds a trial's sandboxes, which last from its attempt to its judgement.
type bout struct {
	*runner
	trial   *evalkit.Trial
	entry   entry
	env     *grading.Env
	work    *grading.Work
	sandbox *fixtures.Sandbox // nil until enter
	lease   *fixtures.Lease   // nil without an IDE
	detail  *report.Detail
}

func (r *runner) newBout(ctx context.Context, trial *evalkit.Trial) *bout {
	env := r.tasks[trial.Case].env
	trial.Describe("image."+trial.ID, env.ImageID)
	return &bout{runner: r, trial: trial, entry: r.entries[trial.Variant], env: env, work: env.NewWork(ctx, trial), detail: &report.Detail{}}
}

// attempt is the half of a trial that costs money. It saves all that judge reads.
func (r *runner) attempt(ctx context.Context, trial *evalkit.Trial) (report.Result, error) {
	if _, err := r.roster.Admit(trial); err != nil {
		return report.Result{}, err
	}
	b := r.newBout(ctx, trial)
	r.bouts.Store(trial, b)
	trial.Attach(nil, func() { r.bouts.Delete(trial) })
	err := b.entry.work(ctx, b)
	if b.work.Live() {
		trial.JudgeLive("its verifier runs in the agent's own container")
	}
	for _, service := range r.Services {
		if r.Check != nil && service.State == nil {
			trial.JudgeLive("Check may read the service " + service.Name + ", which has no State")
		}
	}
	b.detail.Repairs = b.env.Task.Repairs
	return report.Result{Detail: b.detail}, err
}

// workdirFile holds Setting.Workdir, which may be another in the judge's sandbox.
const workdirFile = "workdir.txt"

// runProgram is the work of every agent but a standIn.
func runProgram(ctx context.Context, b *bout) error {
	if err := b.enter(ctx); err != nil {
		return err
	}
	s := setting(b.env, b.trial, b.sandbox.Workdir())
	turn := agent.Turn{
		Prompt: b.prompt(s), Activate: s.Task.Environment.Activate, Limits: b.Limits,
		BeforeWork: func(ctx context.Context) error { return b.work.Watch(ctx, b.sandbox) },
	}
	for _, name := range b.entry.ideServers {
		turn.MCP = append(turn.MCP, agent.MCPServer{Name: name, Command: b.lease.MCPCommand()})
	}
	if b.Script != nil && b.roster.Scripted(b.trial.Variant) {
		turn.Script = b.Script(s)
	}
	if err := b.trial.SaveExact(workdirFile, []byte(s.Workdir)); err != nil {
		return err
	}
	b.work.Lacking = slices.ContainsFunc(b.Arms, func(arm agent.Arm) bool { return arm.Name == s.Arm && len(arm.Without) > 0 })
	did, err := b.roster.Run(ctx, b.sandbox, turn)
	if b.detail = did.Detail(); err != nil {
		return err
	}
	if err := b.show(b.work.Save(ctx)); err != nil || !b.work.Live() {
		return err
	}
	return b.roster.Kit(b.trial.Variant).Restore(ctx, b.sandbox)
}

// show puts saved changes into the report.
func (b *bout) show(saved grading.Saved, err error) error {
	b.detail.Diff, b.detail.Notes = saved.Patch, append(b.detail.Notes, saved.Notes...)
	return err
}

// enter gives the trial the sandbox in which its agent starts.
func (b *bout) enter(ctx context.Context) (err error) {
	var leave func() error
	if b.sandbox, b.lease, leave, err = b.open(ctx, b.trial.Variant, b.env); err != nil {
		return err
	}
	b.trial.Attach(nil, func() { b.trial.Fault(leave()) })
	if b.ShowTests {
		return b.env.ShowTests(ctx, b.sandbox)
	}
	return nil
}

// probeServers starts an arm's MCP servers in the first of its tasks that is sound.
func (r *runner) probeServers(ctx context.Context, cells []evalkit.Cell) error {
	for _, cell := range cells {
		env, err := r.prepare(ctx, cell.Case)
		if err != nil {
			continue // its trials report it
		}
		sb, _, leave, err := r.open(ctx, cell.Variant, env)
		if err != nil {
			return err
		}
		return errors.Join(r.roster.Kit(cell.Variant).Probe(ctx, sb, env.Task.Environment.Activate), leave())
	}
	return nil
}

// open starts the sandbox in which a variant works on a task, or borrows the IDE's.
func (r *runner) open(ctx context.Context, v report.Variant, env *grading.Env) (sb *fixtures.Sandbox, lease *fixtures.Lease, leave func() error, err error) {
	spec := r.spec(v, env)
	if r.IDE == nil {
		spec.Paired = env.GradesApart()
		sb, err = fixtures.Start(ctx, spec)
		return sb, nil, func() error { sb.Close(); return nil }, err
	}
	if lease, err = fixtures.Borrow(ctx, *r.IDE, spec, r.FreshIDE); err != nil {
		return nil, nil, nil, err
	}
	return lease.Sandbox, lease, func() error { return lease.Release(ctx) }, nil
}

func (r *runner) spec(own report.Variant, env *grading.Env) fixtures.Spec {
	spec := env.Spec
	spec.Network = env.Task.Environment.Network // the grader's is not the agent's
	spec.Tools = slices.Concat(spec.Tools, r.tools)
	// Every agent's program is in a shared IDE, so that it need not restart for each.
	for _, v := range r.variants {
		if kit := r.roster.Kit(v); kit != nil && (v == own || r.IDE != nil && !r.FreshIDE && v.Arm == own.Arm) {
			spec.Network = spec.Network || v == own && kit.Network
			for _, tool := range kit.Tools {
				if !slices.Contains(spec.Tools, tool) {
					spec.Tools = append(spec.Tools, tool)
				}
			}
		}
	}
	return spec
}
