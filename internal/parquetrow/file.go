// Package parquetrow converts between Parquet files and rows.
//
// Rows are read as JSON objects, so that they convert to a stream's columns by the same rules as any record.
// parquet-go supplies the format's structures and the writer. Its reader is not used, since it allocates whatever
// a page's header asks for (over 1 GB for a damaged file of 300 bytes), and gives wrong numbers, with no error, for some
// of DuckDB's pages (delta.go). Here every size is checked first.
package parquetrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/value"
)

// Limits on what is read.
const (
	maxFooterBytes = 128 << 20
	maxPageBytes   = 256 << 20
	maxPageValues  = 1 << 26
	maxFileRows    = 1 << 40
	maxNesting     = 100
)

// A file starts and ends with one of these.
const (
	plainMagic     = "PAR1"
	encryptedMagic = "PARE"
)

// SignatureBytes is how much of a file's start Starts needs.
const SignatureBytes = 8

// Starts reports whether a file that starts so is Parquet, and not a table whose first column is PARENT.
func Starts(head []byte) bool {
	if !bytes.HasPrefix(head, []byte(plainMagic)) && !bytes.HasPrefix(head, []byte(encryptedMagic)) {
		return false
	}
	return bytes.ContainsFunc(head[:min(len(head), SignatureBytes)], func(r rune) bool { return r < ' ' && r != '\t' && r != '\r' && r != '\n' })
}

var errEncrypted = errors.New("it is encrypted Parquet, which weir cannot read; write a decrypted copy")

func damaged(format string, args ...any) error {
	return fmt.Errorf("it is damaged: "+format, args...)
}

// File is a Parquet file whose footer has been read.
type File struct {
	data    io.ReaderAt
	end     int64 // of the pages
	groups  []format.RowGroup
	columns []*schemaNode
	// Rows counts the rows of all its row groups.
	Rows int64
}

// Open reads the footer.
func Open(data io.ReaderAt, size int64) (*File, error) {
	footer, err := readFooter(data, size)
	if err != nil {
		return nil, err
	}
	var meta format.FileMetaData
	if _, err := decodeThrift(footer, &meta); err != nil {
		return nil, damaged("its footer does not decode: %v", err)
	}
	f := &File{data: data, end: size - 8 - int64(len(footer)), groups: meta.RowGroups}
	schema := schemaParser{elements: meta.Schema, numbers: numberLeaves(meta.KeyValueMetadata)}
	if f.columns, err = schema.columns(); err != nil {
		return nil, err
	}
	for i, g := range f.groups {
		if len(g.Columns) != schema.leaves || g.NumRows < 0 || g.NumRows > maxFileRows-f.Rows {
			return nil, damaged("row group %d has %d rows of %d columns, and the schema has %d columns", i+1, g.NumRows, len(g.Columns), schema.leaves)
		}
		f.Rows += g.NumRows
	}
	if f.Rows != meta.NumRows && meta.NumRows != 0 { // some writers leave it at 0
		return nil, damaged("its footer counts %d rows, and its row groups %d", meta.NumRows, f.Rows)
	}
	return f, nil
}

func readFooter(data io.ReaderAt, size int64) ([]byte, error) {
	head, err := readBytes(data, 0, min(size, 4))
	switch {
	case err != nil:
		return nil, err
	case string(head) == encryptedMagic:
		return nil, errEncrypted
	case size >= 4 && string(head) != plainMagic:
		return nil, errors.New("it is not Parquet; if it is JSON lines, give format = 'json'")
	}
	tail, err := readBytes(data, max(size-8, 0), min(size, 8))
	if err != nil {
		return nil, err
	} else if size < 12 || string(tail[4:]) != plainMagic {
		return nil, errors.New("it has no Parquet footer, so it is cut short, or is still being written")
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	if length > size-12 {
		return nil, damaged("its footer claims %d bytes of the file's %d", length, size)
	} else if length > maxFooterBytes {
		return nil, fmt.Errorf("its footer is longer than the limit of %d MB", maxFooterBytes>>20)
	}
	return readBytes(data, size-8-length, length)
}

func readBytes(data io.ReaderAt, at, length int64) ([]byte, error) {
	b := make([]byte, length)
	if n, err := data.ReadAt(b, at); n < len(b) && errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if n < len(b) {
		return nil, err
	}
	return b, nil
}

// Columns are the file's own. A column, or a part of one, that can hold only nulls has the type Unknown.
func (f *File) Columns() []value.Field { return fieldsOf(f.columns) }
