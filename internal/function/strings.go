package function

import "bytes"

var stringFunctions = []Definition{
	{
		Signature: "LENGTH(text STRING) BIGINT", Aliases: []string{"CHAR_LENGTH", "CHARACTER_LENGTH"}, Description: "The number of characters.",
		Example: "LENGTH('größe')", Result: "5", kernel: counted(func(c *operands, row int) int { return runeCount(c.Text(0, row)) }),
	},
	{
		Signature: "OCTET_LENGTH(text STRING) BIGINT", Description: "The number of bytes in UTF-8.",
		Example: "OCTET_LENGTH('größe')", Result: "7", kernel: counted(func(c *operands, row int) int { return len(c.Text(0, row)) }),
	},
	{
		Signature: "LOWER(text STRING) STRING", Description: "The text in lower case.",
		Example: "LOWER('ÉCLAIR')", Result: `"éclair"`, kernel: mapped(appendLower),
	},
	{
		Signature: "UPPER(text STRING) STRING", Description: "The text in upper case.",
		Example: "UPPER('sfo')", Result: `"SFO"`, kernel: mapped(appendUpper),
	},
	{
		Signature: "INITCAP(text STRING) STRING", Description: "Each run of letters and digits with a capital first, and lower case after.",
		Example: "INITCAP('new YORK')", Result: `"New York"`, kernel: mapped(appendCapitalised),
	},
	{
		Signature: "BTRIM(text STRING[, characters STRING]) STRING", Aliases: []string{"TRIM"},
		Description: "Removes spaces, or any of the characters, from both ends. Also `TRIM([BOTH | LEADING | TRAILING] [characters] FROM text)`.",
		Example:     "TRIM(BOTH '-' FROM '--a-b-')", Result: `"a-b"`, kernel: trimming(bytes.Trim),
	},
	{
		Signature: "LTRIM(text STRING[, characters STRING]) STRING", Description: "Removes spaces, or any of the characters, from the start.",
		Example: "LTRIM('0042', '0')", Result: `"42"`, kernel: trimming(bytes.TrimLeft),
	},
	{
		Signature: "RTRIM(text STRING[, characters STRING]) STRING", Description: "Removes spaces, or any of the characters, from the end.",
		Example: "RTRIM('/cart/', '/')", Result: `"/cart"`, kernel: trimming(bytes.TrimRight),
	},
	{
		Signature: "LPAD(text STRING, length BIGINT[, fill STRING]) STRING", Description: "Fills on the left up to a length, with spaces by default. Longer text is cut.",
		Example: "LPAD('42', 5, '0')", Result: `"00042"`, kernel: padding(true),
	},
	{
		Signature: "RPAD(text STRING, length BIGINT[, fill STRING]) STRING", Description: "Fills on the right up to a length, with spaces by default. Longer text is cut.",
		Example: "RPAD('ab', 5, '.')", Result: `"ab..."`, kernel: padding(false),
	},
	{
		Signature: "LEFT(text STRING, n BIGINT) STRING", Description: "The first n characters, or with a negative n all but the last.",
		Example: "LEFT('stream', 3)", Result: `"str"`, kernel: sliced(left),
	},
	{
		Signature: "RIGHT(text STRING, n BIGINT) STRING", Description: "The last n characters, or with a negative n all but the first.",
		Example: "RIGHT('stream', -2)", Result: `"ream"`, kernel: sliced(right),
	},
	{
		Signature: "SUBSTRING(text STRING, start BIGINT[, count BIGINT]) STRING", Aliases: []string{"SUBSTR"},
		Description: "The characters from a position, counted from 1. Also `SUBSTRING(text FROM start FOR count)`.",
		Example:     "SUBSTRING('window', 2, 3)", Result: `"ind"`, kernel: written(substring),
	},
	{
		Signature:   "OVERLAY(text STRING, new STRING, start BIGINT[, count BIGINT]) STRING",
		Description: "Replaces count characters, by default as many as the new text has. Also `OVERLAY(text PLACING new FROM start FOR count)`.",
		Example:     "OVERLAY('4711-0815' PLACING '****' FROM 1)", Result: `"****-0815"`, kernel: written(overlay),
	},
	{
		Signature: "STRPOS(text STRING, part STRING) BIGINT", Description: "Where a part first occurs, from 1, or 0. Also `POSITION(part IN text)`.",
		Example: "POSITION('@' IN 'ada@example.com')", Result: "4", kernel: counted(position),
	},
	{
		Signature: "STARTS_WITH(text STRING, prefix STRING) BOOLEAN", Description: "Whether the text begins with the prefix.",
		Example: "STARTS_WITH('/api/users', '/api')", Result: "true",
		kernel: tested(func(c *operands, row int) bool { return bytes.HasPrefix(c.Text(0, row), c.Text(1, row)) }),
	},
	{
		Signature: "ENDS_WITH(text STRING, suffix STRING) BOOLEAN", Description: "Whether the text ends with the suffix.",
		Example: "ENDS_WITH('logo.png', '.jpg')", Result: "false",
		kernel: tested(func(c *operands, row int) bool { return bytes.HasSuffix(c.Text(0, row), c.Text(1, row)) }),
	},
	{
		Signature: "REPLACE(text STRING, old STRING, new STRING) STRING", Description: "Replaces every occurrence.",
		Example: "REPLACE('a.b.c', '.', '/')", Result: `"a/b/c"`, kernel: written(replace),
	},
	{
		Signature:   "TRANSLATE(text STRING, old STRING, new STRING) STRING",
		Description: "Replaces each character of old with the one at the same place in new, or removes it if there is none.",
		Example:     "TRANSLATE('1.234,5', ',.', '.')", Result: `"1234.5"`, kernel: written(translate),
	},
	{
		Signature: "REVERSE(text STRING) STRING", Description: "The characters from last to first.",
		Example: "REVERSE('weir')", Result: `"riew"`, kernel: mapped(appendReversed),
	},
	{
		Signature: "REPEAT(text STRING, n BIGINT) STRING", Description: "The text n times over.",
		Example: "REPEAT('ab', 3)", Result: `"ababab"`, kernel: written(repeat),
	},
	{
		Signature: "CONCAT(value any, ...) STRING", Description: "Joins values as text, skipping NULLs, which `||` does not.",
		Example: "CONCAT('node-', NULL, 7)", Result: `"node-7"`, takesNull: true, kernel: joining(0),
	},
	{
		Signature: "CONCAT_WS(separator STRING, value any, ...) STRING", Description: "Joins values with a separator, skipping NULLs.",
		Example: "CONCAT_WS('/', 'eu', NULL, 3)", Result: `"eu/3"`, takesNull: true, kernel: joining(1),
	},
	{
		Signature: "FORMAT(format STRING[, value any], ...) STRING", Description: "Puts the next value in place of each `%s`. `%%` is a percent sign.",
		Example: "FORMAT('%s is at %s%%', 'disk', 93)", Result: `"disk is at 93%"`, takesNull: true, kernel: format,
	},
	{
		Signature:   "SPLIT_PART(text STRING, separator STRING, n BIGINT) STRING",
		Description: "The nth piece, from 1, or from -1 at the end. It is empty if there are too few.",
		Example:     "SPLIT_PART('10.0.3.7', '.', 3)", Result: `"3"`, kernel: written(splitPart),
	},
	{
		Signature: "STRING_TO_ARRAY(text STRING, separator STRING) ARRAY<STRING>", Description: "Splits at a separator, or with NULL into characters.",
		Example: "STRING_TO_ARRAY('a,b,,c', ',')", Result: `["a","b","","c"]`, takesNull: true, kernel: written(stringToArray),
	},
	{
		Signature: "ASCII(text STRING) BIGINT", Description: "The code point of the first character, or 0.",
		Example: "ASCII('A')", Result: "65", kernel: counted(firstCodePoint),
	},
	{
		Signature: "CHR(code BIGINT) STRING", Description: "The character with a code point.",
		Example: "CHR(8364)", Result: `"€"`, kernel: written(character),
	},
}
