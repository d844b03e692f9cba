package input

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/infer"
	"github.com/weir/weir/internal/value"
)

// archivePart matches the names that weir gives to an archive's subfolders.
var archivePart = regexp.MustCompile(`^(event_)*date$`)

// schemas gathers the columns that files state, and that no record need show: Parquet's, and the parts of paths.
type schemas struct {
	own, parts []value.Field
	timed      bool
	last       *origin
}

func (s *schemas) add(from *origin) {
	if from == s.last {
		return
	}
	if s.last = from; from.parquet != nil && len(s.own) <= infer.MaxColumns {
		s.own = infer.Widen(s.own, from.parquet.Columns())
	}
	var parts []value.Field
	for _, p := range from.parts {
		if !from.timed || !archivePart.MatchString(p.name) { // an archive's folders only repeat its times, and are no part of the rows that were written
			parts = append(parts, p.field())
		}
	}
	s.parts, s.timed = infer.Widen(s.parts, parts), s.timed || from.timed
}

// complete adds them to what the records of the other files have shown.
func (s *schemas) complete(sample *infer.Inferrer, how Inference) (infer.Result, error) {
	result, err := sample.Result()
	if err != nil || s.last == nil {
		return result, err
	}
	columns := infer.Widen(result.Columns, s.own)
	for _, p := range s.parts {
		if !slices.ContainsFunc(columns, func(f value.Field) bool { return strings.EqualFold(f.Name, p.Name) }) {
			columns = append(columns, p)
		}
	}
	if s.timed && !how.KeepTime {
		columns = slices.DeleteFunc(columns, func(f value.Field) bool { return f.Name == TimeColumn })
	}
	if len(columns) > infer.MaxColumns {
		return result, fmt.Errorf("it has more than the limit of %d columns; declare those that you need", infer.MaxColumns)
	}
	if result.Columns = columns; len(s.own)+len(s.parts) > 0 {
		result.Columns = infer.Settle(columns)
	}
	return result, nil
}
