package rowtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Workload is records of one shape, and the parts that a query uses.
type Workload struct {
	Name   string
	Fields []value.Field
	Parts  []jsonrow.Part
	Rows   []value.Column
}

// WorkloadRows is how many records a workload has.
const WorkloadRows = 1000

// Workloads returns narrow records, wide ones of which little is used, and nested ones.
func Workloads(t testing.TB) []Workload {
	narrow := []value.Field{{Name: "word", Type: value.String}, {Name: "num", Type: value.Bigint}, {Name: "ts", Type: value.Timestamp}}
	wide, padding := narrow[:3:3], ""
	for i := range 20 {
		wide = append(wide, value.Field{Name: fmt.Sprint("text", i), Type: value.String}, value.Field{Name: fmt.Sprint("count", i), Type: value.Bigint})
		padding += fmt.Sprintf(`,"text%d":%q,"count%d":%d`, i, strings.Repeat("x", 25), i, i*1000)
	}
	user := value.StructOf([]value.Field{{Name: "id", Type: value.Bigint}, {Name: "tags", Type: value.ArrayOf(value.String)}})
	nested := append(narrow[:3:3], value.Field{Name: "user", Type: user}, value.Field{Name: "price", Type: value.DecimalOf(18, 2)},
		value.Field{Name: "labels", Type: value.MapOf(value.Double)})
	workload := func(name string, fields []value.Field, parts []jsonrow.Part, more string) Workload {
		d, r := jsonrow.NewDecoder(fields, nil, value.TimeReader{}), NewRandom(1)
		d.Reset(WorkloadRows)
		for row := range WorkloadRows {
			if err := d.Decode(fmt.Appendf(nil, `{"word":"word%d","num":%d,"ts":%d%s}`, r.IntN(1000), r.IntN(10000), 1741600805000+int64(row), more), row); err != nil {
				t.Fatal(err)
			}
		}
		return Workload{name, fields, parts, d.Columns}
	}
	const parts = `,"user":{"id":7,"tags":["new","eu"]},"price":19.99,"labels":{"b":1.5,"a":2}`
	return []Workload{
		workload("narrow", narrow, Whole(narrow), ""), workload("wide", wide, Whole(narrow), padding),
		workload("path", nested, []jsonrow.Part{Part("user.id", value.Bigint)}, parts), workload("nested", nested, Whole(nested), parts),
	}
}

// Encoder is a format's encoder.
type Encoder interface {
	Append(dst []byte, columns []*value.Column, row int) ([]byte, error)
}

// Encoding returns a function that writes all the rows into one buffer, as they come from a broker.
func (w Workload) Encoding(t testing.TB, e Encoder) func() [][]byte {
	columns, records, all := Pointers(w.Rows), make([][]byte, WorkloadRows), make([]byte, 0, 2<<20)
	return func() [][]byte {
		all = all[:0]
		for row := range records {
			start := len(all)
			var err error
			if all, err = e.Append(all, columns, row); err != nil {
				t.Fatal(err)
			}
			records[row] = all[start:]
		}
		return records
	}
}

// Decoding returns a function that reads all the records.
func Decoding[D Decoder](t testing.TB, w Workload, s Schema[D], records [][]byte) func() {
	columns := Columns(w.Parts, WorkloadRows)
	d := s.NewDecoder(columns, w.Fields, w.Parts, value.TimeReader{})
	return func() {
		for i, p := range w.Parts {
			columns[i].Reset(p.Type, WorkloadRows)
		}
		for row, record := range records {
			if err := d.Decode(record, row); err != nil {
				t.Fatal(err)
			}
		}
	}
}
