package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/security"
)

const (
	connection  = "connection"
	credentials = "credentials"
)

// connect reports whether there is a client to go on with.
func (e *exam) connect(ctx context.Context) bool {
	client, err := kafka.Connect(ctx, e.Kafka)
	if err == nil {
		err = e.step(ctx, func(ctx context.Context) (err error) {
			e.brokers, err = client.Brokers(ctx)
			return err
		})
		if err != nil {
			client.Close()
		}
	}
	if err != nil {
		name := connection
		if security.CredentialsRefused(err) {
			name = credentials
		}
		e.report(ctx, e.failure(ctx, name, err))
		return false
	}
	e.client = client
	e.report(ctx, Check{connection, OK, fmt.Sprintf("reached %s with %s", strings.Join(e.Kafka.Brokers, ","), e.Kafka.Security.Protocol()), ""})
	e.report(ctx, checkCredentials(e.Kafka.Security, e.now()))
	return true
}

// checkCredentials describes those that a broker has accepted.
func checkCredentials(c *security.Config, now time.Time) Check {
	const renewWithin = 14 * 24 * time.Hour
	check, certificate := Check{Name: credentials, Result: OK}, c.Certificate()
	switch {
	case c.SASL != nil:
		check.Detail = "logged in with " + c.SASL.Name()
	case certificate != nil:
		check.Detail = "offered a certificate"
	default:
		check.Detail = "none are given"
	}
	if principal := c.Principal(); principal != "" {
		check.Detail += "; the principal is " + principal
	}
	if certificate != nil && certificate.NotAfter.Sub(now) < renewWithin {
		check.Result, check.Fix = Warning, "Renew it."
		check.Detail += "; the certificate is valid only until " + certificate.NotAfter.UTC().Format(time.RFC3339)
	} else if c.SASL != nil && !c.UsesTLS() && !strings.HasPrefix(c.SASL.Name(), "SCRAM") {
		check.Result, check.Fix = Warning, "Use a listener that has TLS, and security.protocol=SASL_SSL."
		check.Detail += "; the secret crosses the network unencrypted"
	}
	return check
}

// checkBrokers tries every address that the cluster advertises, which need not be those that weir was given.
func (e *exam) checkBrokers(ctx context.Context) (passed bool) {
	checks := make([]Check, len(e.brokers))
	var all sync.WaitGroup
	for i, b := range e.brokers {
		all.Go(func() { checks[i] = e.checkBroker(ctx, b) })
	}
	all.Wait()
	for _, c := range checks {
		e.report(ctx, c)
	}
	return !slices.ContainsFunc(checks, func(c Check) bool { return c.Result == Failed })
}

func (e *exam) checkBroker(ctx context.Context, b kafka.Broker) Check {
	ctx, cancel := context.WithTimeout(ctx, e.patience)
	defer cancel()
	name := fmt.Sprint("broker ", b.ID)
	switch release, supported, err := e.client.Version(ctx, b.ID); {
	case err != nil:
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return Check{name, Failed, fmt.Sprintf("it is advertised as %s, and does not answer there: %s", b.Address, cause),
			"Make that address reachable from here, or correct the broker's advertised.listeners."}
	case !supported:
		return Check{name, Failed, fmt.Sprintf("%s has no topic ids or no transactions (it looks like Kafka %s)", b.Address, release),
			"Upgrade the brokers: weir is tested on Apache Kafka 3.9 and 4.4."}
	default:
		return Check{name, OK, fmt.Sprintf("%s answers, and looks like Kafka %s", b.Address, release), ""}
	}
}
