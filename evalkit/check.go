package evalkit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/agenteval/agenteval/evalkit/report"
	"github.com/agenteval/agenteval/internal/redact"
)

// A Check judges a subject's output. Its error makes the trial a fail, unless
// [Mark] says otherwise. It can record scores through [TrialFrom].
type Check[Out any] func(ctx context.Context, got, want Out) error

// Equal checks that the output is exactly the case's Want, by go-cmp.
func Equal[Out any](options ...cmp.Option) Check[Out] {
	return func(ctx context.Context, got, want Out) error {
		if text, ok := any(got).(string); ok && len(options) == 0 && any(want) == text {
			return nil // the usual case, without go-cmp's set-up
		}
		diff := cmp.Diff(want, got, options...)
		if diff == "" {
			return nil
		}
		// go-cmp cuts long strings into pieces, in which no secret is recognised.
		a, b, rules := encode(want), encode(got), redact.From(ctx)
		if safeA, safeB := rules.JSON(a), rules.JSON(b); !bytes.Equal(a, safeA) || !bytes.Equal(b, safeB) {
			if diff = cmp.Diff(string(safeA), string(safeB)); diff == "" {
				return errors.New("the output differs, but only in what is redacted")
			}
		}
		return fmt.Errorf("the output differs (-want +got):\n%s", diff)
	}
}

// Contains checks that the output holds every one of the texts. With none, it
// checks for the case's Want.
func Contains(texts ...string) Check[string] {
	return func(_ context.Context, got, want string) error {
		wanted := texts
		if len(wanted) == 0 {
			if want == "" {
				return Mark(report.Invalid, errors.New("nothing to look for: give Contains a text, or the case a Want"))
			}
			wanted = []string{want}
		}
		for _, text := range wanted {
			if text == "" {
				return cannotFail("Contains with an empty text")
			}
			if !strings.Contains(got, text) {
				return fmt.Errorf("the output lacks %q: %s", text, quote(got))
			}
		}
		return nil
	}
}

func cannotFail(check string) error {
	return Mark(report.Invalid, fmt.Errorf("%s cannot fail; say what it should look for", check))
}

// Excludes checks that the output holds none of the texts.
func Excludes(texts ...string) Check[string] {
	return func(_ context.Context, got, _ string) error {
		if len(texts) == 0 {
			return cannotFail("Excludes with no text")
		}
		for _, text := range texts {
			if strings.Contains(got, text) {
				return fmt.Errorf("the output holds %q: %s", text, quote(got))
			}
		}
		return nil
	}
}

// Matches checks that the regular expression matches somewhere in the output.
func Matches(pattern *regexp.Regexp) Check[string] {
	return func(_ context.Context, got, _ string) error {
		if pattern.String() == "" {
			return cannotFail("Matches with an empty pattern")
		}
		if !pattern.MatchString(got) {
			return fmt.Errorf("the output does not match %s: %s", pattern, quote(got))
		}
		return nil
	}
}

// JSONPath checks that the output is JSON and has the value at a gjson path,
// such as "items.0.name".
func JSONPath[Value any](path string, value Value) Check[string] {
	encoded := encode(value)
	return func(_ context.Context, got, _ string) error {
		if !json.Valid([]byte(got)) {
			return fmt.Errorf("the output is not JSON: %s", quote(got))
		}
		found := gjson.Get(got, path)
		if !found.Exists() {
			return fmt.Errorf("the output has nothing at %s: %s", path, quote(got))
		}
		if !cmp.Equal(decodeExact([]byte(found.Raw)), decodeExact(encoded), cmp.Comparer(sameNumber)) {
			return fmt.Errorf("the output has %.500s at %s, want %s", redact.String(found.Raw), path, encoded)
		}
		return nil
	}
}

func decodeExact(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	decoder.Decode(&value) //nolint:errcheck // it is valid
	return value
}

// sameNumber takes 1.0 for 1, and keeps integers apart that a float64 would not.
func sameNumber(a, b json.Number) bool {
	x, okX := new(big.Rat).SetString(string(a))
	y, okY := new(big.Rat).SetString(string(b))
	return a == b || okX && okY && x.Cmp(y) == 0
}

// quote redacts before it cuts, since half a secret matches nothing.
func quote(text string) string { return fmt.Sprintf("%.500q", redact.String(text)) }

// Scored records score's result under name, and checks that it is at least minimum.
func Scored[Out any](name string, minimum float64, score func(got, want Out) float64) Check[Out] {
	return func(ctx context.Context, got, want Out) error {
		if math.IsNaN(minimum) {
			return cannotFail("Scored with a minimum of NaN")
		}
		value := score(got, want)
		if trial := TrialFrom(ctx); trial != nil {
			trial.Score(name, value)
		}
		if value < minimum {
			return fmt.Errorf("%s is %g, want at least %g", name, value, minimum)
		}
		return nil
	}
}
