package sql

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that time_zone means the same on every host

	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// Durations are milliseconds, or one of these.
const (
	Off     = -1
	Default = -2 // depends on where the query reads or writes
	Auto    = -3
)

// Limits on settings.
const (
	MaxShards     = 1024
	MaxPartitions = 10000
)

// Guarantee says what a crash can do to the output.
type Guarantee string

// The guarantees.
const (
	ExactlyOnce Guarantee = "exactly-once"
	AtLeastOnce Guarantee = "at-least-once"
	AtMostOnce  Guarantee = "at-most-once"
)

// Settings belong to a query.
type Settings struct {
	BatchSize          int
	MaxDelay           int64
	AutoDelayFloor     int64
	AutoDelayCeiling   int64
	Guarantee          Guarantee
	FailOnError        bool
	CheckpointInterval int64
	Shards             int // 0: as stored, or DefaultShards
}

// DefaultShards is the number of shards of a new query.
const DefaultShards = 16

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
	Lateness   int64
	Idle       int64
	Quiet      int64
	MaxFuture  int64
	Start      Start
	// StampEventTime gives written records their event time as their Kafka timestamp.
	StampEventTime bool
}

// Defaults are what SET has set so far.
type Defaults struct {
	settings Settings
	stream   StreamOptions
}

// NewDefaults returns weir's own defaults.
func NewDefaults() Defaults {
	return Defaults{
		Settings{BatchSize: 1000000, MaxDelay: Auto, AutoDelayFloor: 50, AutoDelayCeiling: 2000, Guarantee: ExactlyOnce, CheckpointInterval: 30000},
		StreamOptions{Lateness: Default, Idle: 5000, Quiet: Default, MaxFuture: 3600000},
	}
}

// unknownName is a mistake in an option's name, where any other error is in its value.
type unknownName struct{ error }

var notBuilt = []string{"time_format", "history", "history_until", "file", "state_ttl", "memory"}

// Set changes a setting, or the default of a stream option.
func (d *Defaults) Set(name, text string) error {
	name = strings.ToLower(name)
	if set, ok := settings[name]; ok {
		return prefixed(name, set(&d.settings, text))
	}
	if name == "topic" {
		return unknownName{errors.New("topic belongs to one stream; give it in CREATE STREAM ... WITH (topic = '...')")}
	}
	return d.stream.set(name, text, slices.Sorted(maps.Keys(settings)))
}

func (o *StreamOptions) set(name, text string, alsoKnown []string) error {
	name = strings.ToLower(name)
	if set, ok := streamOptions[name]; ok {
		return prefixed(name, set(o, text))
	}
	if slices.Contains(notBuilt, name) {
		return unknownName{fmt.Errorf("%s is not supported yet", name)}
	}
	if _, ok := settings[name]; ok {
		return unknownName{fmt.Errorf("%s is a setting of queries, not of a stream; write SET %[1]s = ... before the query", name)}
	}
	known := append(slices.Sorted(maps.Keys(streamOptions)), alsoKnown...)
	near := map[string]string{"kafka_topic": "topic", "value_format": "format", "auto.offset.reset": "start"}[name]
	if near == "" {
		near = suggest.Nearest(name, known)
	}
	if near != "" {
		return unknownName{fmt.Errorf("there is no option %q; did you mean %s?", name, near)}
	}
	return unknownName{fmt.Errorf("there is no option %q; the options are %s", name, strings.Join(known, ", "))}
}

func prefixed(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

var settings = map[string]func(s *Settings, text string) error{
	"batch_size":          func(s *Settings, text string) error { return setCount(&s.BatchSize, text, 1e9) },
	"shards":              func(s *Settings, text string) error { return setCount(&s.Shards, text, MaxShards) },
	"max_delay":           func(s *Settings, text string) error { return setDuration(&s.MaxDelay, text, 0, "auto") },
	"auto_delay_floor":    func(s *Settings, text string) error { return setDuration(&s.AutoDelayFloor, text, 1, "") },
	"auto_delay_ceiling":  func(s *Settings, text string) error { return setDuration(&s.AutoDelayCeiling, text, 1, "") },
	"checkpoint_interval": func(s *Settings, text string) error { return setDuration(&s.CheckpointInterval, text, 1, "") },
	"guarantee": func(s *Settings, text string) error {
		word, err := choose(strings.ReplaceAll(text, "_", "-"), string(ExactlyOnce), string(AtLeastOnce), string(AtMostOnce))
		s.Guarantee = Guarantee(word)
		return err
	},
	"on_error": func(s *Settings, text string) error {
		word, err := choose(strings.ReplaceAll(text, "_", "-"), "dead-letter", "fail")
		s.FailOnError = word == "fail"
		return err
	},
	"topology": func(_ *Settings, text string) error {
		return only(text, []string{"auto", "single"}, "broadcast", "shuffle")
	},
}

var streamOptions = map[string]func(o *StreamOptions, text string) error{
	"topic": func(o *StreamOptions, text string) error {
		o.Topic = text
		return CheckTopic(text)
	},
	"partitions": func(o *StreamOptions, text string) error { return setCount(&o.Partitions, text, MaxPartitions) },
	"key": func(o *StreamOptions, text string) error {
		o.Key = nil
		for name := range strings.SplitSeq(text, ",") {
			o.Key = append(o.Key, strings.TrimSpace(name))
		}
		return nil
	},
	"format": func(_ *StreamOptions, text string) error {
		return only(text, []string{"json"}, "csv", "avro", "protobuf", "raw")
	},
	"key_format": func(_ *StreamOptions, text string) error {
		return only(text, []string{"raw"}, "json", "csv", "avro", "protobuf", "int", "long")
	},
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
	"time_zone": func(o *StreamOptions, text string) (err error) {
		if o.Times.Zone, err = time.LoadLocation(text); err != nil || text == "Local" {
			return fmt.Errorf("%q is not a time zone such as 'UTC' or 'Europe/Berlin'", text)
		}
		return nil
	},
	"lateness":   func(o *StreamOptions, text string) error { return setDuration(&o.Lateness, text, 0, "") },
	"idle":       func(o *StreamOptions, text string) error { return setDuration(&o.Idle, text, 0, "off") },
	"quiet":      func(o *StreamOptions, text string) error { return setDuration(&o.Quiet, text, 0, "off") },
	"max_future": func(o *StreamOptions, text string) error { return setDuration(&o.MaxFuture, text, 0, "off") },
	"start":      setStart,
	"record_time": func(o *StreamOptions, text string) error {
		word, err := choose(text, "clock", "event")
		o.StampEventTime = word == "event"
		return err
	},
}

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTopic applies Kafka's rule for topic names.
func CheckTopic(name string) error {
	if !legalTopic.MatchString(name) || name == "." || name == ".." {
		return fmt.Errorf("%q cannot name a Kafka topic: use up to 249 ASCII letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

func choose(text string, choices ...string) (string, error) {
	if word := strings.ToLower(strings.TrimSpace(text)); slices.Contains(choices, word) {
		return word, nil
	}
	return "", fmt.Errorf("%q is not one of '%s'", text, strings.Join(choices, "', '"))
}

func only(text string, built []string, planned ...string) error {
	if word, err := choose(text, planned...); err == nil {
		return fmt.Errorf("'%s' is not supported yet", word)
	}
	_, err := choose(text, built...)
	return err
}

func setCount(into *int, text string, most int) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 || n > most {
		return fmt.Errorf("%q is not a whole number from 1 to %d", text, most)
	}
	*into = n
	return nil
}

// setDuration also takes special, if that is "off" or "auto".
func setDuration(into *int64, text string, least int64, special string) (err error) {
	if special != "" && strings.EqualFold(strings.TrimSpace(text), special) {
		*into = map[string]int64{"off": Off, "auto": Auto}[special]
		return nil
	}
	if *into, err = value.ParseDuration(text); err == nil && *into < least {
		return errors.New("it cannot be zero")
	}
	if err != nil && special != "" {
		return fmt.Errorf("%w, or '%s'", err, special)
	}
	return err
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
