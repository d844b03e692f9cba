package sql

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/value"
)

// Kind is a kind of named thing.
type Kind string

// The kinds.
const (
	StreamKind Kind = "stream"
	TableKind  Kind = "table"
	ViewKind   Kind = "view"
	QueryKind  Kind = "query"
)

// Object is a stream, a table or a view, in the form that outlives its script.
type Object struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// SQL declares it, and depends on no SET.
	SQL string `json:"sql"`
	// Implied means that its columns are those of a query that writes it, and Inferred that they came from its records.
	Implied  bool `json:"implied,omitempty"`
	Inferred bool `json:"inferred,omitempty"`
	Changes  bool `json:"changes,omitempty"`
	// Times lists the implied columns that follow the rows' event time: each one's name, and the least and the most that it is after it.
	Times string `json:"times,omitempty"`
	// Schemas is what its schema files held, as JSON.
	Schemas string `json:"schemas,omitempty"`
}

// Definition is a query with all that it refers to, so that it compiles the same way with nothing else.
type Definition struct {
	Name string            `json:"name"`
	SQL  string            `json:"sql"`
	Set  map[string]string `json:"set,omitempty"`
	Uses []Object          `json:"uses"`
}

// Equal ignores spacing, comments, and whether the statement said CREATE QUERY.
func (d Definition) Equal(other Definition) bool {
	return d.Name == other.Name && d.SameStatement(other.SQL) && maps.Equal(d.Set, other.Set) && slices.Equal(d.Uses, other.Uses)
}

// SameStatement is Equal for the statement alone.
func (d Definition) SameStatement(text string) bool {
	body := func(statement string) []token {
		tokens := lexLoosely(statement)
		return tokens[max(slices.IndexFunc(tokens, func(t token) bool { return t.is("INTO") }), 0):]
	}
	return slices.EqualFunc(body(d.SQL), body(text), func(a, b token) bool { return a.kind == b.kind && a.text == b.text })
}

// Compile plans the query again.
func (d Definition) Compile() (*Query, error) { return d.CompileWith(nil) }

// CompileWith is Compile for a query that may call a Go program's functions.
func (d Definition) CompileWith(customs Customs) (*Query, error) {
	env := Env{Defaults: NewDefaults(), Customs: customs}
	if err := env.Defaults.SetAll(d.Set); err != nil {
		return nil, err
	}
	script, err := env.compile(d.SQL, func(c *compiler) {
		for _, o := range d.Uses {
			if o.Kind == ViewKind {
				c.adoptView(o)
			} else if c.stream(token{kind: quotedToken, text: o.Name}) == nil {
				c.adopt(o)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if len(script.Queries) != 1 || script.Queries[0].Target == nil {
		return nil, Place{script: d.SQL}.Mistake("", "a stored query is one INSERT INTO")
	}
	q := script.Queries[0]
	q.Name, q.Definition = d.Name, d
	return q, nil
}

// Object returns the stream as it is now.
func (s *Stream) Object() Object {
	return Object{Kind: s.kind(), Name: s.Name, SQL: s.ddl(s.Columns), Implied: s.implied, Inferred: s.inferred, Changes: s.Changes(), Times: s.times, Schemas: s.storedSchemas()}
}

func (s *Stream) kind() Kind {
	if len(s.PrimaryKey) > 0 || s.InDatabase() {
		return TableKind
	}
	return StreamKind
}

// Declaration returns what CREATE STREAM said, without any columns that were found later.
func (s *Stream) Declaration() Object {
	if s.declaredAs != "" {
		return Object{Kind: TableKind, Name: s.Name, SQL: s.declaredAs}
	} else if s.implied || s.inferred {
		return Object{Kind: StreamKind, Name: s.Name, SQL: s.ddl(nil), Schemas: s.storedSchemas()}
	}
	return Object{Kind: s.kind(), Name: s.Name, SQL: s.ddl(s.Columns), Schemas: s.storedSchemas()}
}

// Stream reads the object back.
func (o Object) Stream() (*Stream, error) {
	var s *Stream
	_, err := Env{}.compile("", func(c *compiler) { s = c.adopt(o) })
	return s, err
}

// adopt adds a stream from outside the script.
func (c *compiler) adopt(o Object) *Stream {
	s := o.parse()
	c.Streams = append(c.Streams, s)
	return s
}

func (o Object) parse() *Stream {
	defer relocate(0, "the stored declaration of "+o.Name+" cannot be read")
	p := parser{script: o.SQL, tokens: lex(o.SQL)}
	p.expect("CREATE")
	statement := p.createStream(p.next().is("TABLE"))
	s := statement.stream(NewDefaults().stream)
	s.settleTopic(statement.name)
	s.restoreSchemas(o.Schemas)
	s.Declared, s.implied, s.inferred, s.changes, s.times = !o.Implied, o.Implied, o.Inferred, o.Changes, o.Times
	return s
}

// ddl is a statement that declares the stream with these columns.
func (s *Stream) ddl(columns []value.Field) string {
	folded := map[string]int{}
	for _, f := range columns {
		folded[strings.ToLower(f.Name)]++
	}
	var lines, options []string
	for _, f := range columns {
		name := quoteName(f.Name)
		if folded[strings.ToLower(f.Name)] > 1 {
			name = quote(f.Name, `"`)
		}
		lines = append(lines, "\n  "+name+" "+f.Type.String())
	}
	for _, name := range slices.Sorted(maps.Keys(s.Options.given)) {
		if name != "timestamp" || s.Options.Timestamp != "" {
			options = append(options, name+" = "+quote(s.Options.given[name], "'"))
		}
	}
	if len(s.PrimaryKey) > 0 {
		lines = append(lines, "\n  PRIMARY KEY ("+list(s.PrimaryKey, quoteName)+")")
	}
	text := "CREATE " + strings.ToUpper(string(s.kind())) + " " + quoteName(s.Name)
	if len(lines) > 0 {
		text += " (" + strings.Join(lines, ",") + "\n)"
	}
	if len(options) > 0 {
		text += " WITH (" + strings.Join(options, ", ") + ")"
	}
	return text + ";"
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

func quoteName(name string) string {
	if name == "" || unicode.IsDigit(rune(name[0])) || spanOf(name, 0, isWordRune) < len(name) {
		return quote(name, `"`)
	}
	return name
}

// Sources are the topics that the query reads.
func (m Meaning) Sources() []string { return strings.Fields(strings.ReplaceAll(m["source"], ",", " ")) }

// Target is the topic that it writes.
func (m Meaning) Target() string { return m["target"] }
