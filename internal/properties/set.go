// Package properties reads Kafka client properties, in Java's form or librdkafka's, and the certificates and keys that they name.
//
// Any value may be a secret, so errors and warnings name a key and its place, and quote a value only if it is a path or a choice.
package properties

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Set is the properties of one client. The zero Set is empty, and cannot be added to.
type Set map[string]entry

type entry struct {
	value string
	// place is a file and a line, or a flag. It is empty for the Go API.
	place string
}

// aliases are librdkafka's second names, which would otherwise not replace the first.
var aliases = map[string]string{
	"sasl.mechanisms":      "sasl.mechanism",
	"metadata.broker.list": "bootstrap.servers",
}

// FromMap is the Set of plain keys and values.
func FromMap(values map[string]string) Set {
	s := Set{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		s.put(key, values[key], "")
	}
	return s
}

// put trims the value, as both Java's client and kcat do.
func (s Set) put(key, value, place string) {
	if key = strings.TrimSpace(key); aliases[key] != "" {
		key = aliases[key]
	}
	s[key] = entry{strings.TrimSpace(value), place}
}

// Add takes KEY=VALUE as it stands, with no escapes. It replaces any earlier value.
func (s Set) Add(pair, place string) error {
	key, value, found := strings.Cut(pair, "=")
	if !found || strings.TrimSpace(key) == "" {
		return fmt.Errorf("%s: expected KEY=VALUE, such as security.protocol=SSL", place)
	}
	s.put(key, value, place)
	return nil
}

// Map gives the keys and values, for FromMap.
func (s Set) Map() map[string]string {
	values := make(map[string]string, len(s))
	for key, e := range s {
		values[key] = e.value
	}
	return values
}

// Get is a key's value, or "" if it has none.
func (s Set) Get(key string) string { return s[key].value }

// Has reports whether a key is given, even with no value.
func (s Set) Has(key string) bool {
	_, found := s[key]
	return found
}

// First is the first of the keys that has a value, or "" if none has.
func (s Set) First(keys ...string) string {
	for _, key := range keys {
		if s.Get(key) != "" {
			return key
		}
	}
	return ""
}

// List is a value's items, which have commas or spaces between them. No item can hold a #, so one starts a comment.
func (s Set) List(key string) []string {
	items, _, _ := strings.Cut(s.Get(key), "#")
	return strings.FieldsFunc(items, func(r rune) bool { return r == ',' || r <= ' ' })
}

// Choice is the choice that a key's value names, in any case, or the first if it has no value.
func (s Set) Choice(key string, choices ...string) (string, error) {
	for _, choice := range choices {
		if s.Get(key) == "" || strings.EqualFold(s.Get(key), choice) {
			return choice, nil
		}
	}
	last := len(choices) - 1
	err := s.Errorf(key, "expected %s or %s", strings.Join(choices[:last], ", "), choices[last])
	if strings.ContainsAny(s.Get(key), `#"';`) {
		err = fmt.Errorf("%w, with no quotes, semicolon or comment on its line", err)
	}
	return "", err
}

// Errorf is an error that starts with a key's place and name.
func (s Set) Errorf(key, format string, args ...any) error {
	return s.at(key, fmt.Errorf("%s: %w", key, fmt.Errorf(format, args...)))
}

func (s Set) at(key string, err error) error {
	if place := s[key].place; place != "" {
		return fmt.Errorf("%s: %w", place, err)
	}
	return err
}

// Brokers are the addresses of bootstrap.servers.
func (s Set) Brokers() []string { return s.List("bootstrap.servers") }

// Protocol is security.protocol: PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.
func (s Set) Protocol() (string, error) {
	return s.Choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
}

func (s Set) keys() []string { return slices.Sorted(maps.Keys(s)) }
