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
	"github.com/agenteval/agenteval/internal/records"
)

func init() { records.Parquet = rows }

// rows yields each row as a JSON object, so that it is read like any other record.
func rows(r io.ReaderAt, size int64, most bounded.Size) iter.Seq[records.Record] {
	return func(yield func(records.Record) bool) {
		var reader *parquet.GenericReader[any]
		var columns []column
		err := guard(func() error {
			file, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
			if err == nil {
				err = most.Check(unpackedSize(file))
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
			yield(records.Record{Where: "row 1", Err: fmt.Errorf("unpacked, the file is %w", err)})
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
				rec := records.Record{Where: fmt.Sprintf("row %d", n)}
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
			yield(records.Record{Where: fmt.Sprintf("row %d", n), Err: fmt.Errorf("the Parquet file is damaged or cut off: %w", err)})
		}
	}
}

// unpackedSize is what the footer declares. Runs of equal values take no room
// there, so each value counts for a few bytes.
func unpackedSize(file *parquet.File) (size int64) {
	bounded := func(n int64) int64 { return min(max(n, 0), int64(bounded.Dataset)+1) }
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			size += bounded(chunk.MetaData.TotalUncompressedSize) + 8*bounded(chunk.MetaData.NumValues)
		}
	}
	return size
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

// A column is a leaf of the schema. Its name is empty if it is part of a
// structure, which no field of a task is.
type column struct {
	name string
	list bool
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
		if list := leaf.MaxRepetitionLevel == 1; leaves[path[0]] == 1 && (list || len(path) == 1) {
			columns[i] = column{name: path[0], list: list}
		}
	}
	return columns
}

// fields returns a row's values as strings and lists of strings.
func fields(row parquet.Row, columns []column) map[string]any {
	out := map[string]any{}
	for _, value := range row {
		switch c := columns[value.Column()]; {
		case c.name == "":
		case c.list && !value.IsNull():
			list, _ := out[c.name].([]string)
			out[c.name] = append(list, value.String())
		case value.IsNull() && out[c.name] == nil:
			out[c.name] = nil
		case !value.IsNull():
			out[c.name] = value.String()
		}
	}
	return out
}
