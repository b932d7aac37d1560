package evalkit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/agenteval/agenteval/evalkit/report"
)

// A sharing says how trials could change a value for one another.
type sharing int

const (
	byValue   sharing = iota // they cannot
	byContent                // through a slice or a map, of which each can have a copy
	byAddress                // through a pointer, whose identity a check may rely on
)

func sharingOf(t reflect.Type, within ...reflect.Type) (s sharing) {
	if slices.Contains(within, t) {
		return byContent
	}
	switch within = append(within, t); t.Kind() {
	case reflect.Pointer:
		return byAddress
	case reflect.Interface:
		return byContent
	case reflect.Slice, reflect.Map:
		return max(byContent, sharingOf(t.Elem(), within...))
	case reflect.Array:
		return sharingOf(t.Elem(), within...)
	case reflect.Struct:
		for field := range t.Fields() {
			s = max(s, sharingOf(field.Type, within...))
		}
	}
	return s
}

// A dealer gives each trial its case as it was written. Where it cannot hand
// out copies, a change voids the case's further trials.
type dealer[In, Out any] struct {
	cases   []Case[In, Out]
	rows    []Row
	in, out sharing
	watched map[int]*watch

	mu      sync.Mutex
	running int   // subjects; values are read only while there is none
	reused  []int // cases that were dealt again since then
}

type watch struct {
	written string
	dealt   bool
}

func newDealer[In, Out any](cases []Case[In, Out], rows []Row) *dealer[In, Out] {
	d := &dealer[In, Out]{cases: cases, rows: rows, in: sharingOf(reflect.TypeFor[In]()), out: sharingOf(reflect.TypeFor[Out]()), watched: map[int]*watch{}}
	for i := range cases {
		if shared := max(d.in, d.out); shared == byAddress || shared == byContent && (!decodesTo(rows[i].Input, cases[i].Input) || !decodesTo(rows[i].Expected, cases[i].Want)) {
			d.watched[i] = &watch{written: d.fingerprint(i)}
		}
	}
	return d
}

func (d *dealer[In, Out]) fingerprint(i int) string {
	return fingerprint(d.cases[i].Input) + fingerprint(d.cases[i].Want)
}

func (d *dealer[In, Out]) input(i int) In {
	return fresh(d.in == byContent && d.watched[i] == nil, d.rows[i].Input, d.cases[i].Input)
}

func (d *dealer[In, Out]) want(i int) Out {
	return fresh(d.out == byContent && d.watched[i] == nil, d.rows[i].Expected, d.cases[i].Want)
}

func fresh[T any](copied bool, encoded []byte, value T) T {
	if copied {
		var other T
		json.Unmarshal(encoded, &other) //nolint:errcheck // a case that does not decode is watched
		return other
	}
	return value
}

// call gives case i to a subject.
func (d *dealer[In, Out]) call(ctx context.Context, subject func(context.Context, In) (Out, error), i int) (got Out, err error) {
	if len(d.watched) > 0 {
		defer func() { err = cmp.Or(d.step(i, -1), err) }()
		if err := d.step(i, 1); err != nil {
			return got, err
		}
	}
	return subject(ctx, d.input(i))
}

// step counts a subject of case i in (1) or out (-1), and reports a change that it finds.
func (d *dealer[In, Out]) step(i, by int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.watched[i]; w != nil && by > 0 {
		if w.dealt {
			d.reused = append(d.reused, i)
		}
		w.dealt = true
	}
	if d.running += by; d.running > max(by, 0) {
		return nil
	}
	reused := d.reused
	if by < 0 {
		d.reused = nil
	}
	for _, c := range reused {
		if d.fingerprint(c) != d.watched[c].written {
			return Mark(report.Invalid, fmt.Errorf("a trial changed the case %q, which others share; copy the input before you change it", d.rows[c].ID))
		}
	}
	return nil
}
