package parquet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/parquet-go/parquet-go"

	"github.com/agenteval/agenteval/internal/bounded"
	"github.com/agenteval/agenteval/internal/textfile"
)

func init() { textfile.Parquet = rows }

// rows yields each row as a JSON object, so that it is read like any other record.
func rows(r io.ReaderAt, size int64, most bounded.Size) iter.Seq[textfile.Record] {
	return func(yield func(textfile.Record) bool) {
		var reader *parquet.GenericReader[any]
		var columns []column
		err := guard(func() error {
			file, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
			if err == nil {
				err = checkPages(file, most)
			}
			if err == nil {
				reader, columns = parquet.NewGenericReader[any](file), columnsOf(file.Schema())
			}
			return err
		})
		if reader != nil {
			defer reader.Close()
		}
		if errors.Is(err, bounded.ErrExceeded) {
			yield(textfile.Record{Where: "row 1", Err: fmt.Errorf("unpacked, the file is %w", err)})
			return
		}
		n, batch := 1, make([]parquet.Row, 1)
		var total int64 // a dictionary lets each row repeat a large value for nothing
		for err == nil {
			read := 0
			err = guard(func() (err error) {
				read, err = reader.ReadRows(batch)
				return err
			})
			for _, row := range batch[:read] {
				rec := textfile.Record{Where: fmt.Sprintf("row %d", n)}
				size := rowSize(row)
				total += size
				if rec.Err = cmp.Or(bounded.Record.Check(size), most.Check(total)); rec.Err != nil {
					yield(rec)
					return
				}
				rec.Data, rec.Err = json.Marshal(fields(row, columns))
				if n++; !yield(rec) {
					return
				}
			}
		}
		if reader == nil || !errors.Is(err, io.EOF) || int64(n) <= reader.NumRows() {
			yield(textfile.Record{Where: fmt.Sprintf("row %d", n), Err: fmt.Errorf("the Parquet file is damaged or cut off: %w", err)})
		}
	}
}

func rowSize(row parquet.Row) (size int64) {
	for _, value := range row {
		if size++; value.Kind() == parquet.ByteArray {
			size += int64(len(value.ByteArray()))
		}
	}
	return size
}

// guard turns a panic, with which the reader meets some damaged files, into an error.
func guard(read func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
	}()
	return read()
}

// A column is a leaf of the schema. Its name is empty if it lies deeper than any field of a task.
type column struct {
	parent, name string // the parent is a structure, or empty
	list         bool
}

// columnsOf goes by repetition, not by names, since writers name the levels of a list differently.
func columnsOf(schema *parquet.Schema) []column {
	paths := schema.Columns()
	leaves := map[string]int{}
	for _, path := range paths {
		leaves[path[0]]++
	}
	columns := make([]column, len(paths))
	for i, path := range paths {
		leaf, _ := schema.Lookup(path...)
		switch list := leaf.MaxRepetitionLevel == 1; {
		case leaves[path[0]] == 1 && (list || len(path) == 1):
			columns[i] = column{name: path[0], list: list}
		case list && len(path) == 4 || len(path) == 2 && leaf.MaxRepetitionLevel == 0:
			columns[i] = column{parent: path[0], name: path[1], list: list}
		}
	}
	return columns
}

// fields returns a row's values as strings and lists of strings.
func fields(row parquet.Row, columns []column) map[string]any {
	top := map[string]any{}
	for _, value := range row {
		c, out := columns[value.Column()], top
		if c.parent != "" && !value.IsNull() {
			if out, _ = top[c.parent].(map[string]any); out == nil {
				out = map[string]any{}
				top[c.parent] = out
			}
		}
		switch {
		case c.name == "", c.parent != "" && value.IsNull():
		case c.list && !value.IsNull():
			list, _ := out[c.name].([]string)
			out[c.name] = append(list, value.String())
		case value.IsNull() && out[c.name] == nil:
			out[c.name] = nil
		case !value.IsNull():
			out[c.name] = value.String()
		}
	}
	return top
}
