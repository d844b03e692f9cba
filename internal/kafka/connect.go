package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/security"
)

// advertisedTimeout is how long Connect waits to hear whether the brokers' own addresses accept it.
const advertisedTimeout = 2 * time.Second

// Connect is New, but fails within seconds if no broker answers, and at once if one refuses the certificate or the login.
func Connect(ctx context.Context, o Options) (*Client, error) {
	c, err := New(o)
	if err != nil {
		return nil, err
	}
	if len(o.Brokers) > 0 {
		err = c.options.Security.Prepare(ctx, c.options.Brokers[0])
	}
	if err == nil {
		err = c.reach(ctx)
	}
	if err == nil && c.options.Security.UsesTLS() {
		err = c.advertisedRefusal(ctx)
	}
	if err == nil {
		return c, nil
	}
	go c.Close() // it may wait for a dial that is still hanging
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, err
}

func (c *Client) reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// A plaintext port may take the start of a TLS handshake for a long request, and wait for the rest.
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	defer time.AfterFunc(quietRetries, func() {
		if err := c.diagnose(ctx); err != nil {
			refuse(err)
		}
	}).Stop()
	cause := errors.New("no answer")
	for ctx.Err() == nil {
		err := c.raw.Ping(ctx)
		if err == nil {
			return nil
		} else if err = c.options.Security.Explain(err); security.Refused(err) {
			return err
		} else if ctx.Err() == nil {
			cause = err
		}
		if err := c.diagnose(ctx); err != nil {
			return err
		}
		Sleep(ctx, 200*time.Millisecond)
	}
	if err := context.Cause(ctx); security.Refused(err) {
		return err
	}
	advice := "Check the address, or start one to try with: weir broker"
	if failed, ok := errors.AsType[*net.OpError](cause); c.options.Security.Protocol() != "PLAINTEXT" && (!ok || failed.Op != "dial") {
		advice = "Check that the port is that of a listener for " + c.options.Security.Protocol()
	}
	return fmt.Errorf("cannot reach a Kafka broker at %s: %w\n%s", strings.Join(c.options.Brokers, ","), cause, advice)
}

// diagnose asks the brokers in turn, so that a wrong password costs few failed logins.
func (c *Client) diagnose(ctx context.Context) error {
	if c.options.Dial != nil {
		return nil
	}
	for _, address := range c.options.Brokers {
		if err := c.options.Security.Diagnose(ctx, address); err != nil {
			return err
		}
	}
	return nil
}

// advertisedRefusal catches a certificate that has the bootstrap address but not those that the brokers give for themselves.
func (c *Client) advertisedRefusal(ctx context.Context) (refusal error) {
	ctx, cancel := context.WithTimeout(ctx, advertisedTimeout)
	defer cancel()
	brokers := c.raw.DiscoveredBrokers()
	outcomes := make(chan error, len(brokers))
	for _, broker := range brokers {
		go func() {
			request := kmsg.NewPtrMetadataRequest()
			request.Topics = []kmsg.MetadataRequestTopic{}
			_, err := broker.Request(ctx, request)
			outcomes <- err
		}()
	}
	for range brokers {
		if err := c.options.Security.Explain(<-outcomes); err == nil {
			return nil
		} else if security.Refused(err) {
			refusal = fmt.Errorf("at the address that it advertises, %w", err)
		}
	}
	return refusal
}
