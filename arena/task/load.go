package task

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/records"
)

// Load reads the tasks at path, and detects their format:
//
//   - SWE-bench or DPAIA records, as a JSON array or JSON Lines, gzipped or not,
//     or as Parquet if the parquet subpackage is imported;
//   - a Harbor task's folder, or its task.toml;
//   - a .txtar file, as the package comment describes;
//   - a folder that holds Harbor tasks and .txtar files, or else files of records;
//   - the URL of a file of records, ending in #sha256= and the file's hash. It is
//     downloaded once, into the cache.
//
// A bad task does not stop the others: Load returns those that are good, with
// an error that names the first hundred of the rest. Patches are repaired by [RepairPatch].
func Load(path string) ([]Task, error) {
	l := loader{root: path, seen: map[string]string{}}
	if strings.HasPrefix(path, "https://") || strings.HasPrefix(path, "http://") {
		file, name, err := download(path)
		if err != nil {
			return nil, err
		}
		l.readRecords(file, name)
		path = name
	} else if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("loading tasks: %w", err)
	} else if info.IsDir() {
		l.readFolder(path)
	} else {
		l.readFile(path)
	}
	if len(l.tasks)+l.errs.Len()+l.stopped.Len() == 0 {
		return nil, fmt.Errorf("%s holds no tasks; want SWE-bench or DPAIA records, Harbor task folders or .txtar files", path)
	}
	return l.tasks, errors.Join(l.errs.Err(), l.stopped.Err())
}

// A loader collects good tasks and the errors of bad ones.
type loader struct {
	root    string // what the user named
	tasks   []Task
	errs    bounded.Errors
	stopped bounded.Errors    // why files were not read to their end, which must not be lost among errs
	seen    map[string]string // where each ID was found
}

func (l *loader) add(where string, t Task, err error) {
	if first, ok := l.seen[t.ID]; ok && err == nil {
		err = fmt.Errorf("the ID is already used at %s", first)
	}
	switch {
	case err == nil:
		l.seen[t.ID] = where
		l.tasks = append(l.tasks, t)
	case t.ID == "":
		l.errs.Add(fmt.Errorf("%s: %w", where, err))
	default:
		l.errs.Add(fmt.Errorf("%s: task %s: %w", where, t.ID, err))
	}
}

func (l *loader) readFile(path string) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".txtar":
		t, err := loadTxtar(path)
		l.add(path, t, err)
	case ".toml":
		t, err := loadHarbor(path, l.root)
		l.add(path, t, err)
	default:
		l.readRecords(path, path)
	}
}

func (l *loader) readFolder(root string) {
	tasks, data := l.find(root, 0)
	if len(tasks) == 0 {
		// Beside tasks, a JSON file is more likely their index or predictions.
		tasks = data
	}
	for _, path := range tasks {
		l.readFile(path)
	}
}

// maxDepth bounds the search for tasks, which follows symbolic links.
const maxDepth = 4

// find lists the files below dir that are one task each, and those that hold records.
func (l *loader) find(dir string, depth int) (tasks, data []string) {
	if exists(dir, "task.toml") || exists(dir, "instruction.md") {
		return []string{filepath.Join(dir, "task.toml")}, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		l.errs.Add(err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		ext := filepath.Ext(strings.TrimSuffix(strings.ToLower(entry.Name()), ".gz"))
		switch info, err := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), "."):
		case err == nil && info.IsDir():
			if depth < maxDepth {
				moreTasks, moreData := l.find(path, depth+1)
				tasks, data = append(tasks, moreTasks...), append(data, moreData...)
			}
		case ext == ".txtar":
			tasks = append(tasks, path)
		case ext == ".parquet", depth == 0 && slices.Contains([]string{".json", ".jsonl", ".ndjson"}, ext):
			data = append(data, path)
		}
	}
	return tasks, data
}

func exists(elem ...string) bool {
	_, err := os.Stat(filepath.Join(elem...))
	return !errors.Is(err, fs.ErrNotExist)
}

// readRecords loads the file at path, which errors call name.
func (l *loader) readRecords(path, name string) {
	err := eachRecord(path, &l.errs, func(rec records.Record) {
		t, err := Task{ID: salvageID(rec)}, rec.Err
		if err == nil {
			t, err = fromRecord(rec.Data, filepath.Dir(path))
		}
		l.add(name+", "+rec.Where, t, err)
	})
	if err != nil {
		l.stopped.Add(fmt.Errorf("%s: %w", name, err))
	}
}
