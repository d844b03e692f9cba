package sql

import (
	"slices"

	"github.com/weir/weir/internal/value"
)

func (p *parser) createStream(table bool) *createStream {
	s := &createStream{table: table, ifNotExists: p.accept("IF", "NOT", "EXISTS")}
	s.name = p.topicName()
	if t := p.peek(); t.is("AS") {
		fail(t.at, "Write INSERT INTO "+s.name.text+" SELECT ...", "CREATE STREAM takes no query")
	}
	column := func() {
		if t := p.peek(); t.is("WATERMARK") && p.ahead(1).is("FOR") {
			fail(t.at, "Write WITH (timestamp = '"+p.ahead(2).text+"', lateness = '5 seconds') after the columns.", "weir has no WATERMARK clause")
		}
		if table && p.accept("PRIMARY", "KEY") {
			p.list(func() { s.primaryKey = append(s.primaryKey, p.name("the name of a column")) })
			p.accept("NOT", "ENFORCED")
			return
		}
		p.refuseConstraint()
		name := p.name("the name of a column")
		if slices.ContainsFunc(s.columns, func(f value.Field) bool { return name.matches(f.Name) }) {
			fail(name.at, "", "column %s is declared twice", name)
		}
		if len(s.columns) == maxColumns {
			fail(name.at, "Declare only the columns that you use.", "a stream has at most %d columns", maxColumns)
		}
		s.columns = append(s.columns, value.Field{Name: name.text, Type: p.columnType()})
		if table && p.accept("PRIMARY", "KEY") {
			s.primaryKey = append(s.primaryKey, name)
			p.accept("NOT", "ENFORCED")
		} else if t := p.peek(); t.is("KEY") {
			fail(t.at, keyHint, "a stream has no KEY columns")
		}
		p.refuseConstraint()
	}
	if p.peek().is("(") {
		p.list(column)
	}
	needsKey := table && !p.namesDatabase()
	if needsKey && len(s.columns) == 0 && !p.peek().is("AS") {
		fail(s.name.at, "Write CREATE TABLE "+quoteName(s.name.text)+" (id BIGINT, name STRING, PRIMARY KEY (id)), with your own columns. DESCRIBE shows those of a topic, or of a file given with --input.",
			"a TABLE needs its columns and a primary key, since they are not inferred")
	}
	if needsKey && len(s.primaryKey) == 0 {
		fail(s.name.at, "Add PRIMARY KEY (column) after its columns. For a topic of events, write CREATE STREAM.", "a TABLE holds the latest row for each key, and so needs a primary key")
	}
	if p.accept("WITH") {
		p.list(func() { s.options = append(s.options, p.option()) })
	}
	return s
}

const keyHint = "Columns are read from the record's value. To key the rows written to it, add WITH (key = '...')."

func (p *parser) refuseConstraint() {
	switch t := p.peek(); {
	case t.is("PRIMARY") && p.ahead(1).is("KEY"):
		fail(t.at, "For the latest row of each key, write CREATE TABLE. "+keyHint, "a stream has no PRIMARY KEY")
	case t.is("NOT") && p.ahead(1).is("NULL"):
		fail(t.at, "Leave it out, and filter with IS NOT NULL.", "a stream's columns cannot be NOT NULL")
	}
}

func declareHint(stream string) string {
	if spanOf(stream, 0, isWordRune) < len(stream) {
		stream = `"` + stream + `"`
	}
	return "Declare the fields that you use: CREATE STREAM " + stream + " (name STRING, n BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');"
}

// list reads items between parentheses.
func (p *parser) list(item func()) {
	p.expect("(")
	for item(); p.accept(","); {
		item()
	}
	if !p.accept(")") {
		p.expected(`a comma or ")"`)
	}
}
