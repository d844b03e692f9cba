// Package kafka is weir's edge to the brokers: topics, a reader and a transactional producer.
//
// franz-go supplies connections, authentication and the protocol. Fetching and producing use its
// raw requests, so that records stay packed (see package record), and so that the reader can tell
// a partition that is empty from one that is slow.
//
// A passing fault is retried, with backoff, until the context ends.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weir/weir/internal/security"
)

// ErrInterrupted marks a failure that a new client, starting from what was committed, can get past.
var ErrInterrupted = errors.New("interrupted")

const (
	connectTimeout = 6 * time.Second
	maxBackoff     = 2 * time.Second
	// A fault is reported once it has lasted quietRetries, and again every reportEvery.
	quietRetries = time.Second
	reportEvery  = 30 * time.Second
)

// Options say how to reach a cluster.
type Options struct {
	Brokers []string
	// Security is nil for plaintext.
	Security *security.Config
	// Prefix starts the names that are weir's own, so that a denial can give one ACL for them all. It may be empty.
	Prefix string
	// Dial replaces TCP, for simulations.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Notice hears of faults that are being retried, and of their end. It may be nil.
	Notice func(message string)
}

// Client is a connection to a cluster. It is safe for concurrent use.
type Client struct {
	options Options
	raw     *kgo.Client

	mu       sync.Mutex
	troubled int // calls that have reported a fault and not yet got past it
	reported time.Time
	trouble  string

	unreadable sync.Map // the topics whose configuration is known to be denied
}

func newRaw(o Options) (*kgo.Client, error) {
	// The versions before KIP-890's second part, which every supported broker speaks.
	versions := kversion.Stable()
	for key, version := range map[kmsg.Key]int16{
		kmsg.Produce: 11, kmsg.Fetch: 13, kmsg.InitProducerID: 4, kmsg.AddPartitionsToTxn: 3, kmsg.TxnOffsetCommit: 3, kmsg.EndTxn: 3,
	} {
		versions.SetMaxKeyVersion(key.Int16(), version)
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(o.Brokers...), kgo.ClientID(cmp.Or(o.Security.ClientID, "weir")), kgo.MaxVersions(versions), kgo.DisableClientMetrics(),
		kgo.Dialer(o.Security.Dialer(o.Dial)), kgo.RequestRetries(1), kgo.BrokerMaxReadBytes(1 << 30),
	}
	if o.Security.SASL != nil {
		options = append(options, kgo.SASL(o.Security.SASL))
	}
	return kgo.NewClient(options...)
}

// CheckBrokers reports a mistake in a list of addresses, without connecting.
func CheckBrokers(brokers []string) error {
	// Later errors, and the log, would repeat it.
	if slices.ContainsFunc(brokers, func(address string) bool { return strings.Contains(address, "@") }) {
		return errors.New("an address is HOST:PORT, with no user name or password")
	}
	return kgo.ValidateOpts(kgo.SeedBrokers(Addresses(brokers)...))
}

// Addresses drops the listener's name that Kafka's own tools allow before an address, as in SASL_SSL://kafka:9093.
func Addresses(brokers []string) (addresses []string) {
	for _, address := range brokers {
		if _, rest, found := strings.Cut(address, "://"); found {
			address = strings.TrimSuffix(rest, "/")
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// New returns a client that connects when it is first used.
func New(o Options) (*Client, error) {
	o.Brokers, o.Security = Addresses(o.Brokers), cmp.Or(o.Security, &security.Config{})
	raw, err := newRaw(o)
	return &Client{options: o, raw: raw}, err
}

// Trouble describes a fault that is being retried, or is empty if there is none.
func (c *Client) Trouble() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.troubled == 0 {
		return ""
	}
	return c.trouble
}

// Close ends the client's connections.
func (c *Client) Close() { c.raw.Close() }

// Sleep waits for d, and reports false if the context ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}

// final wraps an error that retry must return at once.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// passing reports whether the same request may succeed later. Anything but a broker's answer is
// a fault of the network.
func passing(err error) bool {
	var answer *kerr.Error
	if errors.As(err, &final{}) || errors.Is(err, kgo.ErrClientClosed) {
		return false
	}
	if errors.As(err, &answer) && !security.LoginFailed(err) { // a password may be put right on the brokers' side
		return answer.Retriable || errors.Is(answer, kerr.ConcurrentTransactions) || errors.Is(answer, kerr.ThrottlingQuotaExceeded)
	}
	return true
}

// retry calls try until it succeeds or fails for good. what completes "cannot ...", and needs are the ACLs that it takes.
func (c *Client) retry(ctx context.Context, what string, try func() error, needs ...ACL) error {
	f := fault{client: c, what: what}
	for {
		err := try()
		if err == nil || !passing(err) || !f.wait(ctx, err) {
			f.end(err == nil)
			if err != nil && ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				return fmt.Errorf("cannot %s: %w", what, c.explain(err, needs...))
			}
			return nil
		}
	}
}

// fault is one run of failures, with its backoff.
type fault struct {
	client   *Client
	what     string
	since    time.Time
	backoff  time.Duration
	reported bool
}

func (f *fault) wait(ctx context.Context, cause error) bool {
	if f.since.IsZero() {
		f.since, f.backoff = time.Now(), time.Millisecond
	}
	if c := f.client; time.Since(f.since) >= quietRetries && ctx.Err() == nil {
		c.mu.Lock()
		if c.trouble = fmt.Sprintf("cannot %s, retrying: %v", f.what, c.options.Security.Explain(cause)); c.troubled == 0 || time.Since(c.reported) >= reportEvery {
			c.reported = time.Now()
			c.notice(c.trouble)
		}
		if !f.reported {
			f.reported = true
			c.troubled++
		}
		c.mu.Unlock()
	}
	f.backoff = min(f.backoff*3/2, maxBackoff)
	return Sleep(ctx, f.backoff)
}

func (f *fault) end(recovered bool) {
	if c := f.client; f.reported {
		c.mu.Lock()
		if c.troubled--; c.troubled == 0 && recovered {
			c.notice("the brokers are answering again")
		}
		c.mu.Unlock()
	}
	f.since, f.reported = time.Time{}, false
}

func (c *Client) notice(message string) {
	if c.options.Notice != nil {
		c.options.Notice(message)
	}
}
