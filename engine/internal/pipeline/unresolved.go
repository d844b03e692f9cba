package pipeline

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/format"
)

// Unresolved is the error of Process for records whose schemas have not been fetched. It has taken nothing.
// Each id has to be among the Schemas, or else Absent, when it is given the same pieces again.
type Unresolved struct {
	// Records counts those that wait for each.
	Records map[Need]int
	// Understood means that some other record has been.
	Understood bool
}

// Need is a schema of the keys or the values of a source.
type Need struct {
	ID     uint32
	Source int
	Key    bool
}

func (u *Unresolved) Error() string {
	return fmt.Sprintf("%d schemas have not been fetched", len(u.Records))
}

// blame gives what is wrong with a record. If it only lacks its schema, that is noted, and the whole round is void.
func (w *worker) blame(err error, key bool) error {
	if err == nil {
		return nil
	}
	id, unresolved := errors.AsType[format.Unresolved](err)
	switch {
	case !unresolved:
	case !w.pipeline.Absent[uint32(id)]:
		if w.needs == nil {
			w.needs = map[Need]int{}
		}
		w.needs[Need{uint32(id), w.piece.Source, key}]++
	case w.pipeline.Schemas == nil:
		return fmt.Errorf("it is binary, perhaps in a Schema Registry's framing with schema %d, and no --schema-registry is given", uint32(id))
	default:
		return fmt.Errorf("it starts as a record of schema %d would, and the Schema Registry has no such schema", uint32(id))
	}
	return err
}

// unresolved is nil if no worker lacks a schema.
func (p *Pipeline) unresolved(workers []*worker) error {
	var records map[Need]int
	understood := p.Counts.Read > p.Counts.Malformed+p.Counts.Tombstone
	for _, w := range workers {
		if understood = understood || len(w.rows) > 0; w.needs != nil && records == nil {
			records = map[Need]int{}
		}
		for need, n := range w.needs {
			records[need] += n
		}
		w.needs = nil
	}
	if records == nil {
		return nil
	}
	return &Unresolved{records, understood}
}
