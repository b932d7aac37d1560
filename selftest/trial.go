package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/gateway"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/limit"
	"github.com/agenteval/agenteval/internal/roster"
)

const (
	responseFile = "response.txt"
	totalScore   = "total" // the reviewer's name for it
	checkScore   = "check"
)

func (r *runner) run(ctx context.Context, trial *evalkit.Trial) (report.Result, error) {
	if err := r.servers.Admit(trial); err != nil {
		return report.Result{}, err
	}
	s := r.Scenarios[trial.Case]
	var result report.Result
	var graded string
	var finding error
	if r.Chat != nil {
		answer, err := r.askChat(ctx, trial, s)
		graded, result.Detail = answer, &report.Detail{Answer: answer}
		if evalkit.OutcomeOf(err) == report.Fail { // a limit, which is scored so that the arm gains nothing by it
			graded, finding = "The assistant gave no answer.", err
		} else if err != nil {
			return report.Result{}, err
		}
	} else {
		did, err := r.askAgent(ctx, trial, s)
		if did != nil {
			result.Detail = did.Detail()
		}
		if err != nil {
			return result, err
		}
		graded = response(did)
		if s.Check != nil {
			finding = s.Check(did.Trace)
			trial.Score(checkScore, map[bool]float64{true: 1}[finding == nil])
		}
	}
	if err := trial.SaveExact(responseFile, []byte(graded)); err != nil {
		return result, err
	}
	if s.reviewed() {
		reviewer := r.Reviewer
		reviewer.Name = ""
		if len(s.Criteria) > 0 {
			reviewer.Criteria = s.Criteria
		}
		review, err := reviewer.Review(ctx, model.Submission{Request: earlierTurns(s) + s.Message, Response: graded, Expected: expectation(s)})
		if err != nil {
			return result, err
		}
		if review.Total < review.Max {
			finding = errors.Join(finding, fmt.Errorf("the reviewer gave %d of %d", review.Total, review.Max))
		}
	}
	return result, roster.Finding(finding)
}

func (r *runner) askChat(ctx context.Context, trial *evalkit.Trial, s Scenario) (string, error) {
	prompt := frame(s, "/workspace", r.arms[trial.Variant.Arm].Instructions)
	if err := trial.Save("prompt.txt", []byte(prompt)); err != nil {
		return "", err
	}
	ctx, cancel := trial.WithTimeout(ctx, r.timeLimit())
	defer cancel()
	client := *r.Chat
	client.Limits = cmp.Or(client.Limits, r.Limits)
	answer, err := client.Complete(ctx, model.Request{User: prompt})
	if errors.Is(err, context.DeadlineExceeded) {
		trial.Reach(limit.Time)
		err = evalkit.Mark(report.Fail, err) // unless the gateway saw that the provider was to blame
	}
	return answer, err
}

func (r *runner) askAgent(ctx context.Context, trial *evalkit.Trial, s Scenario) (*agent.Result, error) {
	entry := r.entries[trial.Variant.Arm]
	sb, err := fixtures.Start(ctx, fixtures.Spec{Image: r.images[trial.Case], Tools: entry.Kit.Tools, Network: entry.Kit.Network})
	if err != nil {
		return nil, err
	}
	defer sb.Close()
	turn := agent.Turn{Prompt: frame(s, sb.Workdir(), r.arms[trial.Variant.Arm].Instructions), Limits: r.Limits, Timeout: r.timeLimit()}
	if entry.NeedsModel() && !evalkit.Env().Live() {
		if r.Script != nil {
			turn.Script = r.Script(s)
		}
		if len(turn.Script) == 0 {
			r.mu.Lock()
			r.unscripted.Add(turn.Timeout)
			r.mu.Unlock()
			return nil, entry.Probe(func(script gateway.Script) error {
				turn.Script = script
				_, err := entry.Kit.Run(ctx, sb, turn)
				return err
			})
		}
	}
	result, err := entry.Kit.Run(ctx, sb, turn)
	if err == nil && trial.Variant.Arm == r.Baseline {
		err = roster.Leak(result.Requests, turn.Prompt, r.Arms)
	}
	return result, err
}
