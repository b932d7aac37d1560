package evalkit

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/agenteval/agenteval/evalkit/report"
)

const noWant = "the table gives no want; add one, or use checks that need none"

// checksOf returns what judges each case, and refuses to compare with a Want that is missing.
func checksOf[In, Out any](t *testing.T, s *Suite[In, Out]) func(i int) []Check[Out] {
	t.Helper()
	guarded, shared := map[int][]Check[Out]{}, withoutWant(s.Checks)
	for i, lacks := range lackingWant(s.Cases) {
		if !lacks {
			continue
		}
		if guarded[i] = slices.Concat(shared, withoutWant(s.Cases[i].Checks)); len(guarded[i]) == 0 {
			t.Fatalf("suite %q, case %q: %s", s.ID, s.Cases[i].ID, noWant)
		}
	}
	equal := []Check[Out]{Equal[Out]()}
	return func(i int) []Check[Out] {
		if guarded[i] != nil {
			return guarded[i]
		}
		if checks := slices.Concat(s.Checks, s.Cases[i].Checks); len(checks) > 0 {
			return checks
		}
		return equal
	}
}

// lackingWant says which cases have no Want. None lacks one if the caller has
// filled some in since they were loaded.
func lackingWant[In, Out any](cases []Case[In, Out]) []bool {
	lacks := make([]bool, len(cases))
	for i := range cases {
		if lacks[i] = cases[i].WantMissing; lacks[i] && !reflect.ValueOf(&cases[i].Want).Elem().IsZero() {
			return make([]bool, len(cases))
		}
	}
	return lacks
}

// withoutWant returns checks for cases that have no Want. A function does not
// say what it reads, so each is tried once with other values, on a context that
// has ended and so pays for nothing. One whose verdict changes voids its trials.
func withoutWant[Out any](checks []Check[Out]) []Check[Out] {
	guarded := make([]Check[Out], len(checks))
	for i, check := range checks {
		var once sync.Once
		var reads bool
		guarded[i] = func(ctx context.Context, got, none Out) error {
			once.Do(func() {
				double := TrialFrom(ctx).double(&stage{})
				defer double.release()
				ended, cancel := context.WithCancel(context.WithValue(ctx, trialKey{}, double))
				cancel()
				holds := func(want Out) bool {
					return contain("a check", func() error { return check(ended, got, want) }) == nil
				}
				var other Out
				fillIn(reflect.ValueOf(&other).Elem(), 4)
				reads = slices.Contains([]bool{holds(got), holds(other)}, !holds(none))
			})
			if reads {
				return Mark(report.Invalid, errors.New("a check reads Want, and "+noWant))
			}
			return check(ctx, got, none)
		}
	}
	return guarded
}

// fillIn makes v differ from its zero value, down to that depth.
func fillIn(v reflect.Value, depth int) {
	part := func(t reflect.Type) reflect.Value {
		p := reflect.New(t).Elem()
		fillIn(p, depth-1)
		return p
	}
	switch t := v.Type(); {
	case depth == 0 || !v.CanSet():
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt() || v.CanUint() || v.CanFloat():
		v.Set(reflect.ValueOf(123).Convert(t))
	case t.Kind() == reflect.String || t.Kind() == reflect.Interface && t.NumMethod() == 0:
		v.Set(reflect.ValueOf("something else").Convert(t))
	case t.Kind() == reflect.Pointer:
		v.Set(part(t.Elem()).Addr())
	case t.Kind() == reflect.Slice:
		v.Set(reflect.Append(v, part(t.Elem())))
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(part(t.Key()), part(t.Elem()))
	case t.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fillIn(field, depth-1)
		}
	}
}
