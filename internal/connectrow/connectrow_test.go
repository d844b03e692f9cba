package connectrow

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

func envelope(schema, payload string) []byte {
	return []byte(beforeSchema + schema + afterSchema + payload + "}")
}

// oneField is an envelope with the field f.
func oneField(schema, payload string) []byte {
	return envelope(`{"type":"struct","fields":[{"field":"f",`+schema+`}]}`, `{"f":`+payload+`}`)
}

// rows reads every column of each record with one decoder, and gives the row as JSON, or the error.
func rows(fields []value.Field, records ...[]byte) (all []string) {
	var parts []jsonrow.Part
	var names []string
	columns, pointers := make([]value.Column, len(fields)), []*value.Column(nil)
	for i, f := range fields {
		parts, names, pointers = append(parts, jsonrow.Part{Field: f, Path: []jsonrow.Step{{Name: f.Name}}}), append(names, f.Name), append(pointers, &columns[i])
	}
	d := NewDecoder(columns, fields, parts, value.TimeReader{})
	for _, record := range records {
		for i, f := range fields {
			columns[i].Reset(f.Type, 1)
		}
		if err := d.Decode(record, 0); err != nil {
			all = append(all, err.Error())
		} else {
			all = append(all, string(jsonrow.NewEncoder(names).Append(nil, pointers, 0)))
		}
	}
	return all
}

func write(fields []value.Field, row string) ([]byte, error) {
	d := jsonrow.NewDecoder(fields, nil, value.TimeReader{})
	d.Reset(1)
	if err := d.Decode([]byte(row), 0); err != nil {
		return nil, err
	}
	var columns []*value.Column
	for i := range d.Columns {
		columns = append(columns, &d.Columns[i])
	}
	return NewEncoder("Value", fields).Append(nil, columns, 0)
}

const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":`

var readings = []struct{ schema, payload, column, want string }{
	{`"type":"int8"`, `-7`, "BIGINT", `-7`},
	{`"type":"int64"`, `9007199254740993`, "BIGINT", `9007199254740993`},
	{`"type":"float"`, `0.1`, "DOUBLE", `0.1`},
	{`"type":"double"`, `"NaN"`, "DOUBLE", `null`},
	{`"type":"bytes"`, `"\/wA="`, "STRING", `"/wA="`},
	{`"type":"string","default":"d"`, `null`, "STRING", `null`},
	{decimal + `{"scale":"2"}`, `"+x4="`, "DECIMAL(38,2)", `-12.50`},
	{decimal + `{"scale":"2","connect.decimal.precision":"5"}`, `-12.5`, "DECIMAL(5,2)", `-12.50`},
	{decimal + `{"scale":"-2"}`, `"DA=="`, "DECIMAL(38,0)", `1200`},
	{`"type":"struct","name":"io.debezium.data.VariableScaleDecimal"`, `{"scale":1,"value":"DA=="}`, "DECIMAL(38,9)", `1.200000000`},
	{`"type":"int32","name":"org.apache.kafka.connect.data.Date"`, `-1`, "TIMESTAMP", `"1969-12-31T00:00:00.000Z"`},
	{`"type":"int32","name":"org.apache.kafka.connect.data.Time"`, `3723004`, "STRING", `"01:02:03.004"`},
	{`"type":"int64","name":"org.apache.kafka.connect.data.Timestamp"`, `5`, "TIMESTAMP", `"1970-01-01T00:00:00.005Z"`},
	{`"type":"int64","name":"io.debezium.time.MicroTimestamp"`, `5999`, "TIMESTAMP", `"1970-01-01T00:00:00.005Z"`},
	{`"type":"string","name":"io.debezium.time.ZonedTimestamp"`, `"2025-03-10T11:00:00+01:00"`, "TIMESTAMP", `"2025-03-10T10:00:00.000Z"`},
	{`"type":"string","name":"io.debezium.data.Json"`, `"{\"b\": 1, \"a\": \"\\n\"}"`, "JSON", `{"a":"\n","b":1}`},
	{`"type":"array","items":{"type":"string"}`, `["a\n", "b\"", null]`, "ARRAY<STRING>", `["a\n","b\"",null]`},
	{`"type":"map","keys":{"type":"int32"},"values":{"type":"boolean"}`, `[[2,false],[1,true]]`, "MAP<STRING, BOOLEAN>", `{"1":true,"2":false}`},
	{`"type":"map","keys":{"type":"array","items":{"type":"int8"}},"values":{"type":"int8"}`, `[[[1], 2]]`, "JSON", `[[[1],2]]`},
	{
		`"type":"struct","fields":[{"field":"a","type":"int8"},{"field":"b","type":"int8","default":3},{"field":"c","type":"int8"}]`, `{"c":1,"other":[],"a":2}`,
		"STRUCT<a BIGINT, b BIGINT, c BIGINT>", `{"a":2,"b":3,"c":1}`,
	},
}

func TestWhatSourceConnectorsWrite(t *testing.T) {
	for _, c := range readings {
		var survey Survey
		record := oneField(c.schema, c.payload)
		if survey.Add(record); survey.Flaw != nil || survey.Versions[0][0].Type.String() != c.column {
			t.Errorf("%s: got the columns %v, want a %s: %v", c.schema, survey.Versions, c.column, survey.Flaw)
		} else if got := rows(survey.Versions[0], record)[0]; got != `{"f":`+c.want+`}` {
			t.Errorf("%s: got %s, want %s", c.schema, got, c.want)
		}
	}
}

func TestVersionsAndFlawsShareADecoder(t *testing.T) {
	const number = `{"type":"struct","fields":[{"field":"f","type":"int32"}]}`
	deep := strings.Repeat(`"type":"array","items":{`, 200) + `"type":"int8"` + strings.Repeat("}", 200)
	cases := [][2]string{
		{string(envelope(number, `{"f":1}`)), `{"f":1}`},
		{string(envelope(number, `{"f":1},"more":{}`)), "only the members schema and payload"},
		{string(envelope(number, `{"f":1.5}`)), "field f: 1.5 is not the int32"},
		{string(envelope(number, `[1]`)), "[1] is not the struct"},
		{string(envelope(number, `null`)), "payload is null"},
		{string(envelope(number, `{"f":1`)), "JSON"},
		{` { "payload": { "f": 2 }, "schema": ` + number + ` } `, `{"f":2}`},
		{string(envelope(`{"type":"struct","fields":[{"field":"unused","type":"int8"},{"field":"F","type":"string"}]}`, `{"unused":"x","F":"3"}`)), `{"f":3}`},
		{string(envelope(`{"type":"struct","fields":[]}`, `{}`)), `{"f":null}`},
		{string(envelope(`{"type":"int64"}`, `4`)), `{"f":4}`},
		{string(envelope(`null`, `{"f": 5}`)), `{"f":5}`},
		{string(envelope(`null`, `6`)), "not an object"},
		{`{"f":1}`, "only the members schema and payload"},
		{string(oneField(`"type":"long"`, `1`)), `field f: "long" is not one of Connect's types`},
		{string(oneField(decimal+`{}`, `1`)), "no scale"},
		{string(oneField(decimal+`{"scale":"0"}`, `true`)), "true is not the decimal"},
		{string(oneField(`"type":"int8"},{"field":"f","type":"int8"`, `1`)), `a second that is called "f"`},
		{string(oneField(deep, `1`)), "cannot be read: it nests past the limit of 100 levels"},
		{string(envelope(number, `{"f":7}`)), `{"f":7}`},
	}
	var records [][]byte
	for _, c := range cases {
		records = append(records, []byte(c[0]))
	}
	for i, got := range rows([]value.Field{{Name: "f", Type: value.Bigint}}, records...) {
		if !strings.Contains(got, cases[i][1]) {
			t.Errorf("%.200s: got %s, want %s", cases[i][0], got, cases[i][1])
		}
	}
}

func TestWhatIsWrittenComesBack(t *testing.T) {
	inner := value.StructOf([]value.Field{{Name: "at", Type: value.Timestamp}, {Name: "price", Type: value.DecimalOf(38, 2)}, {Name: "j", Type: value.JSON}})
	fields := []value.Field{
		{Name: `a "b"`, Type: value.String},
		{Name: "ok", Type: value.Boolean},
		{Name: "n", Type: value.Bigint},
		{Name: "f", Type: value.Double},
		{Name: "x-y", Type: value.ArrayOf(inner)},
		{Name: "x_y", Type: value.MapOf(inner)},
	}
	const item = `{"at":"1969-12-31T23:59:59.999Z","price":-999999999999999999999999999999999999.99,"j":{"k":["\""]}}`
	for _, row := range []string{
		`{"a \"b\"":"é\n","ok":true,"n":-9223372036854775808,"f":0.1,"x-y":[` + item + `,null],"x_y":{"\"":` + item + `,"z":null}}`,
		`{"a \"b\"":null,"ok":null,"n":null,"f":null,"x-y":null,"x_y":null}`,
	} {
		record, err := write(fields, row)
		var survey Survey
		if survey.Add(record); err != nil || survey.Flaw != nil || !slices.Equal(survey.Versions[0], fields) {
			t.Fatalf("%s has the columns %v: %v, %v", record, survey.Versions, err, survey.Flaw)
		}
		if printed, err := new(Printer).Append(nil, record); string(printed) != row || rows(fields, record)[0] != row {
			t.Errorf("%s is printed as %s and read as %s: %v", record, printed, rows(fields, record), err)
		}
		if n := strings.Count(string(record), `"weir.Value_x_y"`); n != 1 {
			t.Errorf("%d structs have one name in %s", n, record)
		}
	}
}

func TestANumberIsADoubleUnlessThatChangesIt(t *testing.T) {
	for number, want := range map[string]string{"12": `"double","optional":true}],"optional":false},"payload":{"n":12}}`, `"NaN"`: `{"n":null}`, "9007199254740993": "write it as a BIGINT"} {
		record, err := write([]value.Field{{Name: "n", Type: value.Number}}, `{"n":`+number+`}`)
		if got := fmt.Sprint(string(record), err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", number, got, want)
		}
	}
}

func TestAnObjectLosesNoMember(t *testing.T) {
	e := NewEncoder("Value", []value.Field{{Name: "s", Type: value.StructOf([]value.Field{{Name: "a", Type: value.Bigint}})}})
	for object, want := range map[string]string{`{"s":{}}`: `"payload":{"s":{"a":null}}}`, `{"t":1}`: `no field for "t"`, `{"s":{"b":1}}`: `no field for "b"`} {
		record, err := e.AppendJSON(nil, []byte(object))
		if got := fmt.Sprint(string(record), err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", object, got, want)
		}
	}
}

func FuzzEnvelopes(f *testing.F) {
	for _, c := range readings {
		f.Add(oneField(c.schema, c.payload))
	}
	f.Add(envelope("null", `{"f":[1]}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		var survey Survey
		survey.Add(record)
		for _, fields := range append(survey.Versions, []value.Field{{Name: "f", Type: value.JSON}}) {
			if got := rows(fields, record, record); got[0] != got[1] {
				t.Errorf("%q gives %s, and with its schema known %s", record, got[0], got[1])
			}
		}
		if text, err := new(Printer).Append(nil, record); err == nil && !jsonrow.Valid(text) {
			t.Errorf("%q is printed as %q", record, text)
		}
	})
}
