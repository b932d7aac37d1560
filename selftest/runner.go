package selftest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/internal/cache"
	"github.com/agenteval/agenteval/internal/roster"
)

// A runner describes an experiment's trials to the engine.
type runner struct {
	Experiment
	t       *testing.T
	arms    map[string]agent.Arm
	entries map[string]*roster.Entry // by arm; none for a chat model
	images  map[int]fixtures.Image   // by scenario
	servers roster.ServerCheck

	mu         sync.Mutex
	unscripted roster.Schedule
	summary    string
}

func newRunner(t *testing.T, e Experiment) *runner {
	r := &runner{Experiment: e, t: t, arms: map[string]agent.Arm{}, entries: map[string]*roster.Entry{}, images: map[int]fixtures.Image{}}
	for _, arm := range e.Arms {
		r.arms[arm.Name] = arm
		if e.Agent != nil {
			arm.Instructions = "" // they go into the prompt
			r.entries[arm.Name] = &roster.Entry{Agent: e.Agent, Arm: arm}
		}
	}
	return r
}

func (r *runner) timeLimit() time.Duration { return cmp.Or(r.Timeout, 5*time.Minute) }

func (r *runner) plan() evalkit.Plan {
	p := evalkit.Plan{
		ID: r.ID, Options: r.Options, Measure: true, Shuffle: true,
		Provenance: evalkit.Provenance{ExecutionMode: "prompt_graded_by_reviewer"},
		Before:     r.before, Inputs: r.inputs, Run: r.run, After: r.after,
	}
	p.Timeout = 0 // it is the subject's, and the review must follow it
	if len(p.Gates) == 0 {
		p.Gates = []evalkit.Gate{{Name: "the treatment's total is above the baseline's in every scenario", Check: r.everyScenarioGains}}
	}
	subject := "chat"
	if r.Agent != nil {
		subject, p.FindSandbox = agent.Name(r.Agent), fixtures.Backend
	}
	for _, arm := range r.Arms {
		p.Variants = append(p.Variants, report.Variant{Agent: subject, Arm: arm.Name})
	}
	for _, s := range r.Scenarios {
		input, _ := json.Marshal(s)
		expected, _ := json.Marshal(s.Expected)
		p.Cases = append(p.Cases, evalkit.Row{ID: s.Name, Input: input, Expected: expected, Task: cmp.Or(s.Description, s.Message)})
	}
	return p
}

// before finds every fault that it can before a model is called.
func (r *runner) before(ctx context.Context, cells []evalkit.Cell) error {
	var schedule roster.Schedule
	var reviewed bool
	for _, cell := range cells {
		reviewed = reviewed || r.Scenarios[cell.Case].reviewed()
		if !cell.Resumed {
			schedule.Add(r.timeLimit())
		}
	}
	var entries []*roster.Entry
	for _, v := range roster.Selected(cells) {
		if e := r.entries[v.Arm]; e != nil {
			entries = append(entries, e)
		}
	}
	// With no script at all, what is free still runs, and the test then says what is missing.
	onlyProbes := len(entries) > 0 && entries[0].NeedsModel() && r.Script == nil && !evalkit.Env().Live()
	if reviewed && !onlyProbes {
		if err := r.Reviewer.Client.Preflight(); err != nil {
			return fmt.Errorf("the reviewer: %w", err)
		}
	}
	if r.Chat != nil {
		return r.Chat.Preflight()
	}
	if err := errors.Join(roster.Preflight(entries), schedule.Fits(r.t, r.Parallel)); err != nil {
		return err
	}
	if _, err := fixtures.Backend(ctx); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return roster.Install(groupCtx, entries) })
	group.Go(func() error { return r.prepareFixtures(groupCtx, cells) })
	if err := group.Wait(); err != nil {
		return err
	}
	return r.servers.Begin(ctx, cells, func(cell evalkit.Cell) *roster.Entry { return r.entries[cell.Variant.Arm] }, r.probeServers)
}

// probeServers starts an arm's MCP servers in its first scenario.
func (r *runner) probeServers(ctx context.Context, cells []evalkit.Cell) error {
	kit := r.entries[cells[0].Variant.Arm].Kit
	sb, err := fixtures.Start(ctx, fixtures.Spec{Image: r.images[cells[0].Case], Tools: kit.Tools, Network: kit.Network})
	if err != nil {
		return err
	}
	defer sb.Close()
	return kit.Probe(ctx, sb, "")
}

func (r *runner) prepareFixtures(ctx context.Context, cells []evalkit.Cell) error {
	var root string
	if r.Plugin != nil {
		root = r.Plugin.Root
	}
	var problems []error
	for _, cell := range cells {
		if _, done := r.images[cell.Case]; done || ctx.Err() != nil {
			continue
		}
		s := r.Scenarios[cell.Case]
		image, err := prepareFixture(ctx, s, root, r.Image)
		r.images[cell.Case], problems = image, append(problems, s.blame(err))
	}
	return errors.Join(append(problems, ctx.Err())...)
}

// inputs names all that a result depends on, so that a resume can tell what changed.
func (r *runner) inputs(ctx context.Context, trial *evalkit.Trial) (inputs map[string]string, err error) {
	inputs = map[string]string{
		"prompt":   cache.Key(r.arms[trial.Variant.Arm].Instructions),
		"reviewer": cache.Key(r.Reviewer.Client.Name(), r.Reviewer.Rubric.String(), r.Reviewer.Template),
		"limits":   fmt.Sprint(r.timeLimit(), r.Limits),
	}
	if r.Chat != nil {
		inputs["model"] = r.Chat.Name()
		return inputs, nil
	}
	maps.Copy(inputs, r.entries[trial.Variant.Arm].Kit.Inputs)
	inputs["image"], err = fixtures.ImageID(ctx, r.images[trial.Case])
	return inputs, err
}
