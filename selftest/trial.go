package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/fixtures/agent"
	"github.com/agenteval/agenteval/fixtures/model"
	"github.com/agenteval/agenteval/internal/limit"
	"github.com/agenteval/agenteval/internal/redact"
)

const (
	responseFile = "response.txt"
	totalScore   = "total" // the reviewer's name for it
	checkScore   = "check"
	anyWorkdir   = "/workspace" // for a prompt that no sandbox goes with
)

func (r *runner) prompt(trial *evalkit.Trial, workdir string) string {
	return frame(r.Scenarios[trial.Case], workdir, r.instructions[trial.Variant.Arm])
}

// attempt asks the subject, and saves all that judge reads.
func (r *runner) attempt(ctx context.Context, trial *evalkit.Trial) (report.Result, error) {
	if r.Chat != nil {
		return r.askChat(ctx, trial)
	}
	kit, err := r.roster.Admit(trial)
	if err != nil {
		return report.Result{}, err
	}
	sb, err := r.start(ctx, kit, trial.Case)
	if err != nil {
		return report.Result{}, err
	}
	defer sb.Close()
	turn := agent.Turn{Prompt: r.prompt(trial, sb.Workdir()), Limits: r.Limits}
	if r.Script != nil && r.roster.Scripted(trial.Variant) {
		turn.Script = r.Script(r.Scenarios[trial.Case])
	}
	did, err := r.roster.Run(ctx, sb, turn)
	return report.Result{Detail: did.Detail()}, err
}

func (r *runner) askChat(ctx context.Context, trial *evalkit.Trial) (report.Result, error) {
	prompt := r.prompt(trial, anyWorkdir)
	if err := trial.Save("prompt.txt", []byte(prompt)); err != nil {
		return report.Result{}, err
	}
	ctx, cancel := trial.WithTimeout(ctx, r.Timeout)
	defer cancel()
	client := *r.Chat
	client.Limits = cmp.Or(client.Limits, r.Limits)
	answer, err := client.Complete(ctx, model.Request{User: prompt})
	if errors.Is(err, context.DeadlineExceeded) {
		trial.Reach(limit.Time)
		err = evalkit.Mark(report.Fail, err) // unless the gateway saw that the provider was to blame
	}
	result := report.Result{Detail: &report.Detail{Answer: answer}}
	if evalkit.OutcomeOf(err) == report.Fail { // a limit, which is scored so that the arm gains nothing by it
		answer, result.Outcome, result.Reason = "The assistant gave no answer.", report.Fail, err.Error()
	} else if err != nil {
		return report.Result{}, err
	}
	return result, trial.SaveExact(responseFile, []byte(answer))
}

// judge gives the verdict of the scenario's check and the reviewer on an attempt's record.
func (r *runner) judge(ctx context.Context, trial *evalkit.Trial, result *report.Result) error {
	s := r.Scenarios[trial.Case]
	if r.Chat != nil {
		answer, err := trial.Read(responseFile)
		if err != nil {
			return err
		}
		var stopped error
		if result.Outcome == report.Fail {
			stopped = evalkit.Mark(report.Fail, errors.New(result.Reason))
		}
		return errors.Join(stopped, r.review(ctx, s, string(answer), nil))
	}
	did, err := r.roster.Recorded(trial)
	if err != nil {
		return err
	}
	public := r.inFixture(ctx, trial.Case, redact.Guessed(did.Trace.Transcript()))
	graded := response(did, public)
	if err := trial.SaveExact(responseFile, []byte(graded), public...); err != nil {
		return err
	}
	var finding error
	if s.Check != nil {
		err := s.Check(did.Trace)
		finding = evalkit.Mark(evalkit.OutcomeOf(errors.Join(err, evalkit.Mark(report.Fail, err))), err) // a fail, unless it is marked graver
		if outcome := evalkit.OutcomeOf(finding); outcome != report.Pass && outcome != report.Fail {
			return finding // no review would count, so none is paid for
		}
		trial.Score(checkScore, map[bool]float64{true: 1}[err == nil])
	}
	return errors.Join(finding, r.review(ctx, s, graded, public))
}

// inFixture returns those of the suspected secrets that a scenario's fixture has
// committed, which are none. If the search fails, they all stay secrets.
func (r *runner) inFixture(ctx context.Context, scenario int, suspects []string) []string {
	if len(suspects) == 0 {
		return nil
	}
	sb, err := r.start(ctx, &agent.Kit{}, scenario)
	if err != nil {
		return nil
	}
	defer sb.Close()
	var found strings.Builder
	_, _ = sb.Run(ctx, fixtures.Cmd{
		Args:  []string{"sh", "-c", "git grep -IhoF -f - HEAD | sort -u"},
		Stdin: []byte(strings.Join(suspects, "\n")), Stdout: &found, Timeout: r.Timeout,
	})
	return []string{found.String()}
}

// review returns a fail unless the reviewer, if the scenario has one, gives full marks.
func (r *runner) review(ctx context.Context, s Scenario, graded string, public []string) error {
	if !s.reviewed() {
		return nil
	}
	reviewer := r.Reviewer
	reviewer.Name = ""
	if len(s.Criteria) > 0 {
		reviewer.Criteria = s.Criteria
	}
	review, err := reviewer.Review(ctx, model.Submission{Request: earlierTurns(s) + s.Message, Response: graded, Expected: expectation(s), Public: public})
	if err == nil && review.Total < review.Max {
		return evalkit.Mark(report.Fail, fmt.Errorf("the reviewer gave %d of %d", review.Total, review.Max))
	}
	return err
}
