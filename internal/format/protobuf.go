package format

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/protorow"
	"github.com/weir/weir/internal/value"
)

// maxIndexes is how deeply a record's message can be nested in its file.
const maxIndexes = 100

// protobufLayout is one message, and leads to the others of its file.
type protobufLayout struct{ schema *protorow.Schema }

func parseProtobuf(sources []Source) (layouts, error) {
	schema, err := protorow.Parse(split(sources))
	return protobufLayout{schema}, err
}

func (l protobufLayout) named(message string) (layout, error) {
	if message == "" {
		return l, nil
	}
	schema, err := l.schema.Message(message)
	return protobufLayout{schema}, err
}

var errIndexes = errors.New("what follows its schema's id is not the indexes of a Protobuf message")

// readIndexes reads a count, and as many indexes. None stands for the first message.
func readIndexes(b []byte) (indexes []int, size int, err error) {
	count, size := binary.Varint(b)
	if size <= 0 || count < 0 || count > maxIndexes {
		return nil, 0, errIndexes
	}
	for range count {
		index, n := binary.Varint(b[size:])
		if n <= 0 || index < 0 || index != int64(int32(index)) {
			return nil, 0, errIndexes
		}
		indexes, size = append(indexes, int(index)), size+n
	}
	return indexes, size, nil
}

func (protobufLayout) indexBytes(afterID []byte) (int, error) {
	_, size, err := readIndexes(afterID)
	return size, err
}

func (l protobufLayout) indexed(b []byte) (layout, error) {
	indexes, _, err := readIndexes(b)
	if err != nil {
		return nil, err
	}
	schema, err := l.schema.MessageAt(indexes)
	return protobufLayout{schema}, err
}

func (l protobufLayout) indexes() []byte {
	indexes := l.schema.Indexes()
	if slices.Equal(indexes, []int{0}) {
		return []byte{0}
	}
	b := binary.AppendVarint(nil, int64(len(indexes)))
	for _, index := range indexes {
		b = binary.AppendVarint(b, int64(index))
	}
	return b
}

func (l protobufLayout) name() string                    { return l.schema.Name() }
func (l protobufLayout) columns() ([]value.Field, error) { return l.schema.Columns(), nil }

func (l protobufLayout) newDecoder(wanted Wanted, into *jsonrow.Decoder) Decoder {
	return l.schema.NewDecoder(into.Columns, wanted.Declared, wanted.Parts, wanted.Times)
}

func (l protobufLayout) newPrinter() printer {
	return l.schema.NewTranscoder(value.TimeReader{}).ToJSON
}

func (l protobufLayout) newParser(times value.TimeReader) parser {
	if l.schema.Type().Kind() != value.StructKind {
		return nil
	}
	return l.schema.NewTranscoder(times).FromJSON
}

func (l protobufLayout) newEncoder(fields []value.Field) (Encoder, error) {
	return l.schema.NewEncoder(fields, value.TimeReader{})
}
