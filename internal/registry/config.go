package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/properties"
)

const (
	prefix         = "schema.registry."
	requestTimeout = 10 * time.Second
	// maxAnswerBytes leaves room for the largest schema, escaped.
	maxAnswerBytes = 4 * format.MaxSchemaBytes
	maxURLs        = 20
)

// Dialer replaces the network.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// New returns nil if neither urls nor the properties name a registry. It does not connect. dial may be nil.
func New(urls string, s properties.Set, dial Dialer) (*Client, error) {
	addresses, err := parseURLs(cmp.Or(urls, s.Get(prefix+"url")))
	if err != nil && urls == "" {
		return nil, s.Errorf(prefix+"url", "%w", err)
	} else if err != nil {
		return nil, fmt.Errorf("--schema-registry: %w", err)
	} else if len(addresses) == 0 {
		return nil, nil
	}
	c := &Client{schemas: map[uint32]*format.Schema{}, doubted: map[uint32]bool{}}
	if err := c.readWriting(s); err != nil {
		return nil, err
	}
	transport, err := newTransport(s, dial)
	if err != nil {
		return nil, err
	}
	c.http = &http.Client{Transport: limited{transport}, Timeout: requestTimeout, CheckRedirect: refuseRedirect}
	c.transport = transport
	authorise, err := newAuthoriser(s, c.http)
	if err != nil {
		return nil, err
	}
	var shown []string
	for _, u := range addresses {
		user := u.User
		u.User = nil
		api, err := sr.NewClient(sr.URLs(u.String()), sr.HTTPClient(c.http), sr.UserAgent("weir"), sr.PreReq(func(r *http.Request) error {
			if password, _ := user.Password(); user != nil {
				r.SetBasicAuth(user.Username(), password)
			}
			return authorise(r)
		}))
		if err != nil {
			return nil, err
		}
		c.servers, shown = append(c.servers, api), append(shown, u.String())
	}
	c.name = "the Schema Registry at " + strings.Join(shown, ",")
	return c, nil
}

// CheckURLs says what is wrong with a list of them.
func CheckURLs(urls string) error {
	_, err := parseURLs(urls)
	return err
}

// parseURLs never quotes one, since it may hold a password.
func parseURLs(list string) (all []*url.URL, err error) {
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r <= ' ' }) {
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(text, "?#") || strings.Contains(u.Path, "@") {
			return nil, errors.New("expected URLs such as http://localhost:8081, with commas between; in a password, write / , ? # and % as %2F, %2C, %3F, %23 and %25")
		}
		if all = append(all, u); len(all) > maxURLs {
			return nil, fmt.Errorf("there are more URLs than the limit of %d", maxURLs)
		}
	}
	return all, nil
}

func (c *Client) readWriting(s properties.Set) error {
	register, err := s.Choice(spelling(s, "auto.register.schemas"), "true", "false")
	if err != nil {
		return err
	}
	latest, err := s.Choice(spelling(s, "use.latest.version"), "false", "true")
	c.registers, c.usesLatest = register == "true", latest == "true"
	return err
}

// spelling is the key as it is given: Confluent's clients take most of them with the prefix or without.
func spelling(s properties.Set, key string) string { return cmp.Or(s.First(prefix+key), key) }

func newTransport(s properties.Set, dial Dialer) (*http.Transport, error) {
	// Confluent's clients for Python and Go take the registry's certificates under the brokers' keys.
	tlsPrefix := ""
	for key := range s {
		if strings.HasPrefix(key, prefix+"ssl.") || strings.HasPrefix(key, prefix+"enable.ssl.") {
			tlsPrefix = prefix
		}
	}
	config, err := s.TLS(tlsPrefix)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: config, DialContext: dial, MaxIdleConnsPerHost: parallelRequests, IdleConnTimeout: requestTimeout}
	if dial == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return transport, nil
}

// refuseRedirect keeps credentials from going anywhere but where they were given for.
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// limited cuts an answer short at maxAnswerBytes.
type limited struct{ http.RoundTripper }

func (l limited) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := l.RoundTripper.RoundTrip(r)
	if err == nil {
		answer.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(answer.Body, maxAnswerBytes), answer.Body}
	}
	return answer, err
}
