// Package govalue converts between SQL values and the Go values of engine's API.
package govalue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Get returns a row as a Go value that shares no memory with the column.
func Get(c *value.Column, row int) (any, error) {
	switch t := c.Type; {
	case c.Null[row]:
		return nil, nil
	case c.HoldsFloat(row):
		return c.Floats[row], nil
	case t == value.Boolean:
		return c.Ints[row] != 0, nil
	case t == value.String:
		return string(c.Text(row)), nil
	case t == value.Timestamp:
		return Time(c.Ints[row]), nil
	case t == value.Interval:
		const most = math.MaxInt64 / int64(time.Millisecond)
		if millis := c.Ints[row]; -most <= millis && millis <= most {
			return time.Duration(millis) * time.Millisecond, nil
		}
		return nil, fmt.Errorf("%s is too long for a time.Duration; take EXTRACT(EPOCH FROM ...) of it", c.AppendText(nil, row))
	case t.Kind() == value.DecimalKind:
		return json.Number(c.AppendText(nil, row)), nil
	case t.Nested():
		return FromJSON(c.Text(row), t)
	}
	return c.Ints[row], nil
}

// Time is a TIMESTAMP.
func Time(millis int64) time.Time { return time.UnixMilli(millis).UTC() }

// FromJSON is Get for a value as weir writes it in JSON.
func FromJSON(text []byte, t value.Type) (_ any, err error) {
	switch kind := t.Kind(); {
	case text[0] == 'n':
		return nil, nil
	case kind == value.JSONKind:
		return json.RawMessage(bytes.Clone(text)), nil
	case kind == value.ArrayKind:
		elements := []any{}
		for items := jsonrow.ItemsOf(text); err == nil && items.Next(); {
			elements = append(elements, nil)
			elements[len(elements)-1], err = FromJSON(items.Value, t.Element())
		}
		return elements, err
	case kind == value.MapKind:
		members, scratch := map[string]any{}, []byte(nil)
		for items := jsonrow.ItemsOf(text); err == nil && items.Next(); {
			members[string(jsonrow.Unquote(items.Name, &scratch))], err = FromJSON(items.Value, t.Element())
		}
		return members, err
	case kind == value.StructKind:
		return Fields(text, t.Fields())
	}
	var c value.Column
	c.Reset(t, 1)
	if err := jsonrow.NewConverter(t, value.TimeReader{}).Convert(text, &c, 0); err != nil {
		return nil, err
	}
	return Get(&c, 0)
}

// Fields converts an object that has exactly these members, in this order.
func Fields(text []byte, fields []value.Field) (members map[string]any, err error) {
	members = make(map[string]any, len(fields))
	for i, items := 0, jsonrow.ItemsOf(text); err == nil && i < len(fields) && items.Next(); i++ {
		members[fields[i].Name], err = FromJSON(items.Value, fields[i].Type)
	}
	return members, err
}

// Set gives a row a Go value, if it converts to the column's type as input would.
func Set(c *value.Column, row int, v any) error {
	if setPlainly(c, row, v) {
		return nil
	}
	text, err := AppendJSON(nil, v)
	if err != nil {
		return err
	}
	if err := jsonrow.NewConverter(c.Type, value.TimeReader{}).Convert(text, c, row); err != nil {
		c.Null[row] = true
		return fmt.Errorf("the result %.60s is not a %s: %w", text, c.Type, err)
	}
	return nil
}

// setPlainly spares the commonest values the way through JSON.
func setPlainly(c *value.Column, row int, v any) bool {
	if n, ok := v.(int); ok {
		v = int64(n)
	}
	if n, ok := v.(int64); ok && c.Type == value.Bigint {
		c.SetInt(row, n)
	} else if x, ok := v.(float64); ok && c.Type == value.Double {
		c.SetFloat(row, x)
	} else if ok && c.Type == value.Number {
		c.SetNumberFloat(row, x)
	} else if yes, ok := v.(bool); ok && c.Type == value.Boolean {
		c.SetBool(row, yes)
	} else if text, ok := v.(string); ok && c.Type == value.String {
		return c.Parse(row, []byte(text), nil) == nil
	} else {
		return false
	}
	return true
}
