package input

import (
	"bytes"

	"github.com/weir/weir/internal/jsonrow"
)

// cut is where the record that starts a buffer ends, and where the next one may start. If next is 0, more text is needed.
type cut struct {
	end, next int
	// problem is set for a fault of the file that no record's text shows.
	problem string
}

// splitter finds records. Between calls, text is only added to, or has what was cut taken off its front.
type splitter interface {
	next(text []byte, final bool) cut
	// abandon says that the text so far, which is too long a record, is gone. The rest of the
	// record is then cut like a whole one.
	abandon()
}

// valueSplitter finds JSON objects that follow one another or fill arrays, however they are spaced.
// It only counts brackets and quotes, leaving it to the decoder to judge each, and it finds its
// way again after a broken one.
type valueSplitter struct {
	inArray bool
	column  int // of the text's start

	// What is known of the record being scanned.
	started   bool
	at        int
	indent    int
	open      []byte
	tooDeep   int
	inString  bool
	last      byte // outside strings and space
	lastEnd   int
	lineStart int // -1 once the line has had more than space
}

func (s *valueSplitter) abandon() { s.at, s.lastEnd, s.lineStart = 0, 0, -1 }

func (s *valueSplitter) next(text []byte, final bool) cut {
	if !s.started {
		// What lies between records is cut by itself, so that it is never scanned twice.
		if gap := s.skipGap(text); gap > 0 {
			return cut{next: gap}
		}
		if len(text) == 0 {
			if final && s.inArray {
				s.inArray = false
				return cut{problem: "the file ends before its array does, so it may have been cut short"}
			}
			return cut{}
		}
		*s = valueSplitter{inArray: s.inArray, started: true, indent: s.column, open: s.open[:0], lineStart: -1}
	}
	end := s.scan(text)
	if end < 0 && !final {
		return cut{}
	} else if end < 0 {
		end, s.inArray = len(bytes.TrimRight(text, " \t\r\n\x1a")), false
	}
	s.started, s.column = false, s.indent
	return cut{end: end, next: max(end, min(len(text), 1))}
}

func (s *valueSplitter) skipGap(text []byte) int {
	for at, c := range text {
		switch {
		case c == '\n':
			s.column = 0
		case c == ' ' || c == '\t':
			s.column++
		case c == '[' && !s.inArray, c == ']' && s.inArray:
			s.inArray = c == '['
			s.column++
		case c == ',' || c == '\r' || c == 0x1a || c == 0x1e:
		default:
			return at
		}
	}
	return len(text)
}

// scan returns the record's end, or -1.
func (s *valueSplitter) scan(text []byte) int {
	at := s.at
	for ; at < len(text); at++ {
		if s.inString {
			for at < len(text) && text[at] != '"' && text[at] != '\\' && text[at] != '\n' {
				at++
			}
			if at == len(text) || text[at] == '\\' && at+1 == len(text) {
				break
			}
			if text[at] == '\\' {
				if text[at+1] != '\n' {
					at++
				}
				continue
			}
			// No string holds a line feed, so a missing quote is mended at the end of its line.
			if s.inString, s.last, s.lastEnd = false, '"', at; text[at] == '"' {
				s.lastEnd++
				continue
			}
		}
		c := text[at]
		switch c {
		case '\n':
			if s.lineStart = at + 1; len(s.open) == 0 {
				return s.lastEnd
			}
			continue
		case ' ', '\t', '\r':
			continue
		case '"':
			s.inString = true
		case '{', '[':
			if c == '{' && s.startsAnother(at) {
				return s.lastEnd
			}
			if len(s.open) > jsonrow.MaxDepth {
				s.tooDeep++
			} else {
				s.open = append(s.open, c)
			}
		case '}', ']':
			switch {
			case s.tooDeep > 0:
				s.tooDeep--
			case len(s.open) == 0 && c == ']' && s.inArray && s.last != 0:
				return s.lastEnd
			case len(s.open) == 1:
				return at + 1
			case len(s.open) > 0:
				s.open = s.open[:len(s.open)-1]
			}
		case ',':
			if len(s.open) == 0 && s.inArray {
				return s.lastEnd
			}
		}
		s.last, s.lastEnd, s.lineStart = c, at+1, -1
	}
	s.at = at
	return -1
}

// startsAnother reports whether a brace cannot belong to this record, and is placed as the record's own was.
func (s *valueSplitter) startsAnother(at int) bool {
	if len(s.open) == 0 || s.lineStart < 0 || at-s.lineStart > s.indent {
		return false
	}
	return s.last != '[' && s.last != ':' && (s.last != ',' || s.open[len(s.open)-1] != '[')
}
