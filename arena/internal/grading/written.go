package grading

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/agenteval/agenteval/fixtures"
)

// watchFiles returns a func that lists the task's own files that were written since.
func watchFiles(ctx context.Context, sb *fixtures.Sandbox, p *plan) (written func() ([]string, error), err error) {
	scan := func() (listing, error) {
		known := listing{}
		return known, sb.ScanParts(ctx, sb.Workdir(), func(stamps map[string]string) error {
			for name, stamp := range stamps {
				if p.Knows(name) {
					known[name] = stamp
				}
			}
			return nil
		})
	}
	before, err := scan()
	return func() ([]string, error) {
		after, err := scan()
		return before.where(func(name string) bool { return before[name] != after[name] }), err
	}, err
}

// checkWritten takes back a pass if the run wrote to tests or their data, in a
// folder that the reference's run left alone.
func checkWritten(ctx context.Context, sb *fixtures.Sandbox, ref *reference, rd reading, v *Verdict) error {
	rule := ref.open(ctx, nil, func() (*fixtures.Sandbox, error) { return sb, nil })
	usual := map[string]bool{}
	for _, name := range ref.canaries.written {
		usual[path.Dir(name)] = true
	}
	written := slices.DeleteFunc(rd.written, func(name string) bool { return !v.Resolved || usual[path.Dir(name)] || !rule.Checks(name) })
	written, err := ref.Ignore.Filter(ctx, written)
	if len(written) > 0 {
		v.distrust(fmt.Sprintf("%s was written to while the tests ran, which the reference fix does not do", written[0]))
	}
	return err
}

// distrust takes back a pass, for a reason that SWE-bench's rule does not know.
func (v *Verdict) distrust(reason string) {
	if v.Resolved, v.Reason = false, "the results cannot be trusted: "+reason; v.SWEBenchResolved == nil {
		v.SWEBenchResolved = new(true)
	} else { // the two now agree
		v.SWEBenchResolved = nil
	}
}
