package input

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
)

// TimeColumn is where an archive keeps each row's event time.
const TimeColumn = "_time"

var timeField = value.Field{Name: TimeColumn, Type: value.Timestamp}

// additions are what a file's records get as they are unpacked. Most files have none.
type additions struct {
	// members are the columns that come from the path. They go first, so that a record's own count for more.
	members []byte
	// timers, unless it is nil, has decoders of TimeColumn. It goes into the header that has the event time in a topic.
	timers *sync.Pool
}

func newTimers(times value.TimeReader) *sync.Pool {
	return &sync.Pool{New: func() any { return jsonrow.NewDecoder([]value.Field{timeField}, nil, times) }}
}

func (a *additions) apply(to *record.List, first int) {
	var timer *jsonrow.Decoder
	if a.timers != nil {
		timer = a.timers.Get().(*jsonrow.Decoder)
		defer a.timers.Put(timer)
		timer.Reset(1)
	}
	var digits [24]byte
	for i := range to.Records[first:] {
		r := &to.Records[first+i]
		text := to.Bytes(r.Value)
		if timer != nil {
			millis, start := digits[:0], len(to.Data) // with no digits, the record is malformed
			if err, times := timer.Decode(text, 0), &timer.Columns[0]; err == nil && !times.Null[0] {
				millis = value.AppendInt(millis, times.Ints[0])
			}
			to.Data = record.AppendHeaders(to.Data, nil, millis, nil)
			r.Headers = to.Since(start)
		}
		if len(a.members) == 0 {
			continue
		}
		if inside, isObject := bytes.CutPrefix(bytes.TrimLeft(text, " \t\r\n\ufeff"), []byte("{")); isObject {
			start := len(to.Data)
			if to.Data = append(append(to.Data, '{'), a.members...); bytes.HasPrefix(bytes.TrimSpace(inside), []byte("}")) {
				to.Data = to.Data[:len(to.Data)-1]
			}
			to.Data = append(to.Data, inside...)
			r.Value = to.Since(start)
		}
	}
}

// explain puts a complaint about the header in the terms of the file.
func (a *additions) explain(complaint string) string {
	if a != nil && a.timers != nil && strings.HasPrefix(complaint, "its "+record.TimeHeader+" header") {
		return "it has no event time: " + TimeColumn + " is missing, or is not a time"
	}
	return complaint
}

// hasTime goes by a table's header, or by the first records of a file's first block.
func (b *Block) hasTime() bool {
	const sample = 16
	if b.from.table != nil {
		return slices.Contains(b.from.table.Names, TimeColumn)
	}
	start := *b
	if b.Len() > sample {
		head, _ := b.Cut(sample)
		start = *head.(*Block)
	}
	var list record.List
	if start.Unpack(&list) != nil || !bytes.Contains(list.Data, []byte(`"`+TimeColumn+`"`)) {
		return false
	}
	decoder := jsonrow.NewDecoder([]value.Field{{Name: TimeColumn, Type: value.String}}, nil, value.TimeReader{})
	decoder.Reset(1)
	return slices.ContainsFunc(list.Records, func(r record.Record) bool {
		return decoder.Decode(list.Bytes(r.Value), 0) == nil && !decoder.Columns[0].Null[0]
	})
}
