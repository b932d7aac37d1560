package evalkit

import (
	"errors"
	"fmt"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/redact"
)

// prepareGates gives the gates their baseline run, and refuses a table on which
// one could not pass whatever was paid.
func (e *execution) prepareGates() error {
	for _, gate := range e.plan.Gates {
		switch {
		case gate.againstRun == nil:
		case e.run.baseline == "":
			continue
		case e.baseline == nil:
			gate.idle, gate.size = true, nil
			gate.Check = func(*report.Report) error { return fmt.Errorf("%w: the baseline run has no such suite", ErrNotJudged) }
		default:
			gate = gate.against(e.baseline, max(e.settings.Shards, 1))
			if e.stopper != nil {
				e.stopper = nil
				e.warn(fmt.Sprintf("StopEarly is off, since the gate %q must see every case", gate.Name))
			}
		}
		e.gates = append(e.gates, gate)
		if gate.size == nil {
			continue
		}
		hopeless, tooFew := gate.size(len(e.plan.Cases), e.baseline)
		if filtered := len(e.slots) < e.total && e.settings.Shards <= 1; hopeless && !filtered {
			return fmt.Errorf("suite %q was not run, since the gate %q cannot pass: %w", e.plan.ID, gate.Name, tooFew)
		} else if tooFew != nil {
			text := fmt.Sprintf("the gate %q: %v", gate.Name, tooFew)
			e.warn(text)
			Progressf("%s", text)
		}
	}
	return nil
}

func (g Gate) against(earlier *report.Report, shards int) Gate {
	g.Check = func(r *report.Report) error {
		_, err := g.againstRun(earlier, r, shards)
		return err
	}
	g.Suspects = func(r *report.Report) []Suspect {
		suspects, _ := g.againstRun(earlier, r, shards)
		return suspects
	}
	return g
}

func (e *execution) applyGates() {
	r, sharded := e.report, e.settings.Shards > 1
	for _, gate := range e.gates {
		var err error
		switch {
		case len(r.Cases) == 0:
			err = fmt.Errorf("%w: no trial ran", ErrNotJudged)
		case gate.needsTable && sharded:
			err = fmt.Errorf("%w: it waits for the shards to be merged", ErrNotJudged)
		default:
			err = contain("the gate", func() error { return gate.Check(r) })
			// The trials that are missing could undo a pass, or lift a rate.
			if len(r.NotRun) > 0 && (err == nil || gate.needsTable && r.Status == report.Interrupted) {
				err = fmt.Errorf("%w: the run did not finish", ErrNotJudged)
			}
		}
		verdict := report.Gate{Name: gate.Name, Verdict: "passed"}
		if err != nil {
			verdict.Verdict, verdict.Reason = "failed", redact.String(err.Error())
		}
		if errors.Is(err, ErrNotJudged) && (r.Status != report.Complete || gate.idle) {
			verdict.Verdict = report.NotJudged
			if fails := e.failsLeftTo(gate); fails > 0 && !sharded && r.Status != report.Interrupted {
				verdict.Verdict, verdict.Reason = "failed", fmt.Sprintf("%s, so it excuses no failure, and %d failed", verdict.Reason, fails)
			}
		}
		r.Gates = append(r.Gates, verdict)
	}
}

// failsLeftTo counts the fails that only the gate could answer for. In a
// measurement, those of other variants are expected.
func (e *execution) failsLeftTo(gate Gate) (fails int) {
	for _, s := range e.report.Variants {
		if !e.plan.Measure || isChosen(s.Variant, gate.variants) {
			fails += s.Counts.Fail
		}
	}
	return fails
}
