package function

import (
	"bytes"
	"errors"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

var jsonFunctions = []Definition{
	{
		Signature: "JSON_EXTRACT_PATH(json JSON, step any, ...) JSON", Aliases: []string{"JSONB_EXTRACT_PATH"},
		Description: "Follows names, and indexes that count from 0. NULL where a step is missing.",
		Example:     `JSON_EXTRACT_PATH('{"a":[5,{"b":6}]}', 'a', 1)`, Result: `{"b":6}`, kernel: extractPath,
	},
	{
		Signature: "JSON_EXTRACT_PATH_TEXT(json JSON, step any, ...) STRING", Aliases: []string{"JSONB_EXTRACT_PATH_TEXT"},
		Description: "The same as text, with no quotes around a string.",
		Example:     `JSON_EXTRACT_PATH_TEXT('{"user":{"id":7}}', 'user', 'id')`, Result: `"7"`, kernel: extractPath,
	},
	{
		Signature: "JSON_TYPEOF(json JSON) STRING", Aliases: []string{"JSONB_TYPEOF"}, Description: "`object`, `array`, `string`, `number` or `boolean`.",
		Example: "JSON_TYPEOF('[1]')", Result: `"array"`, kernel: mapped(appendTypeName),
	},
	{
		Signature: "JSON_ARRAY_LENGTH(json JSON) BIGINT", Aliases: []string{"JSONB_ARRAY_LENGTH"}, Description: "The number of elements in an array.",
		Example: "JSON_ARRAY_LENGTH('[1,[2,3]]')", Result: "2", kernel: stateless(jsonArrayLength),
	},
	{
		Signature: "JSON_OBJECT_KEYS(json JSON) ARRAY<STRING>", Aliases: []string{"JSONB_OBJECT_KEYS"}, Description: "The names in an object, sorted.",
		Example: `JSON_OBJECT_KEYS('{"b":1,"a":2}')`, Result: `["a","b"]`, kernel: written(objectKeys),
	},
	{
		Signature: "JSONB_EXISTS(json JSON, name STRING) BOOLEAN", Description: "Whether an object has the name, even with a null, or an array has that string.",
		Example: `JSONB_EXISTS('{"a":null}', 'a')`, Result: "true", kernel: exists,
	},
	{
		Signature: "JSON_VALID(text STRING) BOOLEAN", Description: "Whether the text is well-formed JSON.",
		Example: `JSON_VALID('{"a":')`, Result: "false", kernel: tested(func(c *operands, row int) bool { return jsonrow.Valid(c.Text(0, row)) }),
	},
	{
		Signature: "TO_JSON(value any) JSON", Aliases: []string{"TO_JSONB"}, Description: "A value as JSON. A string stays a string, where CAST would parse it.",
		Example: "TO_JSON('[1]')", Result: `"[1]"`, takesNull: true, kernel: building(0),
	},
	{
		Signature: "JSON_BUILD_OBJECT([value any], ...) JSON", Aliases: []string{"JSONB_BUILD_OBJECT"}, Description: "An object, from names and values in turn.",
		Example: "JSON_BUILD_OBJECT('id', 7, 'tags', ARRAY['a'])", Result: `{"id":7,"tags":["a"]}`, takesNull: true, kernel: building('{'),
		check: func(args []*expr.Expr) (int, error) {
			if len(args)%2 != 0 {
				return len(args) - 1, errors.New("this name has no value")
			}
			return 0, nil
		},
	},
	{
		Signature: "JSON_BUILD_ARRAY([value any], ...) JSON", Aliases: []string{"JSONB_BUILD_ARRAY"}, Description: "An array of values of any types.",
		Example: "JSON_BUILD_ARRAY(1, 'a', NULL)", Result: `[1,"a",null]`, takesNull: true, kernel: building('['),
	},
}

var (
	errNotArray  = errors.New("the value is not an array")
	errNotObject = errors.New("the value is not an object")
	errNullName  = errors.New("a name is NULL")
)

func extractPath(call *expr.Expr) expr.Kernel {
	var step, scratch []byte
	return writing(func(dst []byte, c *operands, row int) ([]byte, error) {
		part := c.Text(0, row)
		for _, a := range c.Args[1:] {
			if step = appendPlain(step[:0], a, row, &scratch); part[0] != '[' {
				part = jsonrow.Member(part, step, true, &scratch)
			} else if index, err := value.ParseBigint(step); err != nil {
				part = nil
			} else if index < 0 {
				part = jsonrow.Element(part, index)
			} else {
				part = jsonrow.Element(part, bounded(index)+1)
			}
			if part == nil || part[0] == 'n' {
				return nil, errNull
			}
		}
		if call.Type == value.String {
			part = plain(part, &scratch)
		}
		return append(dst, part...), nil
	})
}

func appendTypeName(dst, raw []byte) []byte {
	switch raw[0] {
	case '{':
		return append(dst, "object"...)
	case '[':
		return append(dst, "array"...)
	case '"':
		return append(dst, "string"...)
	case 't', 'f':
		return append(dst, "boolean"...)
	}
	return append(dst, "number"...)
}

func jsonArrayLength(c *operands, row int) error {
	if c.Text(0, row)[0] != '[' {
		return errNotArray
	}
	c.Out.SetInt(row, jsonrow.Count(c.Text(0, row)))
	return nil
}

func objectKeys(dst []byte, c *operands, row int) ([]byte, error) {
	if c.Text(0, row)[0] != '{' {
		return nil, errNotObject
	}
	dst = append(dst, '[')
	for items := jsonrow.ItemsOf(c.Text(0, row)); items.Next(); {
		dst = append(append(dst, items.Name...), ',')
	}
	return jsonrow.Close(dst, ']'), nil
}

func exists(*expr.Expr) expr.Kernel {
	var quoted []byte
	return func(c *operands, row int) error {
		raw := c.Text(0, row)
		quoted = value.AppendQuoted(quoted[:0], c.Text(1, row))
		found := bytes.Equal(raw, quoted)
		for items := jsonrow.ItemsOf(raw); !found && items.Next(); {
			found = bytes.Equal(items.Name, quoted) || raw[0] == '[' && bytes.Equal(items.Value, quoted)
		}
		c.Out.SetBool(row, found)
		return nil
	}
}

// building makes JSON of the arguments, inside the brackets that opener starts, unless it is 0.
func building(opener byte) maker {
	return func(*expr.Expr) expr.Kernel {
		converter := jsonrow.NewConverter(value.JSON, value.TimeReader{})
		var text, name, scratch []byte
		return func(c *operands, row int) error {
			if opener == 0 {
				text = c.Args[0].AppendJSON(text[:0], row)
				return converter.Convert(text, c.Out, row)
			}
			text = append(text[:0], opener)
			for i, a := range c.Args {
				switch {
				case len(text) > value.MaxBytes:
					return value.ErrTooLong
				case opener == '[' || i%2 == 1:
					text = append(a.AppendJSON(text, row), ',')
				case a.Null[row]:
					return errNullName
				default:
					name = appendPlain(name[:0], a, row, &scratch)
					text = append(value.AppendQuoted(text, name), ':')
				}
			}
			text = jsonrow.Close(text, opener+2)
			return converter.Convert(text, c.Out, row)
		}
	}
}
