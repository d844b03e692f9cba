package pipeline

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// keys decodes those of a source that has a key_format.
type keys struct {
	spec           format.Spec
	topic, standIn *format.TextReader
	normal         *jsonrow.Converter // nil if a key's text is not JSON
	// texts has a row for each record.
	texts            value.Column
	primary          []primaryColumn
	scratch, present []byte
}

// primaryColumn is a column of a table's primary key, which the key supplies if the value does not.
type primaryColumn struct {
	name      string
	place     int // among the key's columns
	column    *value.Column
	converter *jsonrow.Converter
}

func (w *worker) newKeys(schemas format.Schemas) *keys {
	spec := w.source.KeyFormat()
	k := &keys{spec: spec, topic: format.NewTextReader(spec, schemas), standIn: format.NewTextReader(spec.StandIn(), nil)}
	if t := spec.KeyType(); t.Nested() {
		k.normal = jsonrow.NewConverter(t, value.TimeReader{})
	}
	for i, r := range w.source.Reads {
		if len(r.Path) != 1 || r.Hidden != sql.NotHidden {
			continue
		} else if place := slices.Index(w.source.PrimaryKey, r.Path[0].Name); place >= 0 {
			k.primary = append(k.primary, primaryColumn{r.Path[0].Name, place, w.columns[i], jsonrow.NewConverter(r.Type, w.source.Options.Times)})
		}
	}
	return k
}

// decodeKeys does those of the rows in play, and of a table's tombstones. It sets aside the rows whose keys are malformed.
func (w *worker) decodeKeys() {
	k, rows, kept := w.keys, w.rows, w.rows[:0]
	reader := k.topic
	if w.clock.StandIn {
		reader = k.standIn
	}
	k.texts.Reset(value.String, len(w.list.Records))
	for row := range w.list.Records {
		r, inPlay := &w.list.Records[row], len(rows) > 0 && int(rows[0]) == row
		var err error
		if k.texts.Null[row] = true; r.Key != record.Null && (inPlay || r.Value == record.Null && w.source.Role != sql.Rows) {
			err = w.blame(k.set(reader, w.list.Bytes(r.Key), row), true)
		}
		if !inPlay { // no row can have had a tombstone's key, if that is malformed
			continue
		}
		if rows = rows[1:]; err == nil && !k.texts.Null[row] {
			err = w.fillPrimary(row)
		}
		if err != nil {
			w.reject(row, Malformed, fmt.Sprintf("its key, read as %s: %v", k.spec.Name, err))
		} else {
			kept = append(kept, int32(row))
		}
	}
	w.rows = kept
}

func (k *keys) set(reader *format.TextReader, key []byte, row int) error {
	text, err := reader.Text(key)
	switch {
	case err != nil:
		return err
	case k.normal == nil:
		k.texts.SetText(row, text)
		return nil
	}
	err = k.normal.Convert(text, &k.texts, row)
	k.texts.Null[row] = k.texts.Null[row] || err != nil
	return err
}

func (w *worker) fillPrimary(row int) (err error) {
	k, alone := w.keys, len(w.source.PrimaryKey) == 1
	text := k.texts.Text(row)
	for _, p := range k.primary {
		var part []byte
		switch {
		case !p.column.Null[row]:
		case k.normal == nil && alone && !p.column.Type.Nested():
			err = p.column.Parse(row, text, &w.source.Options.Times)
		case k.normal == nil:
		case k.spec.Name == format.CSV:
			part = jsonrow.Element(text, int64(p.place+1))
		case text[0] == '{':
			part = jsonrow.Member(text, []byte(p.name), false, &k.scratch)
		case alone:
			part = text
		}
		if part != nil {
			err = p.converter.Convert(part, p.column, row)
		}
		if err != nil {
			return fmt.Errorf("column %s is a %s: %w", p.name, p.column.Type, err)
		}
	}
	return nil
}

// fill sets a row of the column _key.
func (k *keys) fill(c *value.Column, row int) error {
	if c.Null[row] = k.texts.Null[row]; c.Null[row] {
		return nil
	} else if k.normal != nil {
		c.SetText(row, k.texts.Text(row))
		return nil
	}
	return c.Parse(row, k.texts.Text(row), nil)
}

// kafkaKey is what a tombstone finds a table's row by. A key with a schema is the same under any version of that.
func (w *worker) kafkaKey(row int) []byte {
	if k := w.keys; k != nil && k.spec.Versioned() && !k.texts.Null[row] {
		return k.withoutNulls(k.texts.Text(row))
	}
	return w.list.Bytes(w.list.Records[row].Key)
}

// withoutNulls makes a field that is NULL the same as one that an older version lacks. The result is valid until the next call.
func (k *keys) withoutNulls(text []byte) []byte {
	if text[0] != '{' || !bytes.Contains(text, []byte(":null")) {
		return text
	}
	k.present = append(k.present[:0], '{')
	for items := jsonrow.ItemsOf(text); items.Next(); {
		if items.Value[0] != 'n' {
			k.present = append(append(append(append(k.present, items.Name...), ':'), items.Value...), ',')
		}
	}
	k.present = jsonrow.Close(k.present, '}')
	return k.present
}
