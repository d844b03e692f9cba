package parquetrow

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

var errPageTooLarge = fmt.Errorf("it is past the limit of %d MB or %d values", maxPageBytes>>20, maxPageValues)

// dataPage is a decoded page. It never changes.
type dataPage struct {
	count int
	// Each list of levels is nil if they could only be 0.
	definitions, repetitions []uint8
	values                   storedValues
}

// pageReader reads one column of one row group.
type pageReader struct {
	data       io.ReaderAt
	leaf       *schemaNode
	meta       *format.ColumnMetaData
	at, end    int64
	unread     int64 // values, with the nulls
	dictionary *storedValues
}

func (f *File) pages(group int, leaf *schemaNode) (*pageReader, error) {
	chunk := &f.groups[group].Columns[leaf.chunk]
	meta := &chunk.MetaData
	r := &pageReader{data: f.data, leaf: leaf, meta: meta, at: meta.DataPageOffset, end: f.end, unread: meta.NumValues}
	if at := meta.DictionaryPageOffset; at > 0 && at < r.at {
		r.at = at
	}
	switch {
	case chunk.CryptoMetadata.Value != nil:
		return nil, errors.New("is encrypted, and weir cannot read that; write a decrypted copy")
	case chunk.FilePath != "":
		return nil, fmt.Errorf("is in another file, %q: this one is only a summary", chunk.FilePath)
	case r.at < 0 || r.at > r.end || r.unread < 0 || meta.Type != leaf.physical:
		return nil, errors.New("is damaged: the footer gives it a wrong place or type")
	}
	return r, checkCodec(meta.Codec)
}

// next returns nil after the last page.
func (r *pageReader) next() (*dataPage, error) {
	for r.unread > 0 {
		at := r.at
		page, err := r.read()
		if err != nil {
			return nil, fmt.Errorf("the page at byte %d is damaged or unusual: %v", at, err) //nolint:errorlint // an EOF within it must not pass for the file's
		} else if page != nil && page.count > 0 {
			r.unread -= int64(page.count)
			return page, nil
		}
	}
	return nil, nil
}

// header reads more only if it must, since a header does not state its length.
func (r *pageReader) header() (h format.PageHeader, err error) {
	const maxHeaderBytes = 64 << 20 // it may hold the least and greatest values
	for size := int64(1 << 8); ; size *= 8 {
		b, err := readBytes(r.data, r.at, min(size, r.end-r.at))
		if err != nil {
			return h, err
		}
		n, err := decodeThrift(b, &h)
		if err == nil {
			r.at += int64(n)
			return h, nil
		} else if size >= r.end-r.at || !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
			return h, fmt.Errorf("its header does not decode: %w", err)
		} else if size >= maxHeaderBytes {
			return h, fmt.Errorf("its header is longer than the limit of %d MB", maxHeaderBytes>>20)
		}
	}
}

// read returns nil for a page that has no rows.
func (r *pageReader) read() (page *dataPage, err error) {
	defer func() { // the codecs are other people's, and this is their worst input
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	h, err := r.header()
	packed, size := int64(h.CompressedPageSize), int(h.UncompressedPageSize)
	switch {
	case err != nil:
		return nil, err
	case packed < 0 || packed > r.end-r.at || size < 0 || int64(size) > max(r.meta.TotalUncompressedSize, 1<<20):
		return nil, errors.New("it claims to be larger than its column")
	case packed > maxPageBytes || size > maxPageBytes:
		return nil, errPageTooLarge
	}
	body, err := readBytes(r.data, r.at, packed)
	if r.at += packed; err != nil {
		return nil, err
	} else if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(body) {
		return nil, errors.New("its checksum is wrong")
	}
	switch {
	case h.Type == format.DictionaryPage && h.DictionaryPageHeader.Valid:
		return nil, r.readDictionary(int(h.DictionaryPageHeader.V.NumValues), body, size)
	case h.Type == format.DataPage && h.DataPageHeader.Valid:
		return r.readFirstVersion(&h.DataPageHeader.V, body, size)
	case h.Type == format.DataPageV2 && h.DataPageHeaderV2.Valid:
		return r.readSecondVersion(&h.DataPageHeaderV2.V, body, size)
	case h.Type == format.IndexPage:
		return nil, nil
	}
	return nil, errors.New("it is of no known kind")
}

func (r *pageReader) readDictionary(count int, body []byte, size int) (err error) {
	if body, err = decompress(r.meta.Codec, body, size); err != nil {
		return err
	} else if count < 0 || count > 8*len(body) {
		return errFewValues
	}
	values, err := decodeValues(r.leaf, format.Plain, body, count, nil)
	r.dictionary = &values
	return err
}

func (r *pageReader) newPage(count int32) (*dataPage, error) {
	if count < 0 || int64(count) > r.unread {
		return nil, errors.New("it claims more values than its column has")
	} else if count > maxPageValues {
		return nil, errPageTooLarge
	}
	return &dataPage{count: int(count)}, nil
}

func (r *pageReader) readFirstVersion(h *format.DataPageHeader, body []byte, size int) (p *dataPage, err error) {
	if p, err = r.newPage(h.NumValues); err != nil {
		return nil, err
	}
	if body, err = decompress(r.meta.Codec, body, size); err != nil {
		return nil, err
	}
	if p.repetitions, body, err = cutLevels(body, h.RepetitionLevelEncoding, r.leaf.repeats, p.count); err != nil {
		return nil, err
	}
	if p.definitions, body, err = cutLevels(body, h.DefinitionLevelEncoding, r.leaf.defined, p.count); err != nil {
		return nil, err
	}
	return p, r.readValues(p, h.Encoding, body)
}

// readSecondVersion takes a page whose levels are not compressed.
func (r *pageReader) readSecondVersion(h *format.DataPageHeaderV2, body []byte, size int) (p *dataPage, err error) {
	if p, err = r.newPage(h.NumValues); err != nil {
		return nil, err
	}
	middle := int(h.RepetitionLevelsByteLength)
	end := middle + int(h.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(len(body), size) {
		return nil, errFewValues
	}
	if p.repetitions, err = decodeLevels(body[:middle], r.leaf.repeats, p.count); err != nil {
		return nil, err
	}
	if p.definitions, err = decodeLevels(body[middle:end], r.leaf.defined, p.count); err != nil {
		return nil, err
	}
	if body = body[end:]; !h.IsCompressed.Valid || h.IsCompressed.V {
		if body, err = decompress(r.meta.Codec, body, size-end); err != nil {
			return nil, err
		}
	}
	return p, r.readValues(p, h.Encoding, body)
}

func (r *pageReader) readValues(p *dataPage, encoding format.Encoding, body []byte) (err error) {
	for i := range max(len(p.definitions), len(p.repetitions)) {
		if p.definitions[i] > r.leaf.defined || p.repetitions != nil && p.repetitions[i] > r.leaf.repeats {
			return errors.New("its levels are deeper than its column")
		}
	}
	p.values, err = decodeValues(r.leaf, encoding, body, p.present(0, p.count, r.leaf), r.dictionary)
	return err
}

// present counts the values that are not null in a range of the page.
func (p *dataPage) present(from, to int, leaf *schemaNode) int {
	if p.definitions == nil {
		return to - from
	}
	return bytes.Count(p.definitions[from:to], []byte{leaf.defined})
}
