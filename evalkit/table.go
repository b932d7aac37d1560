package evalkit

import "github.com/agenteval/agenteval/evalkit/internal/table"

// LoadCases reads a table of cases from a JSON, JSON Lines, YAML or CSV file.
//
// The columns, or a case's keys, are id, input, want (or expected), task, source
// and boundary, in any order and any case. Cases with no id are numbered, and
// [Run] refuses to compare with a want that is missing. Every case must give each
// field of the input that is neither a pointer nor tagged omitempty, and some
// case each list or map. A struct is given as an object, as JSON in a cell, or
// as one column for each field: input.city, or just city if only one of In and
// Out has that field. Columns called notes, comment or description, or that start
// with _, are ignored, as are the extra columns of a CSV file that lacks none.
// Any other is an error, so that a misspelt one is noticed.
//
// The types In and Out decide what text means: 007 stays "007" in a string.
// Byte-order marks, UTF-16, CRLF, semicolons, tabs, decimal commas, empty rows
// and a title above the header are all accepted. What is ambiguous, such as
// 1,234 for a number, is an error that names the line. One bad row fails the
// whole table.
func LoadCases[In, Out any](path string) ([]Case[In, Out], error) {
	rows, err := table.Load[In, Out](path)
	if err != nil {
		return nil, err
	}
	cases := make([]Case[In, Out], len(rows))
	for i, r := range rows {
		cases[i] = Case[In, Out]{ID: r.ID, Input: r.Input, Want: r.Want, Task: r.Task, Source: r.Source, Boundary: r.Boundary, WantMissing: r.WantMissing}
	}
	return cases, nil
}
