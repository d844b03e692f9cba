package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:" + defaultPort

const (
	defaultPort = "7470"
	dialTimeout = 5 * time.Second
	// A client waits a little longer than the server does, so as to hear its reason.
	answerTimeout  = changeTimeout + 15*time.Second
	silenceTimeout = 4 * heartbeat
	maxAnswerBytes = 1 << 30
	maxErrorBytes  = 8 << 20
	maxEventLine   = 128 << 20
)

// ErrUnreachable is wrapped by the errors that mean that no connection was made.
var ErrUnreachable = errors.New("cannot reach a weir server")

// ClientOptions say where a server is.
type ClientOptions struct {
	// Server is a URL, HOST:PORT, HOST or :PORT. Empty is DefaultAddress.
	Server, Token string
	// CAFile holds the PEM certificates to trust in place of the system's. With it, a Server with no scheme is https.
	CAFile string
	// Node is for calls between servers. It is the id of the one that is meant, and asks for its own part alone.
	// Roots, if there are any, are then the certificates to trust, and Dial replaces TCP.
	Node  string
	Roots *x509.CertPool
	Dial  func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client calls a server. It is safe for concurrent use. A refusal is an *Error, and no error shows the token or a password.
type Client struct {
	server string
	token  string
	node   string
	// user is for a proxy in front of a server that has no token.
	user *url.Userinfo
	http *http.Client
}

// NewClient checks the options, and does not connect.
func NewClient(o ClientOptions) (*Client, error) {
	server, err := parseServer(o)
	if err != nil {
		return nil, err
	}
	c := &Client{token: strings.TrimSpace(o.Token), user: server.User, node: o.Node}
	if strings.ContainsFunc(c.token, unicode.IsControl) {
		return nil, Errorf(Invalid, "the token must be one line of text")
	}
	server.User, server.Path = nil, strings.TrimSuffix(strings.TrimRight(server.Path, "/"), "/v1")
	c.server = server.String()

	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: 2 * dialTimeout, ResponseHeaderTimeout: answerTimeout, IdleConnTimeout: 30 * time.Second, MaxIdleConnsPerHost: 16,
	}
	if o.Node != "" {
		transport.Proxy, transport.TLSClientConfig = nil, &tls.Config{RootCAs: o.Roots}
	}
	if o.Dial != nil {
		transport.DialContext = o.Dial
	}
	if o.CAFile != "" {
		pem, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, Errorf(Invalid, "reading the certificates to trust: %v", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, Errorf(Invalid, "%s holds no PEM certificate", o.CAFile)
		}
	}
	// A redirect could take the token elsewhere, or turn a POST into a GET.
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c, nil
}

func parseServer(o ClientOptions) (*url.URL, error) {
	text := cmp.Or(strings.TrimSpace(o.Server), DefaultAddress)
	bare := !strings.Contains(text, "://")
	if bare && o.CAFile != "" {
		text = "https://" + text
	} else if bare {
		text = "http://" + text
	}
	// The text is not repeated: where it is malformed, there is no telling which part is a password.
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery+u.Fragment != "" || u.ForceQuery || strings.Contains(u.Path, "@") {
		return nil, Errorf(Invalid, "the server's address must look like %s or https://weir.example.com", DefaultAddress)
	}
	if bare || u.Hostname() == "" {
		u.Host = net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), cmp.Or(u.Port(), defaultPort))
	}
	return u, nil
}

// Server is the server's URL, fit to print.
func (c *Client) Server() string { return c.server }

// Close lets go of idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// send returns the body of a successful response of the wanted type.
func (c *Client) send(ctx context.Context, r request, wanted string) (io.ReadCloser, error) {
	if r.err != nil {
		return nil, r.err
	}
	target := c.server + r.path
	if query := r.parameters.Encode(); query != "" {
		target += "?" + query
	}
	out, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.body != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		out.Header.Set("Authorization", "Bearer "+c.token)
	} else if c.user != nil {
		password, _ := c.user.Password()
		out.SetBasicAuth(c.user.Username(), password)
	}
	response, err := c.http.Do(out)
	if err != nil {
		return nil, c.failure(ctx, err)
	}
	if response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), wanted) {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	return nil, c.refusal(response)
}

// failure explains an error of the connection.
func (c *Client) failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" && c.node == "" {
		return fmt.Errorf("%w at %s (%w); start one with `weir serve`, or give its address with --server", ErrUnreachable, c.server, op.Err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the certificate of %s is not trusted (%w); if it is your own, give it or its authority with --tls-ca", c.server, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("the server at %s does not use TLS; write its address with http://", c.server)
	}
	return fmt.Errorf("lost the connection to %s: %w", c.server, err)
}

// refusal explains a response that is not the one that was wanted. Only weir's own words are passed on: others may echo the request.
func (c *Client) refusal(response *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	status := strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
	var document errorDocument
	switch ours := json.Unmarshal(text, &document) == nil && document.Error != nil && document.Error.Message != ""; {
	case response.StatusCode == http.StatusUnauthorized && c.token == "":
		return Errorf(Unauthorized, "the server at %s needs a token; give it with --token-file or WEIR_TOKEN", c.server)
	case response.StatusCode == http.StatusUnauthorized:
		return Errorf(Unauthorized, "the server at %s refused the token; check --token-file or WEIR_TOKEN", c.server)
	case ours:
		return document.Error
	case response.StatusCode/100 == 3:
		where := "elsewhere"
		if to, err := response.Location(); err == nil {
			where = "to " + quote(to.Scheme+"://"+to.Host)
		}
		return fmt.Errorf("%s redirects %s, and redirects are not followed; give the server's own address with --server", c.server, where)
	case bytes.Contains(text, []byte("HTTP request to an HTTPS server")):
		return fmt.Errorf("the server at %s uses TLS; write its address with https://", c.server)
	case response.StatusCode >= http.StatusBadGateway:
		return Errorf(Unavailable, "%s answered %s; the weir server behind it may be down", c.server, status)
	}
	return fmt.Errorf("%s answered %s, but not as a weir server does; check --server", c.server, status)
}

func fetch[Document any](ctx context.Context, c *Client, r request) (document Document, err error) {
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	body, err := c.send(limited, r, "application/json")
	if err == nil {
		defer func() { _ = body.Close() }()
		var text []byte
		if text, err = io.ReadAll(io.LimitReader(body, maxAnswerBytes)); err != nil {
			err = c.failure(limited, err)
		} else if err = json.Unmarshal(text, &document); err != nil {
			err = fmt.Errorf("%s answered, but not as a weir server does (%w); check --server", c.server, err)
		}
	}
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = Errorf(Unavailable, "the server at %s did not answer within %v", c.server, answerTimeout)
	}
	return document, err
}

// follow reads server-sent events as this package writes them: a line for the kind, then one for the data.
func (c *Client) follow(ctx context.Context, r request, emit func(Event) error) error {
	body, err := c.send(ctx, r, "text/event-stream")
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	reader := bufio.NewScanner(watchedBody{body})
	reader.Buffer(make([]byte, 2*flushBytes), maxEventLine)
	var event Event
	for reader.Scan() && ctx.Err() == nil {
		field, value, _ := bytes.Cut(reader.Bytes(), []byte(": "))
		switch {
		case string(field) == "event" && string(value) != event.Kind:
			event.Kind = string(value)
		case string(field) == "data":
			event.Data = append(event.Data[:0], value...)
		case len(reader.Bytes()) > 0 || len(event.Data) == 0: // only a blank line shows that an event is whole
		case event.Kind == ErrorEvent:
			failure := &Error{}
			if json.Unmarshal(event.Data, failure) != nil {
				return Errorf(Internal, "the server sent an error that cannot be read")
			}
			return failure
		default:
			if err := emit(event); err != nil {
				return err
			}
			event.Data = event.Data[:0]
		}
	}
	if err := cmp.Or(reader.Err(), ctx.Err()); err != nil {
		return c.failure(ctx, err)
	}
	return nil
}

// watchedBody gives up on a server whose heartbeats have stopped. Time spent between reads does not count.
type watchedBody struct{ io.ReadCloser }

func (b watchedBody) Read(p []byte) (int, error) {
	watchdog := time.AfterFunc(silenceTimeout, func() { _ = b.Close() })
	n, err := b.ReadCloser.Read(p)
	if !watchdog.Stop() {
		err = fmt.Errorf("nothing came for %v", silenceTimeout)
	}
	return n, err
}
