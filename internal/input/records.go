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
	"github.com/weir/weir/internal/value"
)

// How far a table is searched for a number that shows its decimal mark.
const (
	enoughEvidenceBytes = 1 << 20
	maxEvidenceBytes    = 64 << 20
)

// Columns say what a table's cells mean. JSON needs none of it.
type Columns struct {
	// Declared are all of the stream's, and Used are those that the records need to have.
	Declared, Used []value.Field
}

// Read visits every block in order. Unless progress is nil, it counts the bytes taken from the files.
// A pipe can be read once.
func (in *Input) Read(ctx context.Context, columns Columns, progress *atomic.Int64, visit func(*Block) error) error {
	b := binder{Input: in, columns: columns}
	bound := func(block *Block) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		b.bind(block)
		return visit(block)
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
		if b.bind(block); block.encoder == nil {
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

// binder gives the blocks of tables their encoders.
type binder struct {
	*Input
	columns Columns
	from    *origin
	encoder *csvrow.Encoder
}

func (b *binder) bind(block *Block) {
	from := block.from
	if from.table == nil {
		return
	}
	if from != b.from {
		e := csvrow.NewEncoder(from.table, b.columns.Declared, b.columns.Used, b.Options.Decimal)
		e.Evidence = sync.OnceValue(func() csvrow.Evidence { return b.search(from) })
		if b.from, b.encoder = from, e; len(e.Absent) > 0 && !b.AnyLines {
			b.notice("%s has no column %s, which is therefore NULL; it has %s", from.name, strings.Join(e.Absent, " or "), some(from.table.Names))
		}
	}
	if block.encoder = b.encoder; from.info == nil {
		own, evidence := *b.encoder, block.evidence
		own.Evidence, block.encoder = func() csvrow.Evidence { return evidence }, &own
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
