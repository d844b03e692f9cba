package sql

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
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

// Defaults are what SET has set so far.
type Defaults struct {
	settings Settings
	stream   StreamOptions
	given    given // of the settings
}

// given is options as they were written, by name. It is never changed in place, so copies can share it.
type given map[string]string

func (g given) with(name, text string) given {
	more := given{}
	maps.Copy(more, g)
	more[name] = text
	return more
}

// NewDefaults returns weir's own defaults.
func NewDefaults() Defaults {
	return Defaults{
		settings: Settings{BatchSize: 1000000, MaxDelay: Auto, AutoDelayFloor: 50, AutoDelayCeiling: 2000, Guarantee: ExactlyOnce, CheckpointInterval: 30000},
		stream:   StreamOptions{Lateness: Default, Idle: 5000, Quiet: Default, MaxFuture: 3600000},
	}
}

// unknownName is a mistake in an option's name, where any other error is in its value.
type unknownName struct{ error }

// SetAll has the effect of SET statements.
func (d *Defaults) SetAll(set map[string]string) error {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(set))) { // time_zone before start
		if err := d.Set(name, set[name]); err != nil {
			return err
		}
	}
	return nil
}

// Set changes a setting, or the default of a stream option.
func (d *Defaults) Set(name, text string) error {
	name = strings.ToLower(name)
	if set, ok := settings[name]; ok {
		d.given = d.given.with(name, text)
		return prefixed(name, set(&d.settings, text))
	}
	if slices.Contains([]string{"topic", "file", "folder", "roll_interval", "history", "history_until"}, name) || slices.Contains(ownSchemaOptions, name) || databaseOptions[name] != nil {
		return unknownName{fmt.Errorf("%s belongs to one stream or table; give it in its WITH (%[1]s = '...')", name)}
	}
	return d.stream.set(name, text, slices.Sorted(maps.Keys(settings)))
}

func (o *StreamOptions) set(name, text string, alsoKnown []string) error {
	name = strings.ToLower(name)
	if set, ok := streamOptions[name]; ok {
		o.given = o.given.with(name, text)
		return prefixed(name, set(o, text))
	}
	if _, ok := settings[name]; ok {
		return unknownName{fmt.Errorf("%s is a setting of queries, not of a stream; write SET %[1]s = ... before the query", name)}
	}
	if slices.Contains([]string{"user", "username", "password"}, name) {
		return unknownName{fmt.Errorf("there is no option %q; a database's user is part of its url, and its password comes from PGPASSWORD or the url's password_file", name)}
	}
	known := append(slices.Sorted(maps.Keys(streamOptions)), alsoKnown...)
	near := map[string]string{"kafka_topic": "topic", "value_format": "format", "auto.offset.reset": "start", "table-name": "table"}[name]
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

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTopic applies Kafka's rule for topic names.
func CheckTopic(name string) error {
	if !legalTopic.MatchString(name) || name == "." || name == ".." {
		return fmt.Errorf("%q cannot name a Kafka topic: use up to 249 ASCII letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// CheckCluster is the rule for the name that internal topics start with.
func CheckCluster(name string) error {
	const longest = 50
	if CheckTopic(name) != nil || len(name) > longest {
		return fmt.Errorf("%q is not a name of up to %d ASCII letters, digits, dots, dashes and underscores", name, longest)
	}
	return nil
}

func choose(text string, choices ...string) (string, error) {
	if word := strings.ToLower(strings.TrimSpace(text)); slices.Contains(choices, word) {
		return word, nil
	}
	return "", fmt.Errorf("%q is not one of '%s'", text, strings.Join(choices, "', '"))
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
