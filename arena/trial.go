package arena

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agenteval/agenteval/arena/internal/grading"
	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/internal/limit"
	"github.com/agenteval/agenteval/internal/redact"
	"github.com/agenteval/agenteval/internal/roster"
)

const reflectionFile = "reflection.txt"

// A bout is one running trial.
type bout struct {
	*runner
	trial   *evalkit.Trial
	entry   *entry
	env     *grading.Env
	sandbox *fixtures.Sandbox
	lease   *fixtures.Lease // nil without an IDE
	work    *grading.Work
	result  report.Result
}

func (r *runner) run(ctx context.Context, trial *evalkit.Trial) (report.Result, error) {
	b := &bout{runner: r, trial: trial, entry: r.entries[trial.Variant], env: r.tasks[trial.Case].env}
	b.result.Detail = &report.Detail{}
	b.work = b.env.NewWork(ctx, trial)
	err := b.play(ctx)
	b.result.Detail.Repairs = b.env.Task.Repairs
	trial.Describe("image."+trial.ID, b.env.ImageID)
	return b.result, err
}

func (b *bout) play(ctx context.Context) error {
	if err := b.servers.Admit(b.trial); err != nil {
		return err
	}
	if p, ok := b.entry.Agent.(predicted); ok {
		patch, err := redact.Restore(p.patches[b.trial.ID])
		if err != nil {
			return fmt.Errorf("the prediction cannot be graded as it was made: %w", err)
		}
		saved, err := b.work.SavePrediction(ctx, patch)
		return b.judge(ctx, saved, err)
	}
	if err := b.enter(ctx); err != nil {
		return err
	}
	if b.ShowTests {
		if err := b.env.ShowTests(ctx, b.sandbox); err != nil {
			return err
		}
	}
	if isProgram(b.entry.Agent) {
		return b.playProgram(ctx)
	}
	if err := b.watchChanges(ctx); err != nil {
		return err
	}
	began := time.Now()
	if _, ok := b.entry.Agent.(oracle); ok {
		if err := b.env.Solve(ctx, b.sandbox); err != nil {
			return err
		}
	}
	b.result.Detail.AgentSeconds = report.Measured(time.Since(began).Seconds())
	return b.grade(ctx)
}

// spec describes the sandbox in which an entry works on a task.
func (r *runner) spec(own *entry, env *grading.Env) fixtures.Spec {
	spec := env.Spec
	spec.Tools = slices.Concat(spec.Tools, r.tools)
	// Every agent's program is in a shared IDE, so that it need not restart for each.
	for _, v := range r.variants {
		if e := r.entries[v]; e.Kit != nil && (e == own || r.IDE != nil && !r.FreshIDE && e.Arm.Name == own.Arm.Name) {
			for _, tool := range e.Kit.Tools {
				if !slices.Contains(spec.Tools, tool) {
					spec.Tools = append(spec.Tools, tool)
				}
			}
		}
	}
	spec.Network = spec.Network || own.Kit != nil && own.Kit.Network
	return spec
}

// enter starts the agent's sandbox, or borrows the IDE's.
func (b *bout) enter(ctx context.Context) (err error) {
	spec := b.spec(b.entry, b.env)
	if b.IDE == nil {
		if b.sandbox, err = fixtures.Start(ctx, spec); err == nil {
			b.trial.Cleanup(func() { b.sandbox.Close() })
		}
		return err
	}
	if b.lease, err = fixtures.Borrow(ctx, *b.IDE, spec, b.FreshIDE); err != nil {
		return err
	}
	b.sandbox = b.lease.Sandbox
	b.trial.Cleanup(func() {
		if err := b.lease.Release(ctx); err != nil {
			b.trial.Fault(err)
		}
	})
	return nil
}

// watchChanges notes the workspace's state, from which the agent's patch is taken.
func (b *bout) watchChanges(ctx context.Context) (err error) {
	if b.CheckOnly {
		return nil
	}
	return b.work.Watch(ctx, b.sandbox)
}

func (b *bout) playProgram(ctx context.Context) error {
	attempt := Attempt{Setting: setting(b.env, b.trial, b.sandbox.Workdir()), Sandbox: b.sandbox}
	attempt.Prompt = b.prompt(attempt.Setting)
	turn := agent.Turn{
		Prompt: attempt.Prompt, Activate: b.env.Task.Environment.Activate, ForceScripted: b.ScriptedOnly,
		Limits: b.Limits, Timeout: b.timeLimit(b.env.Task), BeforeWork: b.watchChanges,
	}
	for _, name := range b.entry.ideServers {
		turn.MCP = append(turn.MCP, agent.MCPServer{Name: name, Command: b.lease.MCPCommand()})
	}
	if b.entry.NeedsModel() && (b.ScriptedOnly || !evalkit.Env().Live()) {
		if b.Script != nil {
			turn.Script = b.Script(attempt.Setting)
		}
		if len(turn.Script) == 0 {
			return b.probe(ctx, turn)
		}
	}
	var err error
	attempt.Result, err = b.entry.Kit.Run(ctx, b.sandbox, turn)
	b.result.Detail = attempt.Detail()
	b.result.Detail.Claim = claim(attempt.Answer)
	if err != nil {
		return err
	}
	if len(b.Arms) > 1 && attempt.Arm == cmp.Or(b.Baseline, b.Arms[0].Name) {
		if err := roster.Leak(attempt.Requests, attempt.Prompt+b.entry.Arm.Instructions, b.Arms); err != nil {
			return err
		}
	}
	if b.Reflect {
		if attempt.Reflection, err = b.reflect(attempt); err != nil {
			return err
		}
	}
	var verdict error
	if !b.CheckOnly {
		verdict = b.grade(ctx)
	}
	if b.Check != nil && evalkit.OutcomeOf(verdict) != report.Error {
		// The check's outcome comes first, since a failed guard voids a fail as much as a pass.
		verdict = errors.Join(roster.Finding(b.Check(ctx, attempt)), verdict)
	}
	if verdict != nil && attempt.Limit != "" {
		return fmt.Errorf("%w (the agent %s)", verdict, limit.Describe(attempt.Limit))
	}
	return verdict
}

func (b *bout) probe(ctx context.Context, turn agent.Turn) error {
	b.mu.Lock()
	b.unscripted.Add(turn.Timeout)
	b.mu.Unlock()
	return b.entry.Probe(func(script gateway.Script) error {
		turn.Script, turn.BeforeWork = script, nil
		_, err := b.entry.Kit.Run(ctx, b.sandbox, turn)
		return err
	})
}

func (b *bout) grade(ctx context.Context) error {
	saved, err := b.work.Save(ctx)
	return b.judge(ctx, saved, err)
}

// judge puts the verdict on saved changes into the result and the evidence, and
// returns a fail if the task was not resolved.
func (b *bout) judge(ctx context.Context, saved grading.Saved, err error) error {
	d := b.result.Detail
	if d.Diff, d.Notes = saved.Patch, append(d.Notes, saved.Notes...); err != nil {
		return err
	}
	v, err := b.work.Grade(ctx)
	if v == nil {
		return err
	}
	d.Tests, d.Reset, d.SWEBenchResolved = v.Tests, v.Reset, v.SWEBenchResolved
	b.result.Scores, d.Notes = v.Scores, append(d.Notes, v.Notes...)
	if err := errors.Join(err, b.trial.Save("test.log", v.Log)); err != nil {
		return err
	}
	b.result.Actual = json.RawMessage(fmt.Sprintf(`{"resolved":%t}`, v.Resolved))
	if !v.Resolved {
		return evalkit.Mark(report.Fail, errors.New(cmp.Or(v.Reason, "not resolved")))
	}
	return nil
}
