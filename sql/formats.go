package sql

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/value"
)

// SchemaOptions say where the schema of a stream's values, or of its keys, comes from.
type SchemaOptions struct {
	// Path is that of a local file, and local what it held.
	Path, Message, Subject string
	local                  *format.Schema
}

// ownSchemaOptions cannot be SET, since they describe one topic.
var ownSchemaOptions = []string{"schema", "message", "subject", "key_schema", "key_message", "key_subject"}

const (
	maxSubjectBytes = 1000
	// maxStoredSchemaBytes leaves room in the one Kafka record that holds a query.
	maxStoredSchemaBytes = 512 << 10
)

func setName(into *string, text string) error {
	if *into = text; text == "" || text == "." || text == ".." || len(text) > maxSubjectBytes {
		return fmt.Errorf("it must be a name of up to %d bytes", maxSubjectBytes)
	}
	return nil
}

func setKeyFormat(o *StreamOptions, text string) (err error) {
	o.KeyFormat, err = choose(text, format.Raw, format.JSON, format.CSV, format.Avro, format.Protobuf, format.JSONSchema, format.ConnectJSON, format.Int, format.Long)
	return err
}

func setFramed(o *StreamOptions, text string) error {
	word, err := choose(text, "true", "false")
	if o.Framing = format.Bare; word == "true" {
		o.Framing = format.Framed
	}
	return err
}

// ValueFormat is how the values of the stream's topic are written.
func (s *Stream) ValueFormat() format.Spec {
	return s.spec(s.Options.File.Format, s.Options.Schema, false)
}

// KeyFormat is how its keys are.
func (s *Stream) KeyFormat() format.Spec {
	return s.spec(s.Options.KeyFormat, s.Options.KeySchema, true)
}

func (s *Stream) spec(name string, schema SchemaOptions, key bool) format.Spec {
	o, suffix := &s.Options, "-value"
	if key {
		suffix = "-key"
	}
	return format.Spec{
		Name: cmp.Or(name, format.OfFile(schema.Path)), Key: key, Delimiter: o.File.Delimiter, Decimal: o.File.Decimal,
		Local: schema.local, Message: schema.Message, Subject: cmp.Or(schema.Subject, o.Topic+suffix), Framing: o.Framing,
	}
}

// eachSchema visits the values', and then the keys'.
func (s *Stream) eachSchema(visit func(spec format.Spec, schema *SchemaOptions)) {
	visit(s.ValueFormat(), &s.Options.Schema)
	visit(s.KeyFormat(), &s.Options.KeySchema)
}

// checkFormats is given the places of the options. The stream may have no columns yet.
func (s *Stream) checkFormats(places map[string]int, at int) {
	if s.Options.File.Format == format.Raw && len(s.Columns) > 1 {
		fail(at, "Give it one column, or another format.", "with format = 'raw' a whole value is one column, but stream %s has %d", s.Name, len(s.Columns))
	}
	s.eachSchema(func(spec format.Spec, schema *SchemaOptions) {
		option, ofFile := spec.Option("format"), format.OfFile(schema.Path)
		switch {
		case schema.Path != "" && (!spec.HasSchema() || ofFile != spec.Name && ofFile != "" && ofFile != format.JSONSchema):
			fail(max(places[spec.Option("schema")], at), "", "%s needs %s = 'avro', 'protobuf' or 'json-schema', whichever the file is for", spec.Option("schema"), option)
		case schema.Message != "" && spec.Name != format.Protobuf:
			fail(max(places[spec.Option("message")], at), "", "%s is for %s = 'protobuf'", spec.Option("message"), option)
		case schema.Subject != "" && !spec.HasSchema() && (spec.Key || spec.Name != ""):
			fail(max(places[spec.Option("subject")], at), "", "%s is for %s = 'avro', 'protobuf' or 'json-schema'", spec.Option("subject"), option)
		}
	})
	if place, given := places["framed"]; given && s.Options.Framing == format.Bare && s.Options.Schema.Path+s.Options.KeySchema.Path == "" {
		fail(place, "Add schema = 'FILE'.", "records that are not framed do not say what their schema is")
	}
}

// readSchemas gives a stream that the script declares what its files hold.
func (c *compiler) readSchemas(s *Stream, statement *createStream) {
	s.eachSchema(func(spec format.Spec, schema *SchemaOptions) {
		if schema.Path == "" || c.ReadFile == nil {
			return
		}
		sources, err := format.Load(spec.Name, schema.Path, c.ReadFile)
		if err == nil {
			err = schema.parse(spec.Name, sources)
		}
		if err == nil && len(s.storedSchemas()) > maxStoredSchemaBytes {
			err = fmt.Errorf("with its imports it is past the limit of %d KB that a stream can keep; put it in a Schema Registry", maxStoredSchemaBytes>>10)
		}
		if err != nil {
			i := slices.IndexFunc(statement.options, func(o option) bool { return o.value.text == schema.Path })
			fail(statement.options[i].value.at, "", "cannot read the schema %s: %v", schema.Path, err)
		}
	})
}

func (o *SchemaOptions) parse(name string, sources []format.Source) (err error) {
	if o.local, err = format.Parse(name, sources); err != nil {
		return err
	}
	return o.local.Has(o.Message)
}

// storedSchemas is Object.Schemas.
func (s *Stream) storedSchemas() string {
	all := map[string][]format.Source{}
	s.eachSchema(func(spec format.Spec, schema *SchemaOptions) {
		if schema.local != nil {
			all[spec.Option("schema")] = schema.local.Sources
		}
	})
	if len(all) == 0 {
		return ""
	}
	text, _ := json.Marshal(all) // of strings alone
	return string(text)
}

func (s *Stream) restoreSchemas(stored string) {
	var all map[string][]format.Source
	err := json.Unmarshal([]byte(cmp.Or(stored, "{}")), &all)
	s.eachSchema(func(spec format.Spec, schema *SchemaOptions) {
		if sources := all[spec.Option("schema")]; len(sources) > 0 {
			err = errors.Join(err, schema.parse(spec.Name, sources))
		}
	})
	if err != nil {
		fail(0, "", "%v", err)
	}
}

// DecodesKeys reports whether the query needs more of the source's keys than their bytes.
func (s *Source) DecodesKeys() bool {
	return s.KeyFormat().Name != "" && (len(s.PrimaryKey) > 0 || slices.ContainsFunc(s.Reads, func(r Read) bool { return r.Hidden == HiddenKey }))
}

// addFormats adds what makes the same bytes other rows. A format that names its own fields does not, so a stream can move among those.
func (s *Source) addFormats(m Meaning) {
	m["message"] = s.Options.Schema.Message
	if key := s.KeyFormat(); s.DecodesKeys() && key.Name != format.Raw {
		m["key format"], m["key message"] = key.Name, key.Message
	}
}

// KeyFields are the columns of the keys that the query makes. It makes none if its rows keep their records' keys, or have none.
func (q *Query) KeyFields() (fields []value.Field, made bool) {
	for _, k := range q.Key {
		fields = append(fields, value.Field{Name: k.Name, Type: cmp.Or(k.Expr.Type, value.String)})
	}
	return fields, len(fields) > 0 || q.Changes()
}

// checkKeyFormat refuses a query whose keys would not be in its target's key_format.
func checkKeyFormat(q *Query, at int) {
	const fix = "Name the key's columns in the target's key option. They can be selected from _key."
	name, target := q.Target.KeyFormat().Name, q.Target.Name
	switch fields, made := q.KeyFields(); {
	case name == "" || name == format.Raw:
	case made && (name == format.Int || name == format.Long):
		if len(fields) != 1 || !fields[0].Type.Numeric() && fields[0].Type != value.JSON {
			fail(at, fix, "stream %s has key_format = '%s', which is one whole number, but the key of these rows is (%s)", target, name,
				list(fields, func(f value.Field) string { return f.Name + " " + f.Type.String() }))
		}
	case !made && (!q.HoldsRows() || len(q.Envelope) > 0):
		for _, s := range q.Sources {
			if own := cmp.Or(s.KeyFormat().Name, format.Raw); s.Role == Rows && own != name {
				fail(at, fix, "stream %s has key_format = '%s', but these rows keep their keys from %s, which are '%s'", target, name, s.Name, own)
			}
		}
	}
}
