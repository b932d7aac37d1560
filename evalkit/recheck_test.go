package evalkit_test

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

// guarded runs eight cases under NothingBroke. Each trial costs $1 in a live run.
func guarded(t *testing.T) {
	cases := numbered(8)
	for i := range cases {
		cases[i].ID = param("PREFIX") + cases[i].ID
	}
	if table := param("TABLE"); table != "" {
		var err error
		cases, err = loadTable[string, string](t, "c.csv", "input,want\n"+table)
		assert.NilError(t, err)
	}
	gates := []evalkit.Gate{evalkit.NothingBroke(), evalkit.MinRate(0)}
	subject := func(ctx context.Context, in string) (string, error) {
		trial := evalkit.TrialFrom(ctx)
		called(ctx)
		trial.Spend(evalkit.Charge{Live: evalkit.Env().Live(), Usage: report.Usage{Output: 1, Cost: report.Measured(1)}})
		switch {
		case in == param("DOWN"):
			return "", errors.New("down")
		case strings.Contains(param("WRONG"), in), in == param("FLAKY") && trial.Repeat < 3:
			return "", nil
		}
		return in, nil
	}
	evalkit.Run(t, suite{
		ID: cmp.Or(param("SUITE"), "s"), Cases: cases, Options: evalkit.Options{Gates: gates, Allow: 0.5},
		Variants: []evalkit.Variant[string, string]{{Name: cmp.Or(param("VARIANT"), "v"), Subject: subject}},
	})
}

func TestSuspectsAreRunAgain(t *testing.T) {
	if testenv.InChild() {
		guarded(t)
		return
	}
	baseline := "EVALKIT_BASELINE=" + testenv.Child(t).Run

	flake := testenv.Child(t, baseline, set("FLAKY", "c03"))
	expect(t, flake, 0, "--- PASS: TestSuspectsAreRunAgain/c03/v/extra2", "2 extra trials", "c03/v (1 of 2 passed)", "-run '^TestSuspectsAreRunAgain$/^c03$/^v$'")
	assert.Equal(t, calls(flake), 10)
	with, without := flake.Report(t, "s"), testenv.Child(t, set("FLAKY", "c03")).Report(t, "s")
	assert.Equal(t, len(with.Rechecks), 2)
	assert.Equal(t, with.ResultsSHA256, without.ResultsSHA256)
	assert.Equal(t, with.Variants[0].Counts, report.Counts{Pass: 7, Fail: 1})
	assert.Equal(t, with.Baseline.Metrics[0].Delta.Value, -0.125)
	for _, file := range []string{"report.md", "report.html"} {
		assert.Assert(t, strings.Contains(read(t, flake.Run, "s", file), "2 extra trials"), file)
	}
	// A case that passed only in an extra trial is still watched.
	expect(t, testenv.Child(t, "EVALKIT_BASELINE="+flake.Run, set("WRONG", "c03")), 1, "1 broke: c03/v")

	expect(t, testenv.Child(t, baseline, set("WRONG", "c01 c05")), 1, "1 broke: c01/v", "1 more have not passed again: c05/v")
	expect(t, testenv.Child(t, baseline, set("DOWN", "c01")), 1, "no extra trial has cleared them: c01/v")
	all := testenv.Child(t, baseline, set("WRONG", "c00 c01 c02 c03 c04 c05 c06"))
	expect(t, all, 1, "than chance explains", "7 broke")
	assert.Equal(t, calls(all), 8)
}

func TestExtraTrialsKeepToTheBudgetAndAreResumed(t *testing.T) {
	if testenv.InChild() {
		guarded(t)
		return
	}
	settings := []string{"EVALKIT_MODEL=live", "EVALKIT_BASELINE=" + testenv.Child(t).Run, set("WRONG", "c02")}
	short := testenv.Child(t, append(settings, "EVALKIT_BUDGET_USD=11")...)
	expect(t, short, 1, "the budget of $11 is spent", "no extra trial has cleared them: c02/v")
	assert.Equal(t, calls(short), 11)
	assert.Equal(t, len(short.Report(t, "s").Rechecks), 3)

	resumed := testenv.Child(t, append(settings, "EVALKIT_RESUME="+short.Run)...)
	expect(t, resumed, 1, "1 broke: c02/v, which failed 13 extra trials too")
	assert.Equal(t, calls(resumed), 10)
	r := resumed.Report(t, "s")
	assert.Equal(t, r.OnlineCost.Value, 21.0)
	assert.Equal(t, r.Variants[0].Cost.Value, 8.0)
}

func TestNothingBrokeNeedsACounterpart(t *testing.T) {
	if testenv.InChild() {
		guarded(t)
		return
	}
	baseline, wrong := "EVALKIT_BASELINE="+testenv.Child(t).Run, set("WRONG", "c04")
	oneTrial := "EVALKIT_BASELINE=" + testenv.Child(t, "-test.run=^"+t.Name()+"$/c00").Run
	for _, settings := range [][]string{{baseline, set("PREFIX", "new-")}, {baseline, set("VARIANT", "w")}, {oneTrial}} {
		expect(t, testenv.Child(t, append(settings, wrong)...), 1, "1 failed with no counterpart")
	}
	expect(t, testenv.Child(t, baseline, set("PREFIX", "new-")), 1, "no case has a counterpart")
	expect(t, testenv.Child(t, baseline, set("SUITE", "added")), 0, "not judged")
	expect(t, testenv.Child(t, baseline, set("SUITE", "added"), wrong), 1, "excuses no failure")

	// b stops passing and moves to where c, which never passed, stood.
	baseline = "EVALKIT_BASELINE=" + testenv.Child(t, set("TABLE", "b,b\nc,c\n"), set("WRONG", "c")).Run
	expect(t, testenv.Child(t, baseline, set("TABLE", "a,a\nb,b\nc,c\n"), set("WRONG", "c")), 0)
	expect(t, testenv.Child(t, baseline, set("TABLE", "a,a\nb,b\n"), set("WRONG", "b")), 1, "1 broke: case-2")
}

func TestGatesThatCannotDecide(t *testing.T) {
	if testenv.InChild() {
		gate := map[string]evalkit.Gate{
			"better": evalkit.Better("new", "pass"), "margin": evalkit.NotWorse("new", "pass", 0.5),
			"tight": evalkit.NotWorseThanRun("pass", 0.05), "wide": evalkit.NotWorseThanRun("pass", 0.4), "old": evalkit.NotWorseThanRun("pass", 0.4, "old"),
		}[param("GATE")]
		subject := func(ctx context.Context, in string) (string, error) {
			called(ctx)
			return in + param("SPOIL"), nil
		}
		cases := numbered(8)
		if param("GATE") == "better" {
			cases = slices.Clip(cases[:5])
		}
		evalkit.Run(t, suite{
			ID: "s", Cases: cases, Options: evalkit.Options{Gates: []evalkit.Gate{gate}, StopEarly: param("STOP") != ""},
			Variants: []evalkit.Variant[string, string]{{Name: "old", Subject: echo}, {Name: "new", Subject: subject}},
		})
		return
	}
	const skip = "-test.skip=/^c00$"
	spoil := set("SPOIL", "!")
	expect(t, testenv.Child(t, set("GATE", "margin"), skip), 0, "not judged")
	expect(t, testenv.Child(t, set("GATE", "margin"), skip, spoil), 1, "excuses no failure, and 7 failed")
	expect(t, testenv.Child(t, set("GATE", "margin"), "EVALKIT_SHARD=1/2", spoil), 0, "not judged")

	baseline := "EVALKIT_BASELINE=" + testenv.Child(t, set("GATE", "tight")).Run
	for gate, need := range map[string]string{"better": "at least 6 cases", "tight": "needs 59 cases"} {
		r := testenv.Child(t, baseline, set("GATE", gate))
		expect(t, r, 1, "cannot pass", need)
		assert.Equal(t, calls(r), 0)
	}
	expect(t, testenv.Child(t, baseline, set("GATE", "wide"), set("STOP", "1")), 0, "StopEarly is off")
	expect(t, testenv.Child(t, baseline, set("GATE", "wide"), spoil), 1, "failed: new: a loss of 0.4 is not ruled out; the verdict is worse, with a difference of -1")
	expect(t, testenv.Child(t, baseline, set("GATE", "old"), spoil), 0)
}

func TestAResumeIsNotItsOwnBaseline(t *testing.T) {
	if testenv.InChild() {
		guarded(t)
		return
	}
	settings := []string{"EVALKIT_MODEL=live", "EVALKIT_OUT=" + filepath.Dir(testenv.Child(t).Run), "EVALKIT_BASELINE=latest", set("WRONG", "c02")}
	short := testenv.Child(t, append(settings, "EVALKIT_BUDGET_USD=5")...)
	expect(t, short, 1, "the budget of $5 is spent")
	resumed := resume(t, short, settings...)
	expect(t, resumed, 1, "is the unfinished run that this one goes on from")
	assert.Equal(t, calls(resumed), 0)

	settings[1] = "EVALKIT_OUT=" + filepath.Dir(testenv.Child(t).Run)
	broken := testenv.Child(t, settings...)
	expect(t, broken, 1, "1 broke")
	expect(t, resume(t, broken, settings...), 1, "is the failed run that this one goes on from")
	expect(t, regrade(t, broken, settings...), 1, "is the failed run that this one goes on from")
	settings[2] = "EVALKIT_BASELINE=" + broken.Run
	expect(t, resume(t, broken, settings...), 0)
}

func TestRegradeWithExtraTrials(t *testing.T) {
	if testenv.InChild() {
		guarded(t)
		return
	}
	baseline, flaky := "EVALKIT_BASELINE="+testenv.Child(t).Run, set("FLAKY", "c03")
	same := regrade(t, testenv.Child(t, baseline, flaky), baseline)
	expect(t, same, 0, "2 extra trials", "Verdicts that changed: none")
	editJournal(t, same.Run, `"repeat":2,"outcome":"fail"`, `"repeat":2,"outcome":"invalid"`)
	expect(t, regrade(t, same, baseline), 0, "c03/v/r2 (invalid → fail)")

	lacking := regrade(t, testenv.Child(t, flaky), baseline)
	expect(t, lacking, 1, "a gate asks for extra trials that the saved run lacks; to run them, use EVALKIT_RESUME")
	resumed := resume(t, lacking, baseline, flaky)
	expect(t, resumed, 0)
	assert.Equal(t, calls(resumed), 2)
}
