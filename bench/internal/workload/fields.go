package workload

import (
	"bytes"
	"strconv"

	"github.com/goccy/go-json"
)

// rowFields are a result row as it is written.
type rowFields struct {
	Word  string  `json:"word"`
	End   string  `json:"window_end"`
	N     int64   `json:"n"`
	Nums  int64   `json:"nums"`
	Total int64   `json:"total"`
	Mean  float64 `json:"mean"`
	Lo    int64   `json:"lo"`
	Hi    int64   `json:"hi"`
}

func decodeRow(text []byte) (rowFields, error) {
	// No field is negative, so -1 marks one that is missing or null.
	fields := rowFields{Total: -1, Mean: -1, Lo: -1, Hi: -1}
	err := json.Unmarshal(text, &fields)
	return fields, err
}

// scanRow is a quicker decodeRow, for the usual fields in the usual order.
func scanRow(text []byte) (f rowFields, ok bool) {
	s := scanner{rest: text}
	f.Word = string(s.field(`{"word":"`, '"'))
	f.End = string(s.field(`","window_end":"`, '"'))
	f.N = s.integer(`","n":`, ',')
	f.Total = s.integer(`,"total":`, ',')
	mean, err := strconv.ParseFloat(string(s.field(`,"mean":`, ',')), 64)
	f.Mean = mean
	f.Lo = s.integer(`,"lo":`, ',')
	f.Hi = s.integer(`,"hi":`, '}')
	return f, !s.failed && err == nil && mean >= 0 && len(s.rest) == 1
}

type scanner struct {
	rest   []byte
	failed bool
}

// field returns what is between a prefix and the next end, which it leaves unread.
func (s *scanner) field(prefix string, end byte) []byte {
	rest, found := bytes.CutPrefix(s.rest, []byte(prefix))
	length := bytes.IndexByte(rest, end)
	if !found || length < 1 {
		s.failed = true
		return nil
	}
	s.rest = rest[length:]
	return rest[:length]
}

func (s *scanner) integer(prefix string, end byte) (n int64) {
	const mostDigits = 18
	for i, c := range s.field(prefix, end) {
		s.failed = s.failed || c < '0' || c > '9' || i == mostDigits
		n = n*10 + int64(c-'0')
	}
	return n
}
