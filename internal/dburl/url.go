// Package dburl reads the URLs of PostgreSQL databases, and keeps their passwords out of messages.
// It does no I/O, and none of its errors repeats any part of a URL that could be a password.
package dburl

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPort = "5432"
	maxBytes    = 4 << 10
)

// URL is a database, and how to connect to it.
type URL struct {
	// Address is empty only in the zero URL. It says which database and user are meant, and nothing else.
	Address string
	// PasswordFile is the parameter password_file.
	PasswordFile string
	// Tuned means that it has parameters that are no part of the Address.
	Tuned bool

	password, connection string
}

// String gives the Address, so that printing a URL shows no password.
func (u URL) String() string { return u.Address }

// Password is the one in an operator's URL, if it has any.
func (u URL) Password() string { return u.password }

// Connection is the URL for the driver, with no password.
func (u URL) Connection() string { return u.connection }

// ErrPassword is the mistake of a password where others would see it.
var ErrPassword = errors.New("it must not hold a password; set PGPASSWORD, use a .pgpass file, or add ?password_file=PATH")

// errForm has no second at sign, up to which Redact would take the port for a password.
var errForm = errors.New("expected postgres://USER@HOST:PORT/DATABASE, with any at sign, slash or question mark inside a part percent-encoded")

// parameters are those that a URL in SQL may have.
var parameters = []string{
	"application_name", "channel_binding", "connect_timeout", "dbname", "host", "passfile", "password_file", "port", "require_auth",
	"ssl", "sslcert", "sslkey", "sslmode", "sslnegotiation", "sslrootcert", "sslsni", "target_session_attrs", "user",
}

// Parse reads a URL that will be stored and shown.
func Parse(text string) (URL, error) { return parse(text, false) }

// ParseTrusted reads an operator's URL, which may have a password and any parameter.
func ParseTrusted(text string) (URL, error) { return parse(text, true) }

// Starts reports whether text starts as a URL does.
func Starts(text string) bool {
	return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
}

// parse does not use url.Parse, which refuses a list of hosts, and quotes the password in its errors.
func parse(text string, trusted bool) (u URL, err error) {
	switch {
	case len(text) > maxBytes:
		return u, fmt.Errorf("it is longer than the limit of %d bytes", maxBytes)
	case !trusted && (namesPassword.MatchString(text) || !Starts(text) && userinfo.MatchString(text)):
		return u, ErrPassword
	case !Starts(text) || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }):
		return u, errForm
	}
	_, rest, _ := strings.Cut(text, "://")
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	user, password, hasPassword := strings.Cut(authority[:max(at, 0)], ":")
	stray := strings.Contains(path, "@") || at < 0 && strings.Contains(query, "@") && strings.Contains(authority, ":")
	if !trusted && (hasPassword || strings.Contains(strings.ToLower(user), "%3a") || stray && strings.Contains(authority, ":")) {
		return u, ErrPassword
	}
	d := decoder{failed: stray}
	given := map[string]string{"user": d.decode(user), "dbname": d.decode(path), "password": d.decode(password)}
	given["host"], given["port"] = d.hosts(authority[at+1:])
	var kept []string
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		name, value = d.decode(name), d.decode(value)
		_, own := given[name]
		switch {
		case trusted:
		case namesPassword.MatchString("?" + name + "=" + value):
			return u, ErrPassword
		case !slices.Contains(parameters, name):
			return u, fmt.Errorf("it has a parameter that is not one of %s", strings.Join(parameters, ", "))
		}
		switch {
		case own:
			given[name] = value
		case name == "password_file":
			u.PasswordFile, u.Tuned = value, true
		default:
			kept, u.Tuned = append(kept, escape(name)+"="+escape(value)), true
		}
	}
	if u.Address = d.address(given); d.failed {
		return URL{}, errForm
	}
	for _, name := range []string{"host", "port", "user", "dbname"} {
		if strings.Trim(given[name], ",") != "" {
			kept = append(kept, name+"="+escape(given[name]))
		}
	}
	u.password, u.connection = given["password"], "postgres://?"+strings.Join(kept, "&")
	return u, nil
}

// escape writes a space as %20, since PostgreSQL takes a plus sign as it is.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// decoder notes that some part was wrong, without saying which.
type decoder struct{ failed bool }

func (d *decoder) decode(text string) string {
	decoded, err := url.PathUnescape(text)
	d.failed = d.failed || err != nil || strings.ContainsRune(decoded, 0)
	return decoded
}

// hosts gives two lists with commas between, as the parameters host and port have them.
func (d *decoder) hosts(authority string) (hosts, ports string) {
	for item := range strings.SplitSeq(authority, ",") {
		host, port, err := net.SplitHostPort(item)
		if err != nil {
			host = strings.TrimSuffix(strings.TrimPrefix(item, "["), "]")
			d.failed = d.failed || host == item && strings.Contains(item, ":")
		}
		if port != "" {
			d.checkPort(port) // a parameter may yet replace it
		}
		hosts, ports = hosts+","+d.decode(host), ports+","+port
	}
	return hosts[1:], ports[1:]
}

func (d *decoder) checkPort(text string) string {
	port, err := strconv.ParseUint(text, 10, 16)
	d.failed = d.failed || err != nil || port == 0
	return strconv.FormatUint(port, 10)
}

// address spells a database in one way, whichever way it was given.
func (d *decoder) address(given map[string]string) string {
	hosts, ports := strings.Split(given["host"], ","), strings.Split(given["port"], ",")
	d.failed = d.failed || len(ports) > 1 && len(ports) != len(hosts)
	for i, host := range hosts {
		if !strings.HasPrefix(host, "/") { // the folder of a socket
			host = strings.ToLower(host)
		}
		hosts[i] = net.JoinHostPort(strings.ReplaceAll(escape(host), "%3A", ":"), d.checkPort(cmp.Or(ports[min(i, len(ports)-1)], defaultPort)))
	}
	user := escape(given["user"])
	if user != "" {
		user += "@"
	}
	return "postgres://" + user + strings.Join(hosts, ",") + "/" + escape(given["dbname"])
}
