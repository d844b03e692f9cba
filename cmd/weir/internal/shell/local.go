package shell

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/present"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// Local is a session with no server. Each query runs as a script of its own, after the remembered statements.
type Local struct {
	// Run runs a script in the foreground, and Ask gives the text that one prints. Both get only the inputs that it reads.
	Run func(ctx context.Context, script string, inputs map[string]string) error
	Ask func(ctx context.Context, script string, inputs map[string]string) (string, error)
	// Kafka means that there are brokers. With none, an INSERT INTO waits for a SELECT to read what it writes.
	Kafka    bool
	Inputs   map[string]string
	Defaults sql.Defaults
	Output   present.Output

	remembered []remembered
	inferred   map[string]sql.Stream // by the stream's declaration
}

type remembered struct {
	text string
	// query is the name of an INSERT INTO, and stream that of a CREATE STREAM.
	query, stream string
}

// texts gives the remembered statements, leaving out the queries that are not wanted.
func (l *Local) texts(wanted func(query string) bool) (texts []string) {
	for _, r := range l.remembered {
		if r.query == "" || wanted(r.query) {
			texts = append(texts, r.text)
		}
	}
	return texts
}

func every(string) bool { return true }
func none(string) bool  { return false }

func (l *Local) compile(ctx context.Context, statement string) (script *sql.Script, err error) {
	var denied error // which is no mistake of the statement's
	env := sql.Env{Defaults: l.Defaults, Infer: func(s *sql.Stream) ([]value.Field, error) {
		columns, err := l.infer(ctx, s)
		if kafka.IsDenied(err) {
			denied = err
		}
		return columns, err
	}}
	env.Describe = func(s *sql.Stream) ([]value.Field, []string, error) {
		described, err := l.describe(ctx, s)
		return described.Columns, described.PrimaryKey, err
	}
	err = after(l.texts(every), statement, func(text string) error {
		script, err = env.Compile(text)
		return err
	})
	return script, cmp.Or(denied, err)
}

// Do checks a statement against the remembered ones, and then runs, answers or remembers it.
func (l *Local) Do(ctx context.Context, s sql.Statement) error {
	if l.forget(ctx, s) {
		return nil
	}
	script, err := l.compile(ctx, s.Text)
	if err != nil {
		return err
	}
	var query *sql.Query // the statement's own
	for _, q := range script.Queries {
		if !slices.Contains(l.queries(), q.Name) {
			query = q
		}
	}
	switch {
	case len(script.Answers) > 0:
		return l.answer(ctx, s, script)
	case len(script.Drops) > 0:
		return l.run(ctx, s, nil)
	case query == nil:
		l.remember(s, script)
		return nil
	case query.Target != nil && query.Folder() == "" && !l.Kafka:
		l.remembered = append(l.remembered, remembered{text: s.Text, query: query.Name})
		l.Output.Note("With no brokers, query %s runs whenever a SELECT reads %s.", query.Name, query.Target.Name)
		return nil
	}
	return l.run(ctx, s, query)
}

// remember keeps a statement that is no query. A DROP takes the declaration away instead.
func (l *Local) remember(s sql.Statement, script *sql.Script) {
	before, stream := len(l.remembered), ""
	l.remembered = slices.DeleteFunc(l.remembered, func(r remembered) bool {
		return r.stream != "" && !slices.ContainsFunc(script.Declarations, func(d *sql.Stream) bool { return d.Name == r.stream })
	})
	for _, d := range script.Declarations {
		if !slices.ContainsFunc(l.remembered, func(r remembered) bool { return r.stream == d.Name }) {
			stream = d.Name
		}
	}
	if len(l.remembered) == before {
		l.remembered = append(l.remembered, remembered{text: s.Text, stream: stream})
	}
}

// run runs a statement together with the remembered queries that feed its query, if it has one.
func (l *Local) run(ctx context.Context, s sql.Statement, query *sql.Query) error {
	feeding, inputs := map[string]bool{}, map[string]string{}
	var visit func(q *sql.Query)
	visit = func(q *sql.Query) {
		if q != nil && !feeding[q.Name] {
			feeding[q.Name] = true
			for _, source := range slices.Concat(q.Sources, q.Databases) {
				maps.Copy(inputs, l.inputsOf(source.Stream))
				for _, writer := range source.Writers {
					visit(writer)
				}
			}
		}
	}
	visit(query)
	return after(l.texts(func(name string) bool { return feeding[name] }), s.Text, func(script string) error { return l.Run(ctx, script, inputs) })
}

func (l *Local) inputsOf(s *sql.Stream) map[string]string {
	inputs := maps.Clone(l.Inputs)
	maps.DeleteFunc(inputs, func(name, _ string) bool { return !strings.EqualFold(name, s.Name) && name != s.Options.Topic })
	return inputs
}

func (l *Local) queries() (names []string) {
	for _, r := range l.remembered {
		if r.query != "" {
			names = append(names, r.query)
		}
	}
	return names
}

// forget does a DROP QUERY of a remembered query, unless others cannot do without it.
func (l *Local) forget(ctx context.Context, s sql.Statement) bool {
	said := slices.DeleteFunc(words(s.Text), func(word string) bool { return word == ";" })
	if s.Kind != sql.Remove || len(said) < 3 || !strings.EqualFold(said[1], "QUERY") {
		return false
	}
	i := slices.IndexFunc(l.remembered, func(r remembered) bool {
		return r.query != "" && strings.EqualFold(r.query, unquote(said[len(said)-1]))
	})
	if i < 0 {
		return false
	}
	old := l.remembered
	l.remembered = slices.Delete(slices.Clone(old), i, i+1)
	if _, err := l.compile(ctx, ""); err != nil {
		l.remembered = old
		l.Output.Note("Other queries read what %s writes; drop them first.", old[i].query)
	} else {
		l.Output.Note("query %s: dropped", old[i].query)
	}
	return true
}

func (l *Local) infer(ctx context.Context, s *sql.Stream) ([]value.Field, error) {
	described, err := l.describe(ctx, s)
	return described.Columns, err
}

// describe has the engine describe a stream that has no columns, once.
func (l *Local) describe(ctx context.Context, s *sql.Stream) (sql.Stream, error) {
	declaration := s.Declaration().SQL
	if described, ok := l.inferred[declaration]; ok {
		return described, nil
	}
	script := strings.Join(l.texts(none), "\n") + "\nDESCRIBE STREAM " + quote(s.Name) + ";"
	text, err := l.Ask(ctx, script, l.inputsOf(s))
	if mistake, ok := errors.AsType[*sql.Error](err); ok && ctx.Err() == nil {
		return sql.Stream{}, errors.New(mistake.Message) // its place is not in the user's text
	} else if err != nil || ctx.Err() != nil {
		return sql.Stream{}, errors.Join(err, ctx.Err())
	}
	described, err := sql.Object{Kind: sql.StreamKind, Name: s.Name, SQL: text}.Stream()
	if err != nil {
		return sql.Stream{}, err
	}
	if l.inferred == nil {
		l.inferred = map[string]sql.Stream{}
	}
	l.inferred[declaration] = *described
	return *described, nil
}

func (l *Local) answer(ctx context.Context, s sql.Statement, script *sql.Script) error {
	a := script.Answers[0]
	switch {
	case a.Subject == sql.Queries && !l.Kafka:
		a.Columns = []string{"name", "target"}
		for _, q := range script.Queries {
			a.Rows = append(a.Rows, []string{q.Name, q.Target.Name})
		}
	case a.Subject != "":
		return l.run(ctx, s, nil)
	case slices.Equal(a.Columns, []string{"name", "topic", "columns"}):
		for _, name := range l.unusedInputs(script) {
			a.Rows = append(a.Rows, []string{name, name, ""})
		}
	}
	return l.Output.Answers(api.Outcome{Answers: []api.Answer{present.TextAnswer(a.Text, a.Columns, a.Rows)}})
}

func (l *Local) unusedInputs(script *sql.Script) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.Inputs)), func(name string) bool {
		return slices.ContainsFunc(script.Streams, func(s *sql.Stream) bool { return l.inputsOf(s)[name] != "" })
	})
}

// Names infers the columns only of the streams that are wanted, since that reads their records.
func (l *Local) Names(ctx context.Context, wanted func(string) bool) Names {
	names := Names{Streams: map[string][]string{}, Queries: l.queries()}
	script, err := l.compile(ctx, "")
	if err != nil {
		return names
	}
	for _, o := range script.Objects() {
		names.Streams[o.Name] = nil
	}
	streams := script.Streams
	for _, name := range l.unusedInputs(script) {
		streams = append(streams, &sql.Stream{Name: name})
	}
	for _, s := range streams {
		fields := s.Columns
		if len(fields) == 0 && wanted(s.Name) {
			fields, _ = l.infer(ctx, s)
		}
		var columns []string
		for _, f := range fields {
			columns = append(columns, f.Name)
		}
		names.Streams[s.Name] = columns
	}
	return names
}

// Look refuses: between statements, nothing runs.
func (l *Local) Look(_ context.Context, command, _ string) error {
	return api.Errorf(api.Invalid, "%s needs a server, and this shell runs statements itself; start it without --brokers and --input", command)
}
