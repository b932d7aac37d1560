package evalkit

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/agenteval/agenteval/internal/cache"
)

type revision struct {
	label, source string
	dirty         *bool
}

func readRevision(dir, label string) revision {
	if label != "" {
		return revision{label: label, source: "caller_supplied_label"}
	}
	cmd := exec.Command("git", "--no-optional-locks", "status", "--porcelain=v2", "--branch")
	cmd.Dir = dir
	status, err := cmd.Output()
	var dirty bool
	for line := range strings.Lines(string(status)) {
		if commit, ok := strings.CutPrefix(line, "# branch.oid "); ok {
			label = strings.TrimSpace(commit)
		}
		dirty = dirty || !strings.HasPrefix(line, "#")
	}
	if err != nil || label == "" || label == "(initial)" {
		return revision{label: "unrecorded", source: "unrecorded"}
	}
	return revision{label, "git", &dirty}
}

var binaryHash = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	return cache.HashFile(path)
})

// appendField prefixes the length, so that no two lists of fields read alike.
func appendField[T ~string | ~[]byte](to []byte, field T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(field))), field...)
}

func suiteHash(p *Plan) string {
	hash := sha256.New()
	if p.File != nil {
		hash.Write(p.File)
	} else {
		var fields []byte
		for _, row := range p.Cases {
			fields = appendField(appendField(appendField(fields[:0], row.ID), row.Input), row.Expected)
			hash.Write(append(fields, row.unencoded...))
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func caseHash(row *Row) string {
	sum := sha256.Sum256(append(appendField(appendField(make([]byte, 0, 256), row.Input), row.Expected), row.unencoded...))
	return hex.EncodeToString(sum[:12])
}

// seenHash covers only what the subject is given of a case.
func seenHash(row *Row) string {
	seen := []byte(row.Input)
	if row.Seen != "" {
		seen = []byte(row.Seen)
	}
	sum := sha256.Sum256(seen)
	return hex.EncodeToString(sum[:12])
}

var errNoSource = errors.New("the code hashes are not measured, because the source or the go command is not at hand")

// buildInfo returns the import path of the package under test and its build tags.
var buildInfo = sync.OnceValues(func() (path, tags string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ".", ""
	}
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			tags = setting.Value
		}
	}
	return strings.TrimSuffix(info.Path, ".test"), tags
})

// codeHashes hashes each package's source. Machine code would not do: it moves
// whenever another package changes.
func codeHashes(dir string, packages []string) (map[string]string, error) {
	hashes := map[string]string{}
	self, tags := buildInfo()
	if len(packages) == 0 {
		entries, _ := os.ReadDir(dir)
		var files []string
		for _, entry := range entries {
			if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), ".go") {
				files = append(files, entry.Name())
			}
		}
		var err error
		if len(files) > 0 {
			hashes[self], err = hashFiles(dir, files)
		}
		return hashes, err
	}
	cmd := exec.Command("go", append([]string{"list", "-e", "-find", "-tags=" + tags, "-json=ImportPath,Dir,GoFiles,CgoFiles,CFiles,HFiles,SFiles,EmbedFiles,Error", "--"}, packages...)...)
	cmd.Dir = dir
	listing, err := cmd.Output()
	if err != nil {
		return hashes, errNoSource
	}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p struct {
			ImportPath, Dir                                       string
			GoFiles, CgoFiles, CFiles, HFiles, SFiles, EmbedFiles []string
			Error                                                 *struct{ Err string }
		}
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		if p.Error != nil {
			if strings.Contains(p.Error.Err, "go.mod file not found") {
				return hashes, errNoSource
			}
			return nil, fmt.Errorf("cannot hash the package %s: %s", p.ImportPath, p.Error.Err)
		}
		if hashes[p.ImportPath], err = hashFiles(p.Dir, slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.HFiles, p.SFiles, p.EmbedFiles)); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

func hashFiles(dir string, names []string) (string, error) {
	hash := sha256.New()
	for _, name := range slices.Sorted(slices.Values(names)) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return "", fmt.Errorf("cannot hash the code: %w", err)
		}
		hash.Write(appendField(appendField(nil, name), content))
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
