package security

import (
	"cmp"
	"context"
	"crypto/tls"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/weir/weir/internal/properties"
)

const (
	oauthPrefix = "sasl.oauthbearer."
	endpointKey = oauthPrefix + "token.endpoint.url"
)

type tokenSource = func(ctx context.Context) (string, error)

// setOAuth reads Apache Kafka's, Confluent's and librdkafka's keys, and Strimzi's options, which start with "oauth.".
func (c *Config) setOAuth(s properties.Set, j jaas) error {
	if _, err := s.Choice(oauthPrefix+"grant.type", "client_credentials", "client-credentials"); err != nil {
		return s.Errorf(oauthPrefix+"grant.type", "weir supports only client_credentials")
	} else if _, err := s.Choice(oauthPrefix+"method", "oidc", "default"); err != nil {
		return err
	}
	extensions, err := readExtensions(s, j)
	if err != nil {
		return err
	}
	source, err := c.tokenSource(s, j)
	if err != nil {
		return err
	}
	c.advice = "check that the brokers accept the token's issuer, audience and scope, and that they have the extensions they need"
	subject := new(atomic.Pointer[string])
	c.subject = subject
	c.SASL = oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := source(ctx)
		if err == nil {
			subject.Store(new(claimsOf(token).Sub))
		}
		return oauth.Auth{Token: token, Extensions: extensions}, err
	})
	return nil
}

func readExtensions(s properties.Set, j jaas) (map[string]string, error) {
	extensions := map[string]string{}
	for option, value := range j.options {
		for _, prefix := range []string{"extension_", "oauth.sasl.extension."} {
			if name, found := strings.CutPrefix(option, prefix); found {
				extensions[name] = value
			}
		}
	}
	const key = oauthPrefix + "extensions"
	for pair := range strings.SplitSeq(s.Get(key), ",") {
		if name, value, found := strings.Cut(pair, "="); found {
			extensions[strings.TrimSpace(name)] = strings.TrimSpace(value)
		} else if strings.TrimSpace(pair) != "" {
			return nil, s.Errorf(key, "expected NAME=VALUE with commas between, such as logicalCluster=lkc-1,identityPoolId=pool-1")
		}
	}
	for name, value := range extensions {
		if name == "" || name == "auth" || strings.ContainsAny(name+value, "\x01") || strings.Contains(name, "=") {
			return nil, s.Errorf(s.First(key, jaasKey), "an extension needs a name other than auth, and no control characters")
		}
	}
	return extensions, nil
}

func (c *Config) tokenSource(s properties.Set, j jaas) (tokenSource, error) {
	address, key := cmp.Or(s.Get(endpointKey), j.options["oauth.token.endpoint.uri"]), s.First(endpointKey, jaasKey, mechanismKey)
	path := j.options["oauth.access.token.location"]
	endpoint, err := url.Parse(address)
	switch token := j.options["oauth.access.token"]; {
	case token != "":
		return func(context.Context) (string, error) { return token, nil }, nil
	case err == nil && endpoint.Scheme == "file":
		if path = cmp.Or(endpoint.Opaque, endpoint.Path); len(path) > 1 && filepath.VolumeName(path[1:]) != "" {
			path = path[1:] // file:///C:/token
		}
		fallthrough
	case path != "":
		return func(context.Context) (string, error) { return readToken(path) }, nil
	case address == "":
		return nil, s.Errorf(key, "OAUTHBEARER needs %s", endpointKey)
	case err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http":
		return nil, s.Errorf(key, "the token endpoint is a URL that starts with https://, http:// or file:")
	}
	option := func(name, java string) string {
		return cmp.Or(s.Get(oauthPrefix+"client.credentials."+name), s.Get(oauthPrefix+name), j.options[java], j.options["oauth."+name])
	}
	request := clientcredentials.Config{
		TokenURL: address, ClientID: option("client.id", "clientId"), ClientSecret: option("client.secret", "clientSecret"),
		Scopes: strings.Fields(option("scope", "scope")),
	}
	if request.ClientID == "" || request.ClientSecret == "" {
		return nil, s.Errorf(key, "the token endpoint needs clientId and clientSecret in sasl.jaas.config, or %sclient.id and %[1]sclient.secret", oauthPrefix)
	} else if audience := j.options["oauth.audience"]; audience != "" {
		request.EndpointParams = url.Values{"audience": {audience}}
	}
	config, err := endpointTLS(s, j)
	if err != nil {
		return nil, err
	}
	c.User, c.tokens = request.ClientID, newTokens(request, config)
	return c.tokens.get, nil
}

// endpointTLS is apart from the brokers', as it is in the other clients.
func endpointTLS(s properties.Set, j jaas) (*tls.Config, error) {
	options := map[string]string{}
	for name, value := range j.options {
		options[strings.TrimPrefix(name, "oauth.")] = value
	}
	config, err := properties.FromMap(options).TLS("")
	if err != nil {
		return nil, s.Errorf(jaasKey, "%w", err)
	} else if config.RootCAs == nil {
		config.RootCAs, err = s.Authorities("", "https.ca.location", "https.ca.pem")
	}
	return config, err
}
