package evalkit_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

// regrade judges an earlier child's run again, in the same output folder.
func regrade(t *testing.T, earlier testenv.Result, settings ...string) testenv.Result {
	t.Helper()
	r := testenv.Child(t, append(settings, "EVALKIT_OUT="+filepath.Dir(earlier.Run), "EVALKIT_REGRADE=latest")...)
	assert.Equal(t, calls(r), 0, r.Output)
	return r
}

// editJournal replaces the first old in the journal of the suite s.
func editJournal(t *testing.T, run, old, new string) {
	t.Helper()
	journal := read(t, run, "s", "journal.ndjson")
	assert.Assert(t, strings.Contains(journal, old), journal)
	assert.NilError(t, os.WriteFile(filepath.Join(run, "s", "journal.ndjson"), []byte(strings.Replace(journal, old, new, 1)), 0o666))
}

// editCode makes a run one of another test binary.
func editCode(t *testing.T, run string) {
	t.Helper()
	editJournal(t, run, `"code":"`, `"code":"0`)
}

func TestRegrade(t *testing.T) {
	if testenv.InChild() {
		cases := named("a", "b", "fail", "error", "live")
		cases[0].Want, cases[1].Input = cases[0].Want+param("TYPO"), cases[1].Input+param("INPUT")
		evalkit.Run(t, suite{
			ID: "s" + param("ID"), Cases: append(cases, named(strings.Fields(param("MORE"))...)...),
			Options: evalkit.Options{Allow: 0.5, Gates: []evalkit.Gate{evalkit.MinRate(0)}},
			Subject: func(ctx context.Context, in string) (string, error) {
				if called(ctx); in == "live" {
					evalkit.TrialFrom(ctx).JudgeLive("it needs the database")
				}
				return byName(ctx, in)
			},
		})
		return
	}
	t.Parallel()
	first := testenv.Child(t, set("TYPO", "!"), "EVALKIT_REPEAT=2", "EVALKIT_MODEL=live")
	assert.Equal(t, outcomes(first.Report(t, "s")), "fail fail pass pass fail fail error error pass pass")
	same := regrade(t, first, set("TYPO", "!"))
	expect(t, same, 0, "EVALKIT_REPEAT=2 EVALKIT_REGRADE="+same.Run+" go test",
		"Verdicts that changed: none", "Not judged again, because it needs the database (2): live, live/r2", "no attempt was saved (2): error")
	assert.Equal(t, same.Report(t, "s").ResultsSHA256, first.Report(t, "s").ResultsSHA256)

	mended := regrade(t, same)
	expect(t, mended, 0, "Verdicts that changed (2): a (fail → pass), a/r2 (fail → pass)", "Attempts reused: 10 of 10. The oldest is ")
	got := mended.Report(t, "s")
	assert.Equal(t, got.Regrade.Changed[0], report.Regraded{ID: "a", Repeat: 1, Was: report.Fail, Now: report.Pass})
	assert.Equal(t, got.Reused[0].Run, filepath.Base(first.Run))
	assert.Assert(t, got.Reused[0].AgeSeconds.Known && got.Status == report.Complete)
	assert.NilError(t, report.Verify(first.Run))

	expect(t, regrade(t, mended, set("MORE", "new"), set("INPUT", "?")), 1,
		"partial after 8 of 12 trials: 2 are not in the saved run (new/r1, new/r2); 2 were attempted with another input (b/r1, b/r2); to run them, use EVALKIT_RESUME")
	expect(t, regrade(t, mended, set("ID", "2")), 1, `holds no trial of the suite s2 (its suites are ["s"])`)
	assert.Equal(t, regrade(t, mended).Report(t, "s").ResultsSHA256, got.ResultsSHA256, "a regrade that gave less loses nothing")
	expect(t, testenv.Child(t, "EVALKIT_REGRADE=latest"), 2, "EVALKIT_REGRADE: latest does not exist")
	expect(t, testenv.Child(t, "EVALKIT_REGRADE=a", "EVALKIT_RESUME=a"), 2, "set one of them")
}

func TestARegradeDoesNotMakeAnOldSubjectsAttemptsNew(t *testing.T) {
	if testenv.InChild() {
		evalkit.Execute(t, judged("text"))
		return
	}
	t.Parallel()
	first := testenv.Child(t)
	assert.Equal(t, calls(resume(t, regrade(t, first))), 0)
	first = testenv.Child(t)
	editCode(t, first.Run)
	assert.Equal(t, calls(resume(t, regrade(t, first))), 3)
}

func TestARegradeThatIsKilledOrMeetsDamageGivesWhatItCan(t *testing.T) {
	if testenv.InChild() {
		evalkit.Execute(t, judged("text"))
		return
	}
	t.Parallel()
	first := testenv.Child(t)
	want := first.Report(t, "s").ResultsSHA256
	for _, at := range []string{"a", "c", "b"} {
		expect(t, regrade(t, first, set("DIE", at)), 9)
	}
	whole := regrade(t, first)
	assert.Equal(t, whole.Report(t, "s").ResultsSHA256, want)
	assert.NilError(t, report.Verify(first.Run))

	// A kill may also tear the regrade's journal at any byte.
	path := filepath.Join(whole.Run, "s", "journal.ndjson")
	journal := read(t, path)
	for _, size := range []int{0, 20, len(journal) / 3, len(journal) / 2, len(journal) - 5} {
		assert.NilError(t, os.WriteFile(path, []byte(journal[:size]), 0o666))
		assert.Equal(t, testenv.Child(t, "EVALKIT_REGRADE="+whole.Run).Report(t, "s").ResultsSHA256, want, size)
	}

	assert.NilError(t, os.Remove(filepath.Join(first.Run, "s", "trials", "a", "r1", "out")))
	editJournal(t, first.Run, `"attempt":{"id":"b"`, `"attempt":{{`)
	r := testenv.Child(t, "EVALKIT_REGRADE="+first.Run)
	expect(t, r, 0, "because out: it is missing or has changed (1): a", "because no attempt was saved (1): b", "damaged lines passed over")
	assert.Assert(t, calls(r) == 0 && r.Report(t, "s").Cases[2].NotJudgedAgain == "")
}

func TestARegradeTakesNoAttemptThatItsRunPassedOver(t *testing.T) {
	if testenv.InChild() {
		evalkit.Execute(t, paid())
		return
	}
	t.Parallel()
	edited := resume(t, testenv.Child(t), set("MODEL", "2"), set("DIE", "c04"))
	expect(t, regrade(t, edited), 1, "partial after 4 of 10 trials: 6 are not in the saved run", "because its suite has no Judge (4)")
}

func TestRegradeOfFormat1(t *testing.T) {
	if testenv.InChild() {
		subject := func(ctx context.Context, _ string) (string, error) { called(ctx); return "", nil }
		cases := named("pass", "fail", "invalid", "error")
		if param("WANT") != "" {
			cases[1].Want = param("WANT")
		}
		evalkit.Run(t, suite{
			ID: "sample", Cases: cases, Variants: []evalkit.Variant[string, string]{{Name: "old", Subject: subject}, {Name: "new", Subject: subject}},
			Options: evalkit.Options{Allow: 0.5, Gates: []evalkit.Gate{evalkit.MinRate(0.5)}},
		})
		return
	}
	t.Parallel()
	r := testenv.Child(t, "EVALKIT_REGRADE="+frozen)
	expect(t, r, 0, "no attempt was saved (4)", "the saved attempts were made by TestFormat1StaysReadable")
	assert.Equal(t, r.Report(t, "sample").ResultsSHA256, testenv.Result{Run: frozen}.Report(t, "sample").ResultsSHA256)
	r = testenv.Child(t, "EVALKIT_REGRADE="+frozen, set("WANT", "wrong"))
	expect(t, r, 0, "Verdicts that changed (2): fail/old (fail → pass), fail/new (fail → pass)", "The model was scripted")
	assert.Equal(t, calls(r), 0)

	// A right answer that came too late is still a fail.
	late := filepath.Join(t.TempDir(), "late")
	assert.NilError(t, os.CopyFS(late, os.DirFS(frozen)))
	journal := strings.ReplaceAll(read(t, late, "sample", "journal.ndjson"), `"outcome":"pass","reason":""`, `"outcome":"fail","reason":"ran past its time limit of 1s"`)
	assert.NilError(t, os.WriteFile(filepath.Join(late, "sample", "journal.ndjson"), []byte(journal), 0o666))
	expect(t, testenv.Child(t, "EVALKIT_REGRADE="+late), 1, "Verdicts that changed: none")
}

func TestAnExternalSubjectIsPaidOnlyForWhatItSeesAnew(t *testing.T) {
	if testenv.InChild() {
		p := evalkit.Plan{
			ID: "s", Cases: []evalkit.Row{{ID: "a"}, {ID: "live"}}, Variants: []report.Variant{{Arm: "old"}, {Arm: "new"}}, Measure: true,
			External: func(report.Variant) bool { return true },
			Inputs: func(_ context.Context, trial *evalkit.Trial) (map[string]string, error) {
				return map[string]string{"arm": param(strings.ToUpper(trial.Variant.Arm))}, nil
			},
			JudgeInputs: func(context.Context, *evalkit.Trial) (map[string]string, error) {
				return map[string]string{"tests": param("TESTS")}, nil
			},
			Run: func(ctx context.Context, trial *evalkit.Trial) (report.Result, error) {
				if called(ctx); trial.ID == "live" {
					trial.JudgeLive("it needs its container")
				}
				return report.Result{Actual: []byte(strconv.Quote(trial.ID))}, nil
			},
			Judge: func(context.Context, *evalkit.Trial, *report.Result) error {
				if param("CHECK")+param("TESTS") != "" {
					return evalkit.Mark(report.Fail, errors.New("stricter"))
				}
				return nil
			},
		}
		evalkit.Execute(t, p)
		return
	}
	t.Parallel()
	first := testenv.Child(t)
	editCode(t, first.Run)
	r := resume(t, first, set("NEW", "edited"), set("CHECK", "edited"))
	expect(t, r, 0, "called <a new", "called <live new", "Attempts reused: 2 of 4", "because it needs its container (1): live/old")
	assert.Equal(t, calls(r), 2)
	assert.Equal(t, outcomes(r.Report(t, "s")), "fail fail pass fail")

	r = resume(t, testenv.Child(t), set("TESTS", "edited"))
	expect(t, r, 0, "not reused: 2; changed: tests")
	assert.Equal(t, calls(r), 2)
	assert.Equal(t, outcomes(r.Report(t, "s")), "fail fail fail fail")
}

func TestARegradeDoesNotPinTheRepeats(t *testing.T) {
	if testenv.InChild() {
		repeat, _ := strconv.Atoi(param("REPEAT"))
		evalkit.Run(t, suite{ID: "s", Cases: named("a"), Subject: echo, Options: evalkit.Options{Repeat: repeat}})
		return
	}
	expect(t, resume(t, regrade(t, testenv.Child(t)), set("REPEAT", "3")), 0, "3 of 3 passed")
	expect(t, resume(t, regrade(t, testenv.Child(t, "EVALKIT_REPEAT=2"))), 0, "2 of 2 passed")
}
