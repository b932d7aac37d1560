package task

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
		l.readRecords(file, name, "")
		path = name
	} else if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("loading tasks: %w", err)
	} else if info.IsDir() {
		l.readFolder(path)
	} else {
		l.readFile(path)
	}
	if len(l.tasks) == 0 && l.err() == nil {
		return nil, fmt.Errorf("%s holds no tasks; want SWE-bench or DPAIA records, Harbor task folders or .txtar files", path)
	}
	return l.tasks, l.err()
}

// A loader collects good tasks and the errors of bad ones.
type loader struct {
	problems
	root  string // what the user named
	tasks []Task
	seen  map[string]string // where each ID was found
}

// keep adds a task that was read without an error.
func (l *loader) keep(where string, t Task, err error) error {
	if first, ok := l.seen[t.ID]; ok && err == nil {
		return fmt.Errorf("the ID is already used at %s", first)
	} else if err == nil {
		l.seen[t.ID], l.tasks = where, append(l.tasks, t)
	}
	return err
}

func (l *loader) readFile(path string) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".txtar":
		t, err := loadTxtar(path)
		l.add(path, "task", t.ID, l.keep(path, t, err))
	case ".toml":
		t, err := loadHarbor(path, l.root)
		l.add(path, "task", t.ID, l.keep(path, t, err))
	default:
		l.readRecords(path, path, filepath.Dir(path))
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
	l.bad.Add(err)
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

// readRecords loads the file at path, which errors call name, and whose repositories may lie in dir.
func (l *loader) readRecords(path, name, dir string) {
	l.eachRecord(path, name, "task", func(r *record, where string) error {
		t, err := r.task(dir)
		if err == nil {
			err = checkKnown(t)
		}
		return l.keep(where, t, err)
	})
}
