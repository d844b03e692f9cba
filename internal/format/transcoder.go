package format

import (
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Transcoder writes JSON objects in a topic's format. Each thread needs its own.
type Transcoder struct {
	// parse, unless it is nil, takes an object without its spare members. Otherwise the object goes through columns.
	parse   parser
	header  []byte
	spare   []string
	scratch []byte

	decoder *jsonrow.Decoder
	columns []*value.Column
	encoder Encoder
}

// Whole returns the writer of a schema, for a Transcoder that fits whole objects to that and not to columns.
// So a missing field gets its default, an unknown one is an error, and a time keeps every digit.
func (w *Writer) Whole() *Writer {
	whole := *w
	whole.whole = true
	return &whole
}

// NewTranscoder takes from each object the members that the writer has columns for. It is nil if the writer is.
// The key's members need no place in a Whole value.
func (w *Writer) NewTranscoder(times value.TimeReader, key ...string) *Transcoder {
	if w == nil {
		return nil
	}
	t := &Transcoder{header: w.header}
	if w.whole {
		t.parse = w.layout.newParser(times)
		t.spare = slices.DeleteFunc(slices.Clone(key), func(name string) bool {
			return slices.ContainsFunc(w.fields, func(f value.Field) bool { return strings.EqualFold(f.Name, name) })
		})
	}
	if t.parse == nil {
		t.decoder, t.encoder = jsonrow.NewDecoder(w.fields, nil, times), w.NewEncoder()
		for i := range t.decoder.Columns {
			t.columns = append(t.columns, &t.decoder.Columns[i])
		}
	}
	return t
}

// Record is nil for an object that is written as Kafka's null.
func (t *Transcoder) Record(object []byte) ([]byte, error) {
	if t.parse != nil {
		return t.wholeRecord(object)
	}
	t.decoder.Reset(1)
	if err := t.decoder.Decode(object, 0); err != nil {
		return nil, err
	}
	record, err := t.encoder.Append([]byte{}, t.columns, 0)
	if errors.Is(err, ErrNull) {
		return nil, nil
	}
	return record, err
}

func (t *Transcoder) wholeRecord(object []byte) ([]byte, error) {
	object, err := jsonrow.Check(object)
	if err != nil {
		return nil, err
	} else if object[0] != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	if len(t.spare) > 0 {
		kept := []byte{'{'}
		for items := jsonrow.ItemsOf(object); items.Next(); {
			name := string(jsonrow.Unquote(items.Name, &t.scratch))
			if !slices.ContainsFunc(t.spare, func(spare string) bool { return strings.EqualFold(spare, name) }) {
				kept = append(append(append(append(kept, items.Name...), ':'), items.Value...), ',')
			}
		}
		object = jsonrow.Close(kept, '}')
	}
	return t.parse(append([]byte{}, t.header...), object)
}
