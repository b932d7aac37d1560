package grading

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"strings"

	"github.com/agenteval/agenteval/arena/internal/filediff"
	"github.com/agenteval/agenteval/fixtures"
	"github.com/agenteval/agenteval/internal/plain"
)

// maxReports bounds the reports that are too large to load, once what the
// tests printed is taken out of them.
const maxReports = 16 << 20

func earlierReports(sb *fixtures.Sandbox) string { return path.Join(sb.Home(), ".earlier-reports") }

// A build overwrites or removes the reports of the one before, so a trap moves
// them away before each. Its output is closed so that set -x does not show it.
const keepReports = `_kept=%s; rm -rf "$_kept"; mkdir -p "$_kept"
_keep() { (cd %s && find . -type f \( %s \) -exec sh -c 'for f; do mv "$f" "$(mktemp "$0/XXXXXX")"; done' "$_kept" {} +) || :; }
set -T; trap '{ case $BASH_COMMAND in *[Mm][Vv][Nn]* | *gradle* | *-Dtest=*) _keep ;; esac; } 2>/dev/null' DEBUG
`

// keepingReports returns a script that loses no report, however many builds it starts.
func keepingReports(sb *fixtures.Sandbox, p *plan, script string) string {
	if p.Reports == nil {
		return script
	}
	var tests []string
	for _, pattern := range p.Reports {
		tests = append(tests, "-path "+plain.ShellWord("./"+strings.ReplaceAll(path.Clean(pattern), "**/", "*")))
	}
	return fmt.Sprintf(keepReports, plain.ShellWord(earlierReports(sb)), plain.ShellWord(sb.Workdir()), strings.Join(tests, " -o ")) + script
}

// readReports returns the XML reports in sb. One that there is no room for is
// cut short, and so is noted as unreadable when it is parsed.
func readReports(ctx context.Context, sb *fixtures.Sandbox, p *plan) (map[string][]byte, error) {
	var archive filediff.Archive
	defer archive.Close()
	files := filediff.Set{}
	for dir, isReport := range map[string]func(string) bool{sb.Workdir(): p.isReport, earlierReports(sb): func(string) bool { return true }} {
		var names []string
		err := sb.ScanParts(ctx, dir, func(stamps map[string]string) error {
			names = append(names, listing(stamps).where(isReport)...)
			return nil
		})
		if err != nil {
			return nil, err
		}
		found, err := fetch(ctx, &archive, sb, dir, names)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, found)
	}
	reports, room := map[string][]byte{}, maxReports
	for _, name := range files.Paths() {
		if reports[name] = files[name].Data; files[name].OnDisk() {
			short, err := withoutPrints(files[name].Open(), room)
			if err != nil {
				return nil, err
			}
			reports[name], room = short, room-len(short)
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
