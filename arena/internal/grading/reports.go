package grading

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/fixtures"
)

// maxReports bounds the reports that are too large to load, once what the
// tests printed is taken out of them.
const maxReports = 16 << 20

// readReports returns the XML reports in sb. One that there is no room for is
// cut short, and so is noted as unreadable when it is parsed.
func readReports(ctx context.Context, sb *fixtures.Sandbox, p *plan) (map[string][]byte, error) {
	var names []string
	err := sb.ScanParts(ctx, sb.Workdir(), func(stamps map[string]string) error {
		names = append(names, listing(stamps).where(p.isReport)...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var archive filediff.Archive
	defer archive.Close()
	files, err := fetch(ctx, &archive, sb, sb.Workdir(), names)
	if err != nil {
		return nil, err
	}
	reports, room := map[string][]byte{}, maxReports
	for _, name := range files.Paths() {
		if reports[name] = files[name].Data; files[name].OnDisk() {
			if reports[name], err = withoutPrints(files[name].Open(), room); err != nil {
				return nil, err
			}
			room -= len(reports[name])
		}
	}
	return reports, nil
}

// withoutPrints returns up to limit bytes of a JUnit report, with its system-out
// and system-err elements emptied.
func withoutPrints(report io.Reader, limit int) (kept []byte, err error) {
	var closing []byte // of the element that is being passed over
	for r := bufio.NewReaderSize(report, 64<<10); len(kept) < limit; {
		text, err := r.ReadSlice('<')
		if closing == nil {
			kept = append(kept, text...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return kept, nil
		case err != nil:
			return nil, err
		}
		next, _ := r.Peek(len("/system-out>"))
		if closing != nil && bytes.Equal(next, closing) {
			kept, closing = append(kept, '<'), nil
		} else if tag := string(next[:max(len(next)-1, 0)]); closing == nil && (tag == "system-out>" || tag == "system-err>") {
			kept, closing = append(kept, tag...), []byte("/"+tag)
		}
	}
	return kept, nil
}
