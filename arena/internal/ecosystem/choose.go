package ecosystem

import "slices"

// ForTests is Main, but prefers an ecosystem in whose language one of tests is written.
func ForTests(files, tests []string) *Ecosystem {
	return first(append(slices.DeleteFunc(Recognise(files), func(e *Ecosystem) bool {
		return e.language == nil || !slices.ContainsFunc(tests, e.language.source.MatchString)
	}), Main(files)))
}
