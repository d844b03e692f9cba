package properties

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/internal/suggest"
)

// maxUnknown is how many unknown keys get a warning each.
const maxUnknown = 20

// Resolve gives the properties that have an effect, with their references filled in, and warns of the rest.
// Resolving what it gives changes nothing and warns of nothing, unless a value came with a reference of its own.
func (s Set) Resolve() (used Set, warnings []string, err error) {
	used = Set{}
	var tuning []string
	unknown := 0
	for _, key := range s.keys() {
		d, isDecided := decided[key]
		switch reason := unenforceable[strings.TrimPrefix(key, registryPrefix)]; {
		case reason != "":
			if s.Get(key) != "" {
				return nil, nil, s.Errorf(key, "%s; remove the key to connect without it", reason)
			}
		case slices.Contains(generalKeys, key), slices.Contains(tlsKeys, key), slices.Contains(saslKeys, key), hasPrefix(key, registryPrefixes):
			if used[key], err = s.filled(key); err != nil {
				return nil, nil, err
			}
		case strings.HasPrefix(key, "config.providers"):
		case isDecided:
			if !slices.Contains(d.agrees, strings.ToLower(s.Get(key))) {
				warnings = append(warnings, s.Errorf(key, "ignored: %s", d.reason).Error())
			}
		case slices.Contains(tuningKeys, key), hasPrefix(key, tuningPrefixes) && looksLikeKey(key):
			tuning = append(tuning, key)
		default:
			warning, err := s.unknown(key)
			if err != nil {
				return nil, nil, err
			} else if unknown++; unknown <= maxUnknown {
				warnings = append(warnings, warning)
			} else if unknown == maxUnknown+1 {
				warnings = append(warnings, "there are more unknown keys; is this a file of Kafka client properties?")
			}
		}
	}
	if len(tuning) > 0 {
		warnings = append(warnings, s.at(tuning[0], errors.New(strings.Join(tuning, ", ")+": ignored: weir tunes its own clients")).Error())
	}
	idle, err := used.dropIdle()
	return used, append(warnings, idle...), err
}

// unknown quotes a key only if it looks like one: a stray line may be a password.
func (s Set) unknown(key string) (warning string, err error) {
	known := slices.Concat(generalKeys, tlsKeys, saslKeys, slices.Sorted(maps.Keys(decided)), tuningKeys)
	near := suggest.Nearest(key, known)
	if i := slices.IndexFunc(known, func(k string) bool { return strings.HasSuffix(key, "."+k) && strings.Contains(k, ".") }); near == "" && i >= 0 {
		near = known[i] // consumer.security.protocol, say
	}
	switch {
	case near == "security.protocol" && !s.Has(near) && !strings.EqualFold(s.Get(key), "PLAINTEXT"):
		return "", s.Errorf(key, "unknown key, and without security.protocol the connection would be plaintext; did you mean security.protocol?")
	case near != "" && (s.Get(key) != "" || looksLikeKey(key)):
		err = s.Errorf(key, "unknown key, ignored; did you mean %s?", near)
	case looksLikeKey(key) || plainWord().MatchString(key) && s.Get(key) != "":
		err = s.Errorf(key, "unknown key, ignored")
	default:
		err = s.at(key, errors.New("ignored: expected a property, such as security.protocol=SSL"))
	}
	return err.Error(), nil
}

var (
	dottedName = pattern(`^[a-z][a-z0-9_-]{0,40}(\.[a-zA-Z0-9_-]{1,40}){1,10}$`)
	plainWord  = pattern(`^[a-z_-]{1,40}$`)
)

// pattern compiles on first use, to keep the work out of every start.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

func looksLikeKey(key string) bool { return dottedName().MatchString(key) }

// dropIdle removes the keys that security.protocol leaves without effect. If it is not given, that is surely an oversight.
func (s Set) dropIdle() (warnings []string, err error) {
	protocol, err := s.Protocol()
	if err != nil {
		return nil, err
	}
	if s.Get("security.protocol") == "" {
		if key := s.First("sasl.jaas.config", "sasl.username", "sasl.password", "sasl.mechanism"); key != "" {
			return nil, s.Errorf(key, "it has no effect without security.protocol; add security.protocol=SASL_SSL, or SASL_PLAINTEXT if the brokers have no TLS")
		} else if key := s.First(slices.Concat(trustKeys, certificateKeys)...); key != "" {
			return nil, s.Errorf(key, "it has no effect without security.protocol; add security.protocol=SSL")
		}
	}
	drop := func(keys []string, what string) {
		if key := s.First(keys...); key != "" {
			warnings = append(warnings, s.Errorf(key, "ignored, like all that is about %s, because security.protocol is %s", what, protocol).Error())
		}
		maps.DeleteFunc(s, func(key string, _ entry) bool { return slices.Contains(keys, key) })
	}
	// A registry may use the certificates though the brokers do not.
	if !strings.HasSuffix(protocol, "SSL") && !s.Has("schema.registry.url") {
		drop(tlsKeys, "TLS")
	}
	if !strings.HasPrefix(protocol, "SASL") && !strings.EqualFold(s.Get("basic.auth.credentials.source"), "SASL_INHERIT") {
		drop(saslKeys, "SASL")
	}
	return warnings, nil
}
