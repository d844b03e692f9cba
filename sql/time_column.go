package sql

import (
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// timeColumn returns the column, or the fixed part of one, that the timestamp option names.
func (s *Stream) timeColumn(name string, at int) (e *expr.Expr) {
	columns, _ := s.inputs()
	if i := findField(s.Columns, name); i >= 0 {
		e = columns[i].Expr
	} else {
		e = s.timePath(name, at, columns)
	}
	if t := e.Type; t != value.Timestamp && t != value.String && t != value.JSON && !t.Numeric() {
		fail(at, "Name a column or a field that holds a time, as text or as a number since 1970.", "the timestamp column %s is a %s", e, t)
	}
	return e
}

func (s *Stream) timePath(name string, at int, columns []Output) *expr.Expr {
	defer func() {
		cause := recover()
		if mistake, ok := cause.(*Error); ok {
			mistake.at = at // it was a place in the option's own text
		}
		if cause != nil {
			panic(cause)
		}
	}()
	n := &node{kind: columnNode}
	if strings.ContainsAny(name, "\"`[") {
		p := parser{script: name, tokens: lex(name)}
		if n = p.expression(); p.peek().kind != endToken {
			p.expected("the end of the path")
		}
	} else { // a name such as event-time needs no quotes here
		for part := range strings.SplitSeq(name, ".") {
			n.path = append(n.path, word(part, 0))
		}
		s.column(n.path[0].text, at)
	}
	e := (&binder{from: &relation{scope: scope{columns: columns}, terms: new(int)}, clause: "timestamp"}).bind(n)
	if input, _ := e.Path(); input == nil {
		fail(at, "Write it like 'meta.time'.", "the timestamp option must be a column, or a fixed path into one")
	}
	return e
}

// setTimeColumn checks the timestamp option, and gives it the spelling that the columns have.
func (s *Stream) setTimeColumn(name string, at int) {
	e := s.timeColumn(name, at)
	switch path := e.String(); {
	case e.Op == expr.Input:
		name = s.Columns[e.Index].Name
	case findField(s.Columns, path) < 0: // else it needs the quotes that it was given
		name = path
	}
	s.Options.Timestamp = name
}

// adoptDefaultTimestamp keeps the timestamp that SET gave only if the stream has such a column.
func (s *Stream) adoptDefaultTimestamp() {
	defer func() {
		cause := recover()
		if _, mistake := cause.(*Error); cause != nil && !mistake {
			panic(cause)
		}
	}()
	name := s.Options.Timestamp
	if s.Options.Timestamp = ""; name != "" {
		s.setTimeColumn(name, 0)
	}
}
