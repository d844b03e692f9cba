package input

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/parquetrow"
	"github.com/weir/weir/internal/value"
)

// How far a table is searched for a number that shows its decimal mark.
const (
	enoughEvidenceBytes = 1 << 20
	maxEvidenceBytes    = 64 << 20
)

// Columns say what is wanted of the records, and what a table's cells mean.
type Columns struct {
	// Declared are all of the stream's, and Used are those that the records need to have.
	Declared, Used []value.Field
	// Times, unless it is nil, reads the event time of each file that has a TimeColumn. With NeedsTime, every file must.
	Times     *value.TimeReader
	NeedsTime bool
}

// Read visits every block in order. Unless progress is nil, it counts the bytes taken from the files.
// A pipe can be read once.
func (in *Input) Read(ctx context.Context, columns Columns, progress *atomic.Int64, visit func(*Block) error) error {
	b := binder{Input: in, columns: columns}
	unlessStopped := func(block *Block) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(block)
	}
	bound := func(block *Block) error {
		if err := b.bind(block); err != nil {
			return err
		} else if block.isWholeFile() {
			return b.eachBatch(block, progress, unlessStopped)
		}
		return unlessStopped(block)
	}
	if in.ahead != nil {
		return in.ahead.drain(ctx, bound)
	}
	return (&pass{Input: in, declared: columns.Declared, progress: progress, visit: bound}).run(in.files)
}

// Check refuses files that cannot be read, or that are ambiguous from their first rows on.
// Of a pipe it checks only what inference has read.
func (in *Input) Check(columns Columns) error {
	b := binder{Input: in, columns: columns}
	check := func(block *Block) (err error) {
		if err := b.bind(block); err != nil {
			return err
		} else if block.encoder == nil {
			return errNextFile
		}
		var scratch []byte
		block.eachRow(func(i int, cells []csvrow.Cell) bool {
			var doubted bool
			if scratch, doubted = block.encoder.Append(scratch[:0], cells); doubted {
				err = unreadable{fmt.Errorf("%s, line %d: %s", block.File(), block.rows[i].line, block.encoder.Doubts(cells)[0].Advice)}
			}
			return !doubted
		})
		if err == nil {
			return errNextFile
		}
		return err
	}
	if in.Regular() {
		return (&pass{Input: in, declared: columns.Declared, visit: check}).run(in.files)
	}
	if in.ahead != nil && len(in.ahead.held) > 0 {
		first := *in.ahead.held[0]
		first.evidence = in.ahead.held[len(in.ahead.held)-1].evidence
		if err := check(&first); !errors.Is(err, errNextFile) {
			return err
		}
	}
	return nil
}

// binder tells blocks how to become records with the wanted columns.
type binder struct {
	*Input
	columns Columns
	timers  *sync.Pool

	// These are for the latest file.
	from      *origin
	encoder   *csvrow.Encoder
	reader    *parquetrow.Reader
	additions *additions
}

func (b *binder) bind(block *Block) error {
	from := block.from
	if from != b.from {
		if err := b.begin(from); err != nil {
			return err
		}
	}
	if block.encoder, block.additions = b.encoder, b.additions; from.table != nil && from.info == nil {
		own, evidence := *b.encoder, block.evidence
		own.Evidence, block.encoder = func() csvrow.Evidence { return evidence }, &own
	}
	return nil
}

func (b *binder) begin(from *origin) (err error) {
	b.from, b.encoder, b.additions = from, nil, nil
	switch {
	case b.columns.NeedsTime && !from.timed:
		return unreadable{fmt.Errorf("%s has no %s column, and history needs each record's event time; name the column that has it: WITH (timestamp = '...')", from.name, TimeColumn)}
	case from.parquet != nil:
		b.reader, err = b.pick(from)
	case from.table != nil:
		declared, used := b.columns.Declared, b.used(from)
		if len(used) > len(b.columns.Used) && !slices.ContainsFunc(declared, isTimeColumn) {
			declared = append(slices.Clip(declared), timeField)
		}
		b.encoder = csvrow.NewEncoder(from.table, declared, used, b.Options.Decimal)
		b.encoder.Evidence = sync.OnceValue(func() csvrow.Evidence { return b.search(from) })
		b.supply(from, slices.DeleteFunc(slices.Clone(used), func(f value.Field) bool { return !slices.Contains(b.encoder.Absent, f.Name) }), from.table.Names)
	case b.Options.Format != "raw":
		b.supply(from, b.columns.Used, nil)
	}
	return err
}

func isTimeColumn(f value.Field) bool { return f.Name == TimeColumn }

// used are the columns that are read from a file.
func (b *binder) used(from *origin) []value.Field {
	if from.timed && b.columns.Times != nil && !slices.ContainsFunc(b.columns.Used, isTimeColumn) {
		return append(slices.Clip(b.columns.Used), timeField)
	}
	return b.columns.Used
}

// supply takes from a file's path what it may lack. If the file names its columns, any that are still missing get a note.
func (b *binder) supply(from *origin, missing []value.Field, names []string) {
	members, absent := from.partMembers(missing)
	if len(absent) > 0 && names != nil && !b.AnyLines {
		b.notice("%s has no column %s, which is therefore NULL; it has %s", from.name, strings.Join(absent, " or "), some(names))
	}
	if from.timed && b.columns.Times != nil {
		if b.timers == nil {
			b.timers = newTimers(*b.columns.Times)
		}
		b.additions = &additions{members, b.timers}
	} else if len(members) > 0 {
		b.additions = &additions{members: members}
	}
}

func some(names []string) string {
	const most = 20
	if len(names) > most {
		names = append(slices.Clone(names[:most]), "...")
	}
	return strings.Join(names, ", ")
}

// search reads a file again from its start, for numbers that show its decimal mark.
func (b *binder) search(from *origin) csvrow.Evidence {
	evidence, searched := make(csvrow.Evidence, len(from.table.Names)), 0
	p := pass{Input: b.Input, declared: b.columns.Declared, visit: func(block *Block) error {
		defer block.Recycle()
		if block.from.table == nil || len(block.from.table.Names) != len(evidence) {
			return errNextFile // it has changed
		}
		block.observe(evidence)
		if searched += len(block.text); searched > maxEvidenceBytes || searched > enoughEvidenceBytes && slices.Max(evidence) != 0 {
			return errNextFile
		}
		return nil
	}}
	_ = p.run([]*file{from.file}) // the reading that asked will meet the same error
	return evidence
}
