package parquetrow

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// decodeThrift reads a structure from the start of some bytes, and returns how many it took.
func decodeThrift(b []byte, into any) (n int, err error) {
	var protocol thrift.CompactProtocol
	if err := checkNesting(protocol.NewReaderFromBytes(b), thrift.STRUCT, 0); err != nil {
		return 0, err
	}
	r := protocol.NewReaderFromBytes(b)
	err = thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

// checkNesting passes over a value. The library follows fields that it does not know to any depth, and so could overflow the stack.
func checkNesting(r thrift.Reader, t thrift.Type, depth int) (err error) {
	const maxDepth = 32
	if depth > maxDepth {
		return errors.New("it is nested too deeply")
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		_, err = r.ReadBytes()
	case thrift.LIST, thrift.SET:
		var list thrift.List
		for list, err = r.ReadList(); err == nil && list.Size > 0; list.Size-- {
			err = checkNesting(r, list.Type, depth+1)
		}
	case thrift.STRUCT:
		for err == nil {
			var field thrift.Field
			if field, err = r.ReadField(); err != nil || field.Type == thrift.STOP {
				break
			} else if field.Type != thrift.TRUE && field.Type != thrift.FALSE { // these are their own values
				err = checkNesting(r, field.Type, depth+1)
			}
		}
	default:
		err = errors.New("a field is of no known type")
	}
	return err
}
