package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/value"
)

// Start is where a first run begins. The zero value is the earliest record.
type Start struct {
	Latest bool
	At     *int64 // a time
	Ago    *int64
}

// StreamOptions belong to a stream.
type StreamOptions struct {
	Topic      string
	Partitions int // 0: not given
	Key        []string
	Timestamp  string
	Times      value.TimeReader
	File       FileOptions
	Database   DatabaseOptions
	// Path is the file of a TABLE that has one.
	Path      string
	Lateness  int64
	Idle      int64
	Quiet     int64
	MaxFuture int64
	Start     Start
	// History is the files that supply the records before HistoryUntil.
	History      string
	HistoryUntil int64
	// Folder holds the stream's rows, in place of a topic. RollInterval, unless it is 0, is how long they wait to become files.
	Folder       string
	RollInterval int64
	// StampEventTime gives written records their event time as their Kafka timestamp.
	StampEventTime bool
	// See ValueFormat and KeyFormat for what these come to.
	KeyFormat         string
	Schema, KeySchema SchemaOptions
	Framing           format.Framing

	given given
}

var streamOptions = map[string]func(o *StreamOptions, text string) error{
	"topic": func(o *StreamOptions, text string) error {
		o.Topic = text
		return CheckTopic(text)
	},
	"file": func(o *StreamOptions, text string) error {
		if o.Path = text; text == "" || text == "-" {
			return errors.New("it must name a file")
		}
		return nil
	},
	"partitions": func(o *StreamOptions, text string) error { return setCount(&o.Partitions, text, MaxPartitions) },
	"key": func(o *StreamOptions, text string) error {
		o.Key = nil
		for name := range strings.SplitSeq(text, ",") {
			o.Key = append(o.Key, strings.TrimSpace(name))
		}
		return nil
	},
	"format":      func(o *StreamOptions, text string) error { return o.File.setFormat(text) },
	"delimiter":   func(o *StreamOptions, text string) error { return o.File.setDelimiter(text) },
	"decimal":     func(o *StreamOptions, text string) error { return o.File.setDecimal(text) },
	"header":      func(o *StreamOptions, text string) error { return o.File.setHeader(text) },
	"encoding":    func(o *StreamOptions, text string) error { return o.File.setEncoding(text) },
	"key_format":  setKeyFormat,
	"framed":      setFramed,
	"schema":      func(o *StreamOptions, text string) error { return setName(&o.Schema.Path, text) },
	"message":     func(o *StreamOptions, text string) error { return setName(&o.Schema.Message, text) },
	"subject":     func(o *StreamOptions, text string) error { return setName(&o.Schema.Subject, text) },
	"key_schema":  func(o *StreamOptions, text string) error { return setName(&o.KeySchema.Path, text) },
	"key_message": func(o *StreamOptions, text string) error { return setName(&o.KeySchema.Message, text) },
	"key_subject": func(o *StreamOptions, text string) error { return setName(&o.KeySchema.Subject, text) },
	"timestamp": func(o *StreamOptions, text string) error {
		o.Timestamp = text
		return nil
	},
	"time_unit": func(o *StreamOptions, text string) error {
		units := []string{"s", "ms", "us", "ns"}
		word, err := choose(text, units...)
		o.Times.Unit = value.Seconds + value.TimeUnit(max(slices.Index(units, word), 0))
		return err
	},
	"time_format": func(o *StreamOptions, text string) (err error) {
		o.Times.Format, err = value.NewTimeFormat(text)
		return err
	},
	"time_zone": func(o *StreamOptions, text string) (err error) {
		o.Times.Zone, err = value.FindZoneOrOffset(text)
		return err
	},
	"lateness":   func(o *StreamOptions, text string) error { return setDuration(&o.Lateness, text, 0, "") },
	"idle":       func(o *StreamOptions, text string) error { return setDuration(&o.Idle, text, 0, "off") },
	"quiet":      func(o *StreamOptions, text string) error { return setDuration(&o.Quiet, text, 0, "off") },
	"max_future": func(o *StreamOptions, text string) error { return setDuration(&o.MaxFuture, text, 0, "off") },
	"start":      setStart,
	"history": func(o *StreamOptions, text string) error {
		if o.History = text; text == "" || text == "-" {
			return errors.New("it must name a file, or several by a pattern")
		}
		return nil
	},
	"history_until": func(o *StreamOptions, text string) (err error) {
		if o.HistoryUntil, err = (value.TimeReader{Zone: o.Times.Zone}).Parse([]byte(text)); err != nil {
			return fmt.Errorf("%q is not a time such as '2025-03-10T00:00:00Z'", text)
		}
		return nil
	},
	"folder":        setFolder,
	"roll_interval": func(o *StreamOptions, text string) error { return setDuration(&o.RollInterval, text, 1, "") },
	"record_time": func(o *StreamOptions, text string) error {
		word, err := choose(text, "clock", "event")
		o.StampEventTime = word == "event"
		return err
	},
}

func setStart(o *StreamOptions, text string) error {
	word := strings.ToLower(strings.TrimSpace(text))
	if word == "earliest" || word == "latest" {
		o.Start = Start{Latest: word == "latest"}
	} else if ago, err := value.ParseDuration(strings.TrimSuffix(strings.TrimPrefix(word, "-"), "ago")); err == nil && word != "0" {
		o.Start = Start{Ago: &ago}
	} else if at, err := (value.TimeReader{Zone: o.Times.Zone}).Parse([]byte(text)); err == nil {
		o.Start = Start{At: &at}
	} else {
		return fmt.Errorf("%q is not 'earliest', 'latest', a time such as '2025-03-10T10:00:00Z', or a duration such as '1 hour ago'", text)
	}
	return nil
}
