package pipeline

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

type lineSink struct{ lines []string }

func (s *lineSink) Row(r Row)                { s.lines = append(s.lines, string(r.Value)) }
func (s *lineSink) DeadLetter(d *DeadLetter) { s.lines = append(s.lines, d.Detail) }

func TestHiddenColumns(t *testing.T) {
	script, err := sql.Env{Defaults: sql.NewDefaults()}.Compile(`CREATE STREAM s (v BIGINT);
		SELECT *, _time, _timestamp, _key, _headers, _headers['id'] AS id, _partition, _offset, NOW() AS now FROM (SELECT v FROM s)`)
	if err != nil {
		t.Fatal(err)
	}
	headers := binary.AppendVarint(nil, 4)
	for _, text := range []string{"id", "old", "raw", "\xff", "id", `"new"`, record.TimeHeader, "1000"} {
		headers = append(binary.AppendVarint(headers, int64(len(text))), text...)
	}
	var records record.List
	records.Add(40, 2000, []byte("k"), []byte(`{"v":1}`), headers)
	records.Add(41, 2000, []byte("\xff"), []byte(`{"v":2}`), nil)
	records.Add(42, record.NoTimestamp, nil, []byte(`{"v":3}`), nil)

	var sink lineSink
	p := New(script.Queries[0], Config{Shards: 1, Threads: 1, Format: render.CSV, Printed: true, Sink: &sink})
	pieces, clock := []Piece{{Records: &records, Partition: 1}}, Clock{Partitions: make([]window.Partition, 2), Now: 3000, Watermark: window.Unknown, Arrival: true}
	if err := p.Process(pieces, []Clock{clock}); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"column _key: it is not UTF-8 text",
		`1,1970-01-01T00:00:01.000Z,1970-01-01T00:00:02.000Z,k,"{""id"":""\""new\"""",""raw"":null,""weir.time"":""1000""}","""new""",1,40,1970-01-01T00:00:03.000Z`,
		"3,1970-01-01T00:00:03.000Z,,,{},,1,42,1970-01-01T00:00:03.000Z",
	}
	if !slices.Equal(sink.lines, want) {
		t.Errorf("got %q", sink.lines)
	}
}
