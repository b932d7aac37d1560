package evalkit_test

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/agenteval/agenteval/evalkit"
	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/testenv"
)

func TestAStubGainsNothingByAMissingWantOrAnEmptyCheck(t *testing.T) {
	checks := map[string]evalkit.Check[string]{
		"equal": evalkit.Equal[string](), "no-text": evalkit.Excludes(), "empty-text": evalkit.Contains(""), "empty-pattern": evalkit.Matches(regexp.MustCompile("")),
		"own": func(_ context.Context, got, want string) error {
			if !strings.HasPrefix(got, want) {
				return errors.New("it starts otherwise")
			}
			return nil
		},
		"scores-first": func(ctx context.Context, got, want string) error {
			evalkit.TrialFrom(ctx).Score("length", float64(len(got)))
			return evalkit.Equal[string]()(ctx, got, want)
		},
		"ok-excludes": evalkit.Excludes("sorry"),
		"ok-own":      func(ctx context.Context, _, _ string) error { evalkit.TrialFrom(ctx).Score("tone", 1); return nil },
	}
	if testenv.InChild() {
		stub := func(context.Context, string) (string, error) { return "", nil }
		cases, err := loadTable[string, string](t, "c.csv", "input\na\nb\n")
		assert.NilError(t, err)
		for name, check := range checks {
			t.Run(name, func(t *testing.T) {
				evalkit.Run(t, suite{ID: name, Cases: cases, Subject: stub, Checks: []evalkit.Check[string]{check}})
			})
		}
		t.Run("default", func(t *testing.T) { evalkit.Run(t, suite{ID: "default", Cases: cases, Subject: stub}) })
		cases[0].Want = "a"
		evalkit.Run(t, suite{ID: "filled-in", Cases: cases, Subject: stub})
		return
	}
	r := testenv.Child(t)
	expect(t, r, 1, `suite "default", case "case-1": the table gives no want`, "a check reads Want", "Excludes with no text cannot fail")
	for name := range checks {
		want := "invalid invalid"
		if strings.HasPrefix(name, "ok-") {
			want = "pass pass"
		}
		assert.Equal(t, outcomes(r.Report(t, name)), want, name)
	}
	assert.Equal(t, outcomes(r.Report(t, "filled-in")), "fail pass")
}

func TestEachTrialGetsTheCaseAsWritten(t *testing.T) {
	if testenv.InChild() {
		evalkit.Run(t, evalkit.Suite[[]int, []int]{
			ID: "slice", Cases: []evalkit.Case[[]int, []int]{{ID: "c", Input: []int{3, 1, 2}, Want: []int{1, 2, 3}}},
			Variants: []evalkit.Variant[[]int, []int]{
				{Name: "sorts", Subject: func(_ context.Context, in []int) ([]int, error) { slices.Sort(in); return in, nil }},
				{Name: "idles", Subject: func(_ context.Context, in []int) ([]int, error) { return in, nil }},
			},
		})
		for id, parallel := range map[string]int{"reader": 1, "readers": 2} {
			evalkit.Run(t, evalkit.Suite[io.ByteReader, bool]{
				ID: id, Cases: []evalkit.Case[io.ByteReader, bool]{{ID: "c", Input: &countingReader{}, Want: true}},
				Options: evalkit.Options{Repeat: 2, Parallel: parallel},
				Subject: func(_ context.Context, in io.ByteReader) (bool, error) { _, err := in.ReadByte(); return true, err },
			})
		}
		item := new(1)
		evalkit.Run(t, evalkit.Suite[*int, *int]{
			ID: "pointer", Cases: []evalkit.Case[*int, *int]{{ID: "c", Input: item, Want: item}}, Options: evalkit.Options{Repeat: 2},
			Subject: func(_ context.Context, in *int) (*int, error) { return in, nil },
			Checks:  []evalkit.Check[*int]{func(_ context.Context, got, want *int) error { return map[bool]error{false: io.EOF}[got == want] }},
		})
		return
	}
	r := testenv.Child(t)
	expect(t, r, 1, `a trial changed the case "c"`)
	for id, want := range map[string]string{"slice": "pass fail", "reader": "pass invalid", "pointer": "pass pass"} {
		assert.Equal(t, outcomes(r.Report(t, id)), want, id)
	}
	assert.Assert(t, slices.ContainsFunc(r.Report(t, "readers").Cases, func(c report.Trial) bool { return c.Outcome == report.Invalid }))
}

// A countingReader changes as it is read, and JSON sees none of that.
type countingReader struct{ read atomic.Int32 }

func (r *countingReader) ReadByte() (byte, error) { return byte(r.read.Add(1)), nil }
