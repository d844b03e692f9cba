package sql

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// stream checks the statement's options, which override the defaults.
func (s *createStream) stream(defaults StreamOptions) *Stream {
	stream := &Stream{Name: s.name.text, Columns: s.columns, Options: defaults, Declared: true}
	options := &stream.Options
	places := map[string]int{}
	if i := slices.IndexFunc(s.options, func(o option) bool { return strings.EqualFold(o.name.text, "time_zone") }); i > 0 {
		s.options[0], s.options[i] = s.options[i], s.options[0] // first, since times are read in it
	}
	for _, o := range s.options {
		name := strings.ToLower(o.name.text)
		if _, twice := places[name]; twice {
			fail(o.name.at, "", "%s is given twice", name)
		}
		places[name] = o.value.at
		o.check(options.set(name, o.value.text, nil))
	}
	if s.checkDatabase(stream, places) {
		return stream
	}
	if at, given := places["file"]; given && !s.table {
		fail(at, "Give a stream's file with --input "+s.name.text+"=PATH.", "only a TABLE takes the file option")
	}
	s.checkFolder(options, places)
	s.checkHistory(options, places)
	stream.checkFormats(places, s.name.at)
	if _, given := places["timestamp"]; len(s.columns) == 0 && !s.table {
		if given {
			stream.ownTimestamp = options.Timestamp
		}
		return stream // setColumns checks the rest
	}
	stream.setPrimaryKey(s.primaryKey)
	if len(options.Key) == 0 {
		options.Key = stream.PrimaryKey
	}
	if at, given := places["timestamp"]; given {
		stream.setTimeColumn(options.Timestamp, at)
	} else {
		stream.adoptDefaultTimestamp()
	}
	for _, name := range options.Key {
		stream.column(name, max(places["key"], s.name.at))
	}
	return stream
}

func (s *createStream) checkHistory(options *StreamOptions, places map[string]int) {
	at, hasFiles := places["history"]
	untilAt, hasUntil := places["history_until"]
	switch start := options.Start; {
	case hasUntil && !hasFiles:
		fail(untilAt, "Add history = 'PATH'.", "history_until needs history, the files that have the records before it")
	case !hasFiles:
	case s.table:
		fail(at, "A table is read from the start of its topic, or from file = 'PATH'.", "only a STREAM takes the history option")
	case !hasUntil:
		fail(at, "Add history_until = 'TIME', with a time that both the files and the topic cover.", "history needs history_until, the time from which the topic takes over")
	case start.Latest || start.Ago != nil || start.At != nil && *start.At > options.HistoryUntil:
		fail(max(places["start"], at), "Leave start out, or give a time before history_until.", "start = '%s' could leave a gap after the history", options.given["start"])
	}
}

func findField(fields []value.Field, name string) int {
	if i := slices.IndexFunc(fields, func(f value.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f value.Field) bool { return strings.EqualFold(f.Name, name) })
}

func (s *Stream) column(name string, at int) value.Field {
	i := findField(s.Columns, name)
	if i < 0 {
		var names []string
		for _, f := range s.Columns {
			names = append(names, f.Name)
		}
		fail(at, columnHint(name, names), "stream %s has no column %q", s.Name, name)
	}
	return s.Columns[i]
}
