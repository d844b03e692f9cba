package schemarow_test

import (
	"testing"

	"github.com/weir/weir/internal/avrorow"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/protorow"
	"github.com/weir/weir/internal/schemarow/rowtest"
	"github.com/weir/weir/internal/value"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// plainJSON writes times as numbers, which are the quickest to read.
type plainJSON struct {
	encoder *jsonrow.Encoder
	millis  value.Column
	columns []*value.Column
}

func (j *plainJSON) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	if j.columns == nil {
		j.millis, j.columns = *columns[2], append(j.columns, columns...)
		j.millis.Type, j.columns[2] = value.Bigint, &j.millis
	}
	return j.encoder.Append(dst, j.columns, row), nil
}

func (*plainJSON) NewDecoder(columns []value.Column, declared []value.Field, parts []jsonrow.Part, times value.TimeReader) *jsonrow.Decoder {
	d := jsonrow.NewPartDecoder(declared, parts, times)
	d.Columns = columns
	return d
}

func eachWorkload(t testing.TB, run func(name string, all func())) {
	for _, w := range rowtest.Workloads(t) {
		var names []string
		for _, f := range w.Fields {
			names = append(names, f.Name)
		}
		json := &plainJSON{encoder: jsonrow.NewEncoder(names)}
		avro := must(avrorow.Parse(must(avrorow.SchemaFor("Row", w.Fields)), nil))
		proto := must(protorow.Parse(must(protorow.SchemaFor("Row", w.Fields)), nil))
		toJSON := w.Encoding(t, json)
		toAvro, toProto := w.Encoding(t, must(avro.NewEncoder(w.Fields, value.TimeReader{}))), w.Encoding(t, must(proto.NewEncoder(w.Fields, value.TimeReader{})))
		run("read/"+w.Name+"/json", rowtest.Decoding(t, w, json, toJSON()))
		run("read/"+w.Name+"/avro", rowtest.Decoding(t, w, avro, toAvro()))
		run("read/"+w.Name+"/protobuf", rowtest.Decoding(t, w, proto, toProto()))
		if w.Name != "path" {
			run("write/"+w.Name+"/json", func() { toJSON() })
			run("write/"+w.Name+"/avro", func() { toAvro() })
			run("write/"+w.Name+"/protobuf", func() { toProto() })
		}
	}
}

func TestNoAllocationPerRecord(t *testing.T) {
	eachWorkload(t, func(name string, all func()) {
		if allocations := testing.AllocsPerRun(1, all); allocations > rowtest.WorkloadRows/100 {
			t.Errorf("%s: %v allocations for %d records", name, allocations, rowtest.WorkloadRows)
		}
	})
}

func BenchmarkFormats(b *testing.B) {
	eachWorkload(b, func(name string, all func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				all()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rowtest.WorkloadRows), "ns/record")
		})
	})
}
