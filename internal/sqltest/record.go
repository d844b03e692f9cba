package sqltest

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/record"
)

// Record is one line of input. A nil Value is a tombstone, and Headers are in Kafka's encoding.
type Record struct {
	Partition           int
	Key, Value, Headers []byte
	// Timestamp is record.NoTimestamp for the clock's.
	Timestamp int64
}

var attributeName = regexp.MustCompile(`^([A-Za-z][\w.-]*)=`)

// cutAttribute takes a NAME=VALUE from the front of a line. The value is a word, a JSON string or a JSON object.
func cutAttribute(text string) (name, content, rest string, err error) {
	match := attributeName.FindStringSubmatch(text)
	if match == nil {
		return "", "", text, nil
	}
	name, text = match[1], text[len(match[0]):]
	if !strings.HasPrefix(text, `"`) && !strings.HasPrefix(text, "{") {
		content, rest = cutWord(text)
		return name, content, rest, nil
	}
	var raw json.RawMessage
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&raw); err != nil {
		return "", "", "", fmt.Errorf("the value of %s is not well-formed JSON: %w", name, err)
	}
	return name, plain(string(raw)), strings.TrimSpace(text[len(raw):]), nil
}

// plain gives the text of a JSON string, and anything else as it is.
func plain(text string) string {
	var content string
	if strings.HasPrefix(text, `"`) && json.Unmarshal([]byte(text), &content) == nil {
		return content
	}
	return text
}

// quoted is text as a line can hold it, so that plain gives it back.
func quoted(text string) string {
	if text != "" && text == strings.TrimSpace(text) && text[0] != '"' && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
		return text
	}
	encoded, _ := json.Marshal(text) // a string always can be
	return string(encoded)
}

func parseRecord(text string) (r Record, err error) {
	r.Timestamp = record.NoTimestamp
	headers := int64(0)
	for {
		name, content, rest, err := cutAttribute(text)
		if err != nil {
			return r, err
		} else if name == "" {
			break
		}
		switch header, isHeader := strings.CutPrefix(name, "header."); {
		case name == "key":
			r.Key = []byte(content)
		case name == "partition":
			if r.Partition, err = strconv.Atoi(content); err != nil || r.Partition < 0 || r.Partition >= MaxPartitions {
				return r, fmt.Errorf("partition: %q is not a number from 0 to %d", content, MaxPartitions-1)
			}
		case name == "timestamp":
			if r.Timestamp, err = parseTime(content); err != nil {
				return r, fmt.Errorf("timestamp: %w", err)
			} else if r.Timestamp < 0 {
				return r, errors.New("timestamp: Kafka's timestamps start in 1970")
			}
		case isHeader:
			headers++
			for _, part := range []string{header, content} {
				r.Headers = append(binary.AppendVarint(r.Headers, int64(len(part))), part...)
			}
		default:
			return r, fmt.Errorf("a record can have key=, partition=, timestamp= and header.NAME= before it, but not %s=", name)
		}
		text = rest
	}
	if headers > 0 {
		r.Headers = append(binary.AppendVarint(nil, headers), r.Headers...)
	}
	switch word, key := cutWord(text); {
	case text == "":
		return r, errors.New("the record is missing; a tombstone is written delete KEY")
	case word != "delete":
		r.Value = []byte(plain(text))
	case key == "" || r.Key != nil:
		return r, errors.New("a tombstone is written delete KEY")
	default:
		r.Key = []byte(plain(key))
	}
	return r, nil
}
