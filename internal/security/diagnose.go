package security

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	probeTimeout = 2 * time.Second
	// maxProbeAnswer is below what a TLS record's first bytes read as, and above any cluster's list of brokers.
	maxProbeAnswer = 4 << 20
)

// Diagnose finds out why connecting failed, for a broker that expects something else most often just hangs up.
// It gives a Refusal only for what it has seen, and otherwise nil. No secret is sent other than as the properties say.
func (c Config) Diagnose(ctx context.Context, address string) error {
	address = withPort(address)
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	p := prober{ctx: ctx, address: address}
	plaintext := p.answers(kmsg.NewPtrApiVersionsRequest())
	switch {
	case plaintext && c.UsesTLS():
		return refusef(nil, "the broker at %s has no TLS on that port; use its TLS port, or set security.protocol=%s", address, protocol(false, c.SASL != nil))
	case !plaintext && !c.UsesTLS():
		if p.meetsTLS() {
			return refusef(nil, "the broker at %s expects TLS; set security.protocol to SSL or SASL_SSL, with -X or in a --command-config file", address)
		}
		return nil
	case c.UsesTLS():
		p.tls = c.tls.current()
		if connected, err := c.diagnoseTLS(p); !connected {
			return err
		}
	}
	return c.diagnoseLogin(p)
}

func (c Config) diagnoseTLS(p prober) (connected bool, refusal error) {
	asked, own := false, p.tls.GetClientCertificate
	p.tls = p.tls.Clone()
	p.tls.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if asked = true; own == nil {
			return &tls.Certificate{}, nil
		}
		return own(request)
	}
	_, err := p.askOnce(kmsg.NewPtrApiVersionsRequest())
	switch {
	case err == nil || Refused(err):
		return err == nil, err
	case asked && p.ctx.Err() == nil:
		return false, c.certificateRefused("the broker at "+p.address, err)
	case alert(err) != "":
		return false, refusef(err, "the broker at %s ended the TLS handshake (%s); check ssl.enabled.protocols and ssl.cipher.suites", p.address, alert(err))
	}
	return false, nil
}

func (c Config) diagnoseLogin(p prober) error {
	metadata := kmsg.NewPtrMetadataRequest()
	metadata.Version, metadata.Topics = 4, []kmsg.MetadataRequestTopic{}
	if open := p.answers(metadata); open && c.SASL != nil {
		return refusef(nil, "the broker at %s has no SASL on that port; use its SASL port, or set security.protocol=%s", p.address, protocol(c.UsesTLS(), false))
	} else if open {
		return nil
	}
	answer, err := p.askOnce(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "NONE"})
	if err != nil {
		return nil
	}
	switch offered := answer.(*kmsg.SASLHandshakeResponse).SupportedMechanisms; {
	case len(offered) == 0:
		return nil
	case c.SASL == nil:
		return refusef(nil, "the broker at %s expects a login; set security.protocol=%s, the credentials, and sasl.mechanism to one of %q",
			p.address, protocol(c.UsesTLS(), true), strings.Join(offered, ", "))
	case !slices.Contains(offered, c.SASL.Name()):
		return refusef(nil, "the broker at %s does not offer %s; set sasl.mechanism to one of %q", p.address, c.SASL.Name(), strings.Join(offered, ", "))
	}
	return c.tryLogin(p)
}

func (c Config) tryLogin(p prober) error {
	conn, err := p.dial()
	if err != nil {
		return nil
	}
	defer func() { _ = conn.Close() }()
	if _, err := ask(conn, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: c.SASL.Name()}); err != nil {
		return nil
	}
	session, message, err := c.SASL.Authenticate(p.ctx, p.address)
	for done := false; err == nil && !done; {
		var answer kmsg.Response
		if answer, err = ask(conn, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: message}); err == nil {
			step := answer.(*kmsg.SASLAuthenticateResponse)
			if err = kerr.ErrorForCode(step.ErrorCode); err == nil {
				done, message, err = session.Challenge(step.SASLAuthBytes)
			}
		}
	}
	if err = c.Explain(err); Refused(err) {
		return err
	} else if hungUp(err) {
		return refuseCredentialsf(nil, "%v", err)
	}
	return nil
}

// prober makes connections of its own to one broker.
type prober struct {
	ctx     context.Context
	address string
	tls     *tls.Config
}

func (p prober) dial() (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(p.ctx, "tcp", p.address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(p.ctx, func() { _ = conn.Close() })
	if p.tls == nil {
		return conn, nil
	}
	return handshake(p.ctx, conn, p.address, p.tls.Clone())
}

// meetsTLS reports whether the port answers with a certificate, whoever signed it.
func (p prober) meetsTLS() bool {
	p.tls = &tls.Config{}
	conn, err := p.dial()
	if err == nil {
		_ = conn.Close()
	}
	return err == nil || Refused(err) || alert(err) != ""
}

func (p prober) answers(request kmsg.Request) bool {
	_, err := p.askOnce(request)
	return err == nil
}

func (p prober) askOnce(request kmsg.Request) (kmsg.Response, error) {
	conn, err := p.dial()
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	return ask(conn, request)
}

// ask takes only versions from before flexible headers.
func ask(conn net.Conn, request kmsg.Request) (kmsg.Response, error) {
	const correlation = 1
	if _, err := conn.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("weir")).AppendRequest(nil, request, correlation)); err != nil {
		return nil, err
	}
	var head [8]byte
	if _, err := io.ReadFull(conn, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size < 4 || size > maxProbeAnswer || binary.BigEndian.Uint32(head[4:]) != correlation {
		return nil, errors.New("the answer is not Kafka's")
	}
	body := make([]byte, size-4)
	if _, err := io.ReadFull(conn, body); err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	return response, response.ReadFrom(body)
}
