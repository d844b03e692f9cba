package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// splitEvents finds the events in a body, and gives each as one line with nothing changed but the space between its tokens.
// A body is a run of objects, or of arrays of them. Line ends do not matter: an event may be pretty-printed, and curl -d drops them.
func splitEvents(text []byte) ([][]byte, error) {
	s := splitter{text: text}
	if !s.more() {
		return nil, Errorf(Invalid, "the body is empty; send a JSON object, an array of them, or one on each line")
	}
	// Compacting never lengthens, so the buffer does not move under the events that point into it.
	s.compacted.Grow(len(text))
	for s.more() {
		read := s.event
		if s.accept('[') {
			read = s.array
		}
		if err := read(); err != nil {
			err.Message += "; nothing was written"
			return nil, err
		}
	}
	return s.events, nil
}

type splitter struct {
	text      []byte
	at        int
	compacted bytes.Buffer
	events    [][]byte
}

// more skips blanks, and says whether anything is left.
func (s *splitter) more() bool {
	for s.at < len(s.text) && strings.IndexByte(blanks, s.text[s.at]) >= 0 {
		s.at++
	}
	return s.at < len(s.text)
}

func (s *splitter) accept(c byte) bool {
	if !s.more() || s.text[s.at] != c {
		return false
	}
	s.at++
	return true
}

// array reads on from just after a [.
func (s *splitter) array() *Error {
	if s.accept(']') {
		return nil
	}
	for s.more() {
		if err := s.event(); err != nil {
			return err
		}
		if s.accept(']') {
			return nil
		}
		if s.more() && !s.accept(',') {
			return errorAt(Invalid, s.text, s.at, fmt.Sprintf("expected , or ] after event %d, found %s", len(s.events), s.found()))
		}
	}
	return errorAt(Invalid, s.text, s.at, "the body ends before the array's ]")
}

func (s *splitter) event() *Error {
	if s.text[s.at] != '{' {
		return s.refuse(Invalid, s.at, "must be a JSON object, but starts with "+s.found())
	}
	if len(s.events) == MaxPostEvents {
		return s.refuse(TooLarge, s.at, fmt.Sprintf("is past the limit of %d in one request", MaxPostEvents))
	}
	object := s.text[s.at : s.at+objectLength(s.text[s.at:])]
	start := s.compacted.Len()
	if json.Compact(&s.compacted, object) != nil {
		at, cause := syntaxMistake(object)
		return s.refuse(Invalid, s.at+at, "is not valid JSON: "+cause)
	}
	if at := firstInvalid(object); at >= 0 {
		return s.refuse(Invalid, s.at+at, "is not UTF-8")
	}
	event := s.compacted.Bytes()[start:]
	if len(event) > MaxEventBytes {
		return s.refuse(TooLarge, s.at, fmt.Sprintf("has %d bytes, and the limit is %d", len(event), MaxEventBytes))
	}
	s.events = append(s.events, event[:len(event):len(event)])
	s.at += len(object)
	return nil
}

// refuse blames the event being read. A missing brace shows only on a later line, so it also says where the event starts.
func (s *splitter) refuse(code Code, at int, complaint string) *Error {
	subject := fmt.Sprintf("event %d", len(s.events)+1)
	if bytes.Contains(s.text[s.at:at], []byte("\n")) {
		line, _ := place(s.text, s.at)
		subject += fmt.Sprintf(", which starts on line %d,", line)
	}
	return errorAt(code, s.text, at, subject+" "+complaint)
}

func (s *splitter) found() string {
	const shown = 20
	line, _, _ := bytes.Cut(s.text[s.at:min(s.at+shown, len(s.text))], []byte("\n"))
	return quote(string(bytes.TrimRight(line, blanks)))
}

// objectLength goes to the brace that matches the first, or to the end if there is none. It checks nothing else.
func objectLength(text []byte) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
