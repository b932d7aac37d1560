package evalkit_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/agenteval/agenteval/evalkit"
)

type tableOrder struct {
	Text     string
	Amount   float64
	PostCode string `json:"zip"`
}

type tableRoute struct {
	Team   string
	Urgent bool
}

func loadTable[In, Out any](t *testing.T, name, content string) ([]evalkit.Case[In, Out], error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	assert.NilError(t, os.WriteFile(path, []byte(content), 0o644))
	return evalkit.LoadCases[In, Out](path)
}

func TestLoadCasesAsPeopleSaveThem(t *testing.T) {
	want := []evalkit.Case[tableOrder, tableRoute]{
		{ID: "refund", Input: tableOrder{"Café, \"now\"", 1234.5, "007"}, Want: tableRoute{"billing", true}, Source: "ticket"},
		{ID: "2", Input: tableOrder{"two\nlines", 3, ""}, Want: tableRoute{"no", false}},
	}
	const (
		first  = `{"id":"refund","input":{"text":"Café, \"now\"","amount":1234.5,"zip":"007"},"want":{"team":"billing","urgent":true},"source":"ticket"}`
		second = `{"ID":2,"Input":{"Text":"two\nlines","Amount":3,"zip":""},"Expected":{"team":"no"}}`
		header = "id,text,amount,zip,team,urgent,source\n"
		rows   = "refund,\"Café, \"\"now\"\"\",1234.5,007,billing,true,ticket\n2,\"two\nlines\",3,,no,false,\n"
	)
	files := map[string]string{
		"array.json":    "[\n" + first + ",\n" + second + "\n]",
		"wrapped.json":  "{\n\"cases\": [\n" + first + ",\n" + second + "]}",
		"lines.jsonl":   "\n" + first + "\n\n" + second,
		"unnamed":       first + "\n" + second + "\n",
		"plain.csv":     header + rows,
		"titled.csv":    "Routing cases,,\n,,\n" + header + ",,,,,,\n# a comment\n" + rows + "\n" + header,
		"padded.csv":    "id, text, amount, zip, team, urgent, source\nrefund, \"Café, \"\"now\"\"\", \"1,234.5\", 007 , billing, yes, ticket\n2, \"two\nlines\", 3, , no, no\n",
		"european.csv":  "sep=;\n;ID;Input.Text;AMOUNT;Post Code;want.team;Urgent;Source;Owner\n0;refund;\"Café, \"\"now\"\"\";1234,5;007;billing;TRUE;ticket;x\n1;2;\"two\nlines\";3;;no;FALSE;;y\n",
		"in-a-cell.tsv": "name\tinput\twant\tsource\nrefund\t" + `{"text":"Café, \"now\"","amount":1234.5,"zip":"007"}` + "\t" + `{"team":"billing","urgent":true}` + "\tticket\n2\t" + `{"text":"two\nlines","amount":3,"zip":""}` + "\t" + `{"team":"no"}` + "\t\n",
		"list.yaml": `
- id: refund
  input: {text: 'Café, "now"', amount: 1234.5, zip: 007}
  want: &route {team: billing, urgent: true}
  source: ticket
  notes: ignored
- id: 2
  text: |-
    two
    lines
  amount: 3
  zip: ""
  want: {<<: *route, team: no, urgent: no}
`,
		"by-id.yml": "refund: " + strings.Replace(first, `"id":"refund",`, "", 1) + "\n---\n" + second + "\n",
	}
	utf16 := func(s string) string {
		s, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		assert.NilError(t, err)
		return s
	}
	for name, content := range files {
		crlf := strings.ReplaceAll(content, "\n", "\r\n")
		for form, saved := range map[string]string{
			"LF": content, "BOM and CRLF": "\ufeff" + crlf, "UTF-16": utf16(crlf), "CR": strings.ReplaceAll(content, "\n", "\r"),
		} {
			t.Run(name+"/"+form, func(t *testing.T) {
				got, err := loadTable[tableOrder, tableRoute](t, name, saved)
				assert.NilError(t, err)
				assert.DeepEqual(t, got, want)
			})
		}
	}
}

func TestLoadCasesByType(t *testing.T) {
	type input struct {
		Big   int64
		Limit *int
		Wait  time.Duration
		Day   time.Time
		Tags  []string
		Extra map[string]int
		Free  any
	}
	got, err := loadTable[input, string](t, "c.csv", "big,limit,wait,day,tags,extra.a,extra.b,free,want\n"+
		`9007199254740993,,1m30s,2024-02-29,"[""x""]",1,,12,a 5" disk `+"\n")
	assert.NilError(t, err)
	assert.DeepEqual(t, got, []evalkit.Case[input, string]{{ID: "case-1", Want: `a 5" disk `, Input: input{
		Big: 9007199254740993, Wait: 90 * time.Second, Day: time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC),
		Tags: []string{"x"}, Extra: map[string]int{"a": 1}, Free: 12.0,
	}}})

	for text, want := range map[string]float64{"1.234": 1.234, "0,125": 0.125, "1.234,5": 1234.5, "1\u00a0234,5": 1234.5, "1,234,567": 1234567, "\u22122": -2} {
		got, err := loadTable[string, float64](t, "c.csv", "input;want\nx;"+text)
		assert.NilError(t, err)
		assert.Equal(t, got[0].Want, want)
	}
}

func TestLoadCasesNamesTheCause(t *testing.T) {
	for _, tc := range []struct{ name, content, want string }{
		{"c.csv", "", "holds no cases"},
		{"c.csv", "id,input,want\n", "holds no cases"},
		{"c.csv", "a,hello,1\n", "no header"},
		{"c.csv", "id,want\na,1\n", "no input column"},
		{"c.csv", "id,input,wanted\na,x,1\n", `column "wanted" is none of id, input, want`},
		{"c.csv", "id,input,want,Expected\na,x,1,2\n", `"want" and "Expected" both give the want`},
		{"c.csv", "id,input,want\na,x,1\n\na,y,2\n", `line 4: the id "a" is already used at line 2`},
		{"c.csv", "id,input,want\n,x,1\n", "line 2: the id is empty"},
		{"c.csv", "id,input,want\na,x,y,1\n", `line 2: cell 4, "1", is in no column`},
		{"c.csv", "id,input,want\na;x;1\n", "line 2: the row has 1 of the header's 3 cells"},
		{"c.csv", "id,input,want\na,\"x,1\nb,y,2\n", "line 2: extraneous or missing \""},
		{"c.csv", "id,input,want\na,x,\n", "line 2: want: is empty"},
		{"c.csv", "id,input,want\na,x,NaN\n", "want a plain number"},
		{"c.csv", "id,input,want\na,x,1\nTotal,,1\n", "line 3: \"Total\" looks like a row of totals"},
		{"c.csv", "id,input,want\na,x,\"1,234\"\n", `"1,234" is ambiguous`},
		{"c.csv", "id;input;want\na;x;0,5\nb;x;1.234\n", `line 3: want: "1.234" is ambiguous`},
		{"c.csv", "id,input,want\na,caf\xe9,1\n", "line 2 is not UTF-8"},
		{"c.xlsx", "PK\x03\x04", "save the sheet as CSV"},
		{"c.json", "[\n{\"input\": \"x\"},\n{\"input\": oops}\n]\n", "line 3: not valid JSON"},
		{"c.json", `[{"input": "x"}`, "cut off"},
		{"c.json", `[{"id": "a", "want": 1}]`, "record 1: no input"},
		{"c.json", `["x"]`, "want a case with an id"},
		{"c.jsonl", `{"input": ["x"]}`, "line 1: input: want string, not a list"},
		{"c.yaml", "- input: x\n- input: y\n  wants: 1\n", `line 2: "wants" is none of`},
		{"c.yaml", "- input: x\n  input: y\n", "already defined"},
		{"c.yaml", "- {input: .NaN, want: 1}\n", "line 1: input: is .NaN, which marks a missing value"},
		{"c.yaml", "- &a {input: *a}\n", "contains itself"},
	} {
		got, err := loadTable[string, float64](t, tc.name, tc.content)
		assert.ErrorContains(t, err, tc.want, "%q", tc.content)
		assert.ErrorContains(t, err, tc.name)
		assert.Assert(t, got == nil)
	}
	_, err := loadTable[tableOrder, tableOrder](t, "c.csv", "id,text\na,x\n")
	assert.ErrorContains(t, err, "call it input.text or want.text")
	_, err = loadTable[string, string](t, "c.yaml", "- {input: Chad, want: .nan}")
	assert.ErrorContains(t, err, "want: is .nan")
	_, err = loadTable[tableOrder, int](t, "c.json", `[{"input": {"txt": "x"}}]`)
	assert.ErrorContains(t, err, "input: txt: no such field; want one of Text, Amount, zip")
}

func TestEveryInputFieldIsFilledOrRefused(t *testing.T) {
	type Shared struct{ Tenant string }
	type input struct {
		Shared
		Source, Task string
		Place        struct{ City, Country string }
		Limit        *int
		Hint         string `json:",omitempty"`
		Call         func()
	}
	for name, content := range map[string]string{
		"c.csv":  "id,Source,Task,tenant,place.city,place.country,want\na,x := 1,rename,acme,Lima,Peru,y := 1\n",
		"c.yaml": "- {source: a ticket, input: {source: x := 1, task: rename, shared: {tenant: acme}, place: {city: Lima, country: Peru}}, want: y}",
	} {
		got, err := loadTable[input, string](t, name, content)
		assert.NilError(t, err)
		assert.Equal(t, got[0].Input.Source+"|"+got[0].Input.Task+"|"+got[0].Input.Tenant, "x := 1|rename|acme")
	}
	for name, content := range map[string]string{
		"c.csv":   "id,source,tenant,place.city,want\na,x,acme,Lima,y\n",
		"c.jsonl": `{"task": "a label", "input": {"source": "x", "tenant": "acme", "place": {"city": "Lima"}}, "want": "y"}`,
	} {
		_, err := loadTable[input, string](t, name, content)
		assert.ErrorContains(t, err, "no case gives the input's Country, Task")
	}
	only, err := loadTable[struct{ Task string }, struct{ Source string }](t, "c.csv", "task,source\nfind it,the manual\n")
	assert.NilError(t, err)
	assert.Equal(t, only[0].Input.Task+"|"+only[0].Want.Source, "find it|the manual")
}

func TestEveryRowGivesItsInputFields(t *testing.T) {
	type place struct{ City string }
	type input struct {
		Text     string
		From, To place
		Stops    []place
		Hint     string `json:",omitempty"`
	}
	const whole = "- {text: a, from.city: b, to: {city: c}, stops: [{city: d}], hint: e}\n"
	for second, lack := range map[string]string{
		"{from.city: b, to.city: c}":                                  "line 2: no input.Text;",
		"{text: null, from.city: b, to.city: c}":                      "line 2: no input.Text;",
		"{text: a, from.city: b}":                                     "line 2: no input.To;",
		"{text: a, from.city: b, to: {}}":                             "line 2: no input.To.City;",
		"{text: a, from.city: b, to.city: c, stops: [{city: d}, {}]}": "line 2: no input.Stops.2.City;",
		"{input: null}":                                               "line 2: no input",
	} {
		_, err := loadTable[input, string](t, "c.yaml", whole+"- "+second)
		assert.Check(t, cmp.ErrorContains(err, lack), second)
	}
	_, err := loadTable[input, string](t, "c.yaml", whole+`- {text: "", from.city: b, to.city: c}`)
	assert.NilError(t, err)
	_, err = loadTable[string, string](t, "c.jsonl", `{"input": "a"}`+"\n"+`{"input": null}`)
	assert.ErrorContains(t, err, "line 2: no input")
	_, err = loadTable[tableOrder, string](t, "c.csv", "text,amount,zip\n,1,007\n,2,\n")
	assert.ErrorContains(t, err, "no case gives the input's Text;")
}

func TestLoadCasesTellsAMissingWantFromAnEmptyOne(t *testing.T) {
	for _, tc := range []struct {
		name, content string
		missing       []bool
	}{
		{"c.csv", "input\na\n", []bool{true}},
		{"c.csv", "input,want\na,\nb,\n", []bool{true, true}},
		{"c.csv", "input,want\na,\nb,x\n", []bool{false, false}},
		{"c.yaml", "- {input: a}\n- {input: b, want: }\n- {input: c, want: ''}\n", []bool{true, true, false}},
	} {
		got, err := loadTable[string, string](t, tc.name, tc.content)
		assert.NilError(t, err)
		for i, c := range got {
			assert.Equal(t, c.WantMissing, tc.missing[i], "case %d of %q", i+1, tc.content)
		}
	}
}
