package security

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weir/weir/internal/properties"
)

const (
	jaasKey      = "sasl.jaas.config"
	mechanismKey = "sasl.mechanism"
	mechanisms   = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM"
)

// modules are the login modules whose work weir does, and the mechanism that each implies.
var modules = map[string]string{
	"PlainLoginModule": "PLAIN", "ScramLoginModule": "", "OAuthBearerLoginModule": "OAUTHBEARER", "IAMLoginModule": "AWS_MSK_IAM",
}

func readJAAS(s properties.Set) (j jaas, err error) {
	if s.Get(jaasKey) == "" {
		return j, nil
	} else if j, err = parseJAAS(s.Get(jaasKey)); err != nil {
		return j, s.Errorf(jaasKey, "%w", err)
	}
	if _, known := modules[j.module]; j.module == "Krb5LoginModule" {
		return j, s.Errorf(jaasKey, "weir does not support Kerberos; use a listener that has %s, or mutual TLS", mechanisms)
	} else if !known {
		return j, s.Errorf(jaasKey, "weir cannot run this login module; it knows PlainLoginModule, ScramLoginModule, OAuthBearerLoginModule and IAMLoginModule")
	}
	return j, nil
}

// Credentials are the user's name and password for SASL, in either form. They are empty if there are none.
func Credentials(s properties.Set) (user, password string, err error) {
	j, err := readJAAS(s)
	return cmp.Or(s.Get("sasl.username"), j.options["username"]), cmp.Or(s.Get("sasl.password"), j.options["password"]), err
}

func (c *Config) setLogin(s properties.Set) error {
	j, err := readJAAS(s)
	if err != nil {
		return err
	}
	mechanism := cmp.Or(strings.ToUpper(s.Get(mechanismKey)), modules[j.module])
	switch mechanism {
	case "":
		return s.Errorf("security.protocol", "SASL needs sasl.mechanism: %s; the usual default, Kerberos, is not supported", mechanisms)
	case "GSSAPI":
		return s.Errorf(mechanismKey, "weir does not support Kerberos (GSSAPI); use a listener that has %s, or mutual TLS", mechanisms)
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		if _, err := handler(s); err != nil {
			return err
		}
		return c.setPassword(s, j, mechanism)
	case "OAUTHBEARER", "AWS_MSK_IAM":
		isIAM, err := handler(s)
		if err != nil {
			return err
		} else if !isIAM && mechanism == "OAUTHBEARER" {
			return c.setOAuth(s, j)
		}
		c.setIAM(mechanism, j)
		return nil
	}
	_, err = s.Choice(mechanismKey, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM")
	return err
}

func (c *Config) setPassword(s properties.Set, j jaas, mechanism string) error {
	user, password, err := Credentials(s)
	if err != nil {
		return err
	} else if (user == "" || password == "") && j.module != "" {
		return s.Errorf(jaasKey, "%s needs a username and a password; %s", mechanism, jaasShape)
	} else if user == "" || password == "" {
		return s.Errorf(mechanismKey, "%s needs sasl.username and sasl.password, or sasl.jaas.config", mechanism)
	}
	c.User, c.advice = user, "check the user name and the password, in "+cmp.Or(s.First("sasl.password"), jaasKey)
	hashed := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(j.options["tokenauth"], "true")}
	switch mechanism {
	case "PLAIN":
		c.SASL = plain.Auth{User: user, Pass: password}.AsMechanism()
		return nil
	case "SCRAM-SHA-256":
		c.SASL = hashed.AsSha256Mechanism()
	default:
		c.SASL = hashed.AsSha512Mechanism()
	}
	c.advice += fmt.Sprintf(", and that the user has a password for %s", mechanism)
	return nil
}

// handlers are the Java classes that fetch credentials in a way that weir does too, and whether they are Amazon's.
var handlers = map[string]bool{
	"OAuthBearerLoginCallbackHandler": false, "OAuthBearerSaslClientCallbackHandler": false, "JaasClientOauthLoginCallbackHandler": false,
	"DefaultJwtRetriever": false, "ClientCredentialsJwtRetriever": false, "FileJwtRetriever": false, "SaslClientCallbackHandler": false,
	"IAMClientCallbackHandler": true, "IAMOAuthBearerLoginCallbackHandler": true,
}

func handler(s properties.Set) (isIAM bool, err error) {
	for _, key := range []string{"sasl.login.callback.handler.class", "sasl.client.callback.handler.class", oauthPrefix + "jwt.retriever.class"} {
		amazons, known := handlers[className(s.Get(key))]
		if !known && s.Get(key) != "" {
			return false, s.Errorf(key, "weir cannot run this Java class; remove the key and give the credentials, or have a token kept in a file, with %s=file:PATH", endpointKey)
		}
		isIAM = isIAM || amazons
	}
	return isIAM, nil
}

func className(qualified string) string { return qualified[strings.LastIndexByte(qualified, '.')+1:] }

// watched notes whether logins get to their end, which tells a broker that hangs up on them from a fault of the network.
type watched struct {
	sasl.Mechanism
	unfinished *atomic.Bool
}

func (w watched) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	session, message, err := w.Mechanism.Authenticate(ctx, address)
	w.unfinished.Store(err == nil)
	return watchedSession{session, w.unfinished}, message, err
}

type watchedSession struct {
	sasl.Session
	unfinished *atomic.Bool
}

func (w watchedSession) Challenge(message []byte) (done bool, answer []byte, err error) {
	if done, answer, err = w.Session.Challenge(message); done {
		w.unfinished.Store(false)
	}
	return done, answer, err
}
