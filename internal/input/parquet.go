package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/internal/parquetrow"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
)

// maxSpoolBytes limits Parquet from a pipe.
const maxSpoolBytes = 64 << 30

// isParquet waits for a pipe's next byte only while it could be.
func (in *Input) isParquet(f *file, r *bufio.Reader) bool {
	var head []byte
	for n := 1; n <= parquetrow.SignatureBytes; n++ {
		if head, _ = r.Peek(n); len(head) < n || !strings.HasPrefix("PAR", string(head[:min(n, 3)])) || head[n-1] == '\n' { // the next read meets the error again
			break
		}
	}
	cutShort := strings.HasPrefix("PAR1", string(head)) && strings.HasSuffix(strings.ToLower(f.name), ".parquet")
	return in.Options.Format == "parquet" || parquetrow.Starts(head) || cutShort
}

// readParquet visits one block that stands for the whole file, since which columns are wanted may not be known yet.
func (p *pass) readParquet(f *file, opened io.Reader, buffered *bufio.Reader) (err error) {
	from := &origin{file: f, before: p.offset}
	if data, seeks := opened.(io.ReaderAt); seeks && f.info != nil && p.ahead == nil { // what is read ahead outlives the open file
		from.parquet, err = parquetrow.Open(data, f.size)
	} else {
		from.parquet, err = spool(buffered)
	}
	if err != nil {
		return unreadable{cannotRead(f.name, err)}
	}
	from.timed = slices.ContainsFunc(from.parquet.Columns(), func(c value.Field) bool { return c.Name == TimeColumn })
	if p.opened != nil {
		if err := p.opened(from); err != nil {
			return err
		}
	}
	p.offset += from.parquet.Rows
	return p.visit(&Block{from: from, first: from.before + 1})
}

// spool copies a pipe to a file, because Parquet is read from its end. The file has no name to be left
// behind, and goes with its descriptor, which is closed once nothing refers to it.
func spool(pipe io.Reader) (*parquetrow.File, error) {
	to, err := namelessFile()
	if err != nil {
		return nil, fmt.Errorf("it is Parquet in a pipe, which needs a temporary file: %w", err)
	}
	size, err := io.Copy(to, io.LimitReader(pipe, maxSpoolBytes+1))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("copying it to a temporary file: %w", err), to.Close())
	} else if size > maxSpoolBytes {
		return nil, errors.Join(fmt.Errorf("it is past the limit of %d GB for Parquet in a pipe; save it as a file", maxSpoolBytes>>30), to.Close())
	}
	return parquetrow.Open(to, size)
}

func namelessFile() (*os.File, error) {
	f, err := os.CreateTemp("", "weir-*.parquet")
	if err != nil {
		return nil, err
	} else if runtime.GOOS != "windows" {
		return f, os.Remove(f.Name())
	} else if err := f.Close(); err != nil {
		return nil, err
	}
	const deleteOnClose = 0x04000000
	return os.OpenFile(f.Name(), os.O_RDWR|deleteOnClose, 0)
}

// isWholeFile reports whether the block only stands for a Parquet file.
func (b *Block) isWholeFile() bool { return b.from.parquet != nil && b.batch == nil }

// pick matches the used columns with a file's as a JSON record's fields are matched: exactly, or else ignoring case.
func (b *binder) pick(from *origin) (*parquetrow.Reader, error) {
	exact, folded, declared := map[string]bool{}, map[string]string{}, map[string]bool{}
	for _, f := range b.columns.Declared {
		declared[f.Name] = true
	}
	var names []string
	for _, f := range from.parquet.Columns() {
		if exact[f.Name], names = true, append(names, f.Name); !declared[f.Name] {
			folded[strings.ToLower(f.Name)] = f.Name
		}
	}
	var picks []parquetrow.Pick
	var missing []value.Field
	for _, f := range b.used(from) {
		if exact[f.Name] {
			picks = append(picks, parquetrow.Pick{Column: f.Name, As: f.Name})
		} else if name, found := folded[strings.ToLower(f.Name)]; found {
			picks = append(picks, parquetrow.Pick{Column: name, As: f.Name})
		} else {
			missing = append(missing, f)
		}
	}
	b.supply(from, missing, names)
	reader, err := from.parquet.Read(picks)
	if err != nil {
		return nil, unreadable{cannotRead(from.name, err)}
	}
	return reader, nil
}

// eachBatch visits the blocks that a whole file's stands for.
func (b *binder) eachBatch(whole *Block, progress *atomic.Int64, visit func(*Block) error) error {
	from := whole.from
	for read, counted := int64(0), int64(0); ; {
		batch, err := b.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return cannotRead(from.name, err)
		}
		block := &Block{from: from, first: whole.first + read, batch: batch, end: batch.Rows, additions: whole.additions}
		if read += int64(batch.Rows); progress != nil {
			share := int64(float64(from.size) * float64(read) / float64(from.parquet.Rows))
			progress.Add(share - counted)
			counted = share
		}
		if err := visit(block); err != nil {
			return err
		}
	}
}

func (b *Block) unpackBatch(into *record.List) {
	rows := b.batch.From(b.start)
	for i := range b.end - b.start {
		start := len(into.Data)
		into.Data, _ = rows.Append(into.Data) // Locate says why a record is empty
		into.Records = append(into.Records, record.Record{Offset: b.first + int64(i), Timestamp: record.NoTimestamp, Key: record.Null, Value: into.Since(start)})
	}
}

func (b *Block) locateRow(offset int64, complaint string) Place {
	place := Place{File: b.from.name, Line: offset - b.from.before, IsRow: true, Problem: complaint}
	if _, err := b.batch.From(b.start + int(offset-b.first)).Append(nil); err != nil {
		place.Problem = err.Error()
	}
	return place
}
