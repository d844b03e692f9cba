package sql

import "github.com/weir/weir/internal/format"

// ValueFormat is how the values of the stream's topic are written.
func (s *Stream) ValueFormat() format.Spec {
	f := s.Options.File
	return format.Spec{Name: f.Format, Delimiter: f.Delimiter, Decimal: f.Decimal}
}

// checkFormats is given a stream that has its columns.
func (s *Stream) checkFormats(at int) {
	if s.Options.File.Format == format.Raw && len(s.Columns) != 1 {
		fail(at, "Give it one column, or another format.", "with format = 'raw' a whole value is one column, but stream %s has %d", s.Name, len(s.Columns))
	}
}
