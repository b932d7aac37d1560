package evalkit

import "sync"

// premises holds the func(string) bool of each [Premise], by its name.
var premises sync.Map

// Premise declares, at a fixture's start-up, something outside the test binary
// that attempts rest on, such as the model that a server has loaded. An attempt
// notes its value with rely, whose trial may be nil. A resume reuses that attempt,
// or an answer from [Trial.Once], only if holds accepts the value, which it is asked once for each suite.
func Premise(name string, holds func(value string) bool) (rely func(t *Trial, value string)) {
	premises.Store(name, holds)
	return func(t *Trial, value string) {
		if t == nil {
			return
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.record == nil {
			t.premises = merged(t.premises, map[string]string{name: value})
		} else {
			t.judgedOn = merged(t.judgedOn, map[string]string{name: value})
		}
	}
}

func (t *Trial) premised() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.premises
}

// broken names those of an attempt's premises that no longer hold.
func (h *history) broken(values map[string]string) (names []string) {
	for _, name := range sortedKeys(values) {
		holds, _ := h.premises.LoadOrStore([2]string{name, values[name]}, sync.OnceValue(func() bool {
			ask, declared := premises.Load(name)
			return !declared || ask.(func(string) bool)(values[name])
		}))
		if !holds.(func() bool)() {
			names = append(names, name)
		}
	}
	return names
}
