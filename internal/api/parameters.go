package api

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/suggest"
)

// parameters are those of a URL. The first mistake met in reading them is kept in err.
type parameters struct {
	values url.Values
	err    error
}

// readParameters refuses unknown names: a misspelt dry_run must not be a real run.
func readParameters(query string, known []string) (*parameters, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, Errorf(Invalid, "the URL's parameters are malformed (%v); in a value, write %% as %%25 and ; as %%3B", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			return nil, unknown("parameter", name, known)
		}
	}
	return &parameters{values: values}, nil
}

func unknown(what, name string, known []string) error {
	if len(known) == 0 {
		return Errorf(Invalid, "unknown %s %s; this route takes none", what, quote(name))
	}
	if near := suggest.Nearest(name, known); near != "" {
		return Errorf(Invalid, "unknown %s %s; did you mean %s?", what, quote(name), near)
	}
	return Errorf(Invalid, "unknown %s %s; this route takes %s", what, quote(name), strings.Join(known, ", "))
}

func (p *parameters) refuse(format string, args ...any) {
	if p.err == nil {
		p.err = Errorf(Invalid, format, args...)
	}
}

func (p *parameters) text(name string) string {
	if n := len(p.values[name]); n > 1 {
		p.refuse("the parameter %s is given %d times, and takes one value", name, n)
	}
	return p.values.Get(name)
}

// flag is true for a name with no value.
func (p *parameters) flag(name string) bool {
	text := p.text(name)
	if text == "" {
		return p.values.Has(name)
	}
	on, err := strconv.ParseBool(text)
	if err != nil {
		p.refuse("the parameter %s must be true or false, not %s", name, quote(text))
	}
	return on
}

// count is 0 if the parameter is absent or empty.
func (p *parameters) count(name string, most int) int {
	text := p.text(name)
	if text == "" {
		return 0
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > most {
		p.refuse("the parameter %s must be a whole number from 0 to %d, not %s", name, most, quote(text))
	}
	return n
}

// pairs adds each NAME=VALUE to a map, which may be nil.
func (p *parameters) pairs(name string, to map[string]string) map[string]string {
	for _, pair := range p.values[name] {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			p.refuse("the parameter %s is written %s=NAME=VALUE, and %s is not NAME=VALUE", name, name, quote(pair))
		}
		if to == nil {
			to = map[string]string{}
		}
		to[key] = value
	}
	return to
}
