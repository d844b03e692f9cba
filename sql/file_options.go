package sql

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

// FileOptions say how a file is written. Each that is zero is detected.
type FileOptions struct {
	Format    string // a topic's too; one that files do not have leaves theirs to be detected
	Delimiter byte
	Decimal   byte
	// Header is the line that names the columns, or NoHeader, or SomeHeader.
	Header   int
	Encoding string
}

// Headers that are not line numbers.
const (
	NoHeader   = -1
	SomeHeader = -2 // there is one, even if it looks like data
)

const maxHeaderLine = 1000

// Set changes one of the options, by its name in SQL.
func (f *FileOptions) Set(name, text string) error {
	o := StreamOptions{File: *f}
	err := o.set(name, text, nil)
	*f = o.File
	return err
}

func (f *FileOptions) setFormat(text string) error {
	if _, err := choose(text, "json", "csv", "tsv", "raw", "avro", "protobuf", "json-schema", "connect-json", "parquet"); err != nil {
		return err
	}
	if f.Format = strings.ToLower(strings.TrimSpace(text)); f.Format == "tsv" {
		f.Format, f.Delimiter = "csv", '\t'
	}
	return nil
}

func (f *FileOptions) setDelimiter(text string) error {
	named := map[string]string{"tab": "\t", `\t`: "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
	if mark, ok := named[strings.ToLower(text)]; ok {
		text = mark
	}
	if len(text) != 1 || !strings.Contains("\t\x01\x1f !#$%&*+,/:;=?@\\^|~", text) {
		return fmt.Errorf("%q is not one punctuation mark, such as ',', ';' or '|', or 'tab' or 'space'", text)
	}
	f.Delimiter = text[0]
	return nil
}

func (f *FileOptions) setDecimal(text string) error {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case ".", "point":
		f.Decimal = '.'
	case ",", "comma":
		f.Decimal = ','
	default:
		return fmt.Errorf("%q is neither '.' nor ','", text)
	}
	return nil
}

func (f *FileOptions) setHeader(text string) error {
	switch word := strings.ToLower(strings.TrimSpace(text)); word {
	case "true", "yes", "on":
		f.Header = SomeHeader
	case "false", "no", "off", "none":
		f.Header = NoHeader
	default:
		if setCount(&f.Header, word, maxHeaderLine) != nil {
			return fmt.Errorf("%q is not 'true', 'false' or the number of the header's line, from 1 to %d", text, maxHeaderLine)
		}
	}
	return nil
}

func (f *FileOptions) setEncoding(text string) error {
	label := strings.ToLower(strings.TrimSpace(text))
	if usual, ok := map[string]string{"latin-1": "latin1", "cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5"}[label]; ok {
		label = usual
	}
	encoding, err := htmlindex.Get(label)
	if err == nil {
		f.Encoding, err = htmlindex.Name(encoding)
	}
	if err != nil || f.Encoding == "replacement" {
		return fmt.Errorf("%q is not an encoding such as 'utf-8', 'windows-1252', 'windows-1251', 'shift_jis' or 'gbk'", text)
	}
	return nil
}

// addReading adds the options that decide which records a file has, and what their values are.
func (o *StreamOptions) addReading(m Meaning) {
	if o.Times.Format != nil {
		m["time format"] = o.Times.Format.String()
	}
	f := o.File
	if m["encoding"] = f.Encoding; f.Format == "csv" || f.Format == "raw" {
		m["format"] = f.Format
	}
	if f.Delimiter != 0 {
		m["delimiter"] = strconv.QuoteRune(rune(f.Delimiter))
	}
	if f.Decimal != 0 {
		m["decimal"] = strconv.QuoteRune(rune(f.Decimal))
	}
	if f.Header == NoHeader {
		m["header"] = "false"
	} else if f.Header > 0 {
		m["header"] = strconv.Itoa(f.Header)
	}
}
