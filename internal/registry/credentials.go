package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/weir/weir/internal/properties"
	"github.com/weir/weir/internal/security"
)

// authoriser adds the properties' credentials to a request, unless it has those of its URL.
type authoriser func(r *http.Request) error

func newAuthoriser(s properties.Set, client *http.Client) (authoriser, error) {
	get := func(key string) string { return s.Get(spelling(s, key)) }
	user, password, err := basicCredentials(s)
	if err != nil {
		return nil, err
	}
	bearer, err := newBearer(s, client)
	if err != nil {
		return nil, err
	}
	headers := map[string]string{"Target-Sr-Cluster": get("bearer.auth.logical.cluster"), "Confluent-Identity-Pool-Id": get("bearer.auth.identity.pool.id")}
	return func(r *http.Request) error {
		for name, text := range headers {
			if text != "" {
				r.Header.Set(name, text)
			}
		}
		switch {
		case r.Header.Get("Authorization") != "":
		case user != "":
			r.SetBasicAuth(user, password)
		case bearer != nil:
			token, err := bearer(r.Context())
			r.Header.Set("Authorization", "Bearer "+token)
			return err
		}
		return nil
	}, nil
}

func basicCredentials(s properties.Set) (user, password string, err error) {
	key, sourceKey := spelling(s, "basic.auth.user.info"), spelling(s, "basic.auth.credentials.source")
	source, err := s.Choice(sourceKey, "USER_INFO", "URL", "SASL_INHERIT")
	switch {
	case err != nil, source == "URL":
		return "", "", err
	case source == "SASL_INHERIT":
		return security.Credentials(s)
	}
	user, password, found := strings.Cut(s.Get(key), ":")
	if !found && s.Get(key)+s.Get(sourceKey) != "" {
		return "", "", s.Errorf(key, "expected USER:PASSWORD")
	}
	return user, password, nil
}

// newBearer is nil if the properties give no token, and no way to get one.
func newBearer(s properties.Set, client *http.Client) (func(context.Context) (string, error), error) {
	get := func(key string) string { return s.Get(spelling(s, "bearer.auth."+key)) }
	sourceKey := spelling(s, "bearer.auth.credentials.source")
	source, err := s.Choice(sourceKey, "STATIC_TOKEN", "OAUTHBEARER")
	switch {
	case err != nil:
		return nil, err
	case source == "STATIC_TOKEN" && get("token") != "":
		return func(context.Context) (string, error) { return get("token"), nil }, nil
	case s.Get(sourceKey) == "" && get("issuer.endpoint.url") == "":
		return nil, nil
	case get("issuer.endpoint.url") == "" || get("client.id") == "" || get("client.secret") == "":
		return nil, s.Errorf(sourceKey, "STATIC_TOKEN needs bearer.auth.token, and OAUTHBEARER needs bearer.auth.issuer.endpoint.url, bearer.auth.client.id and bearer.auth.client.secret")
	}
	issuer := &issuer{client: client, config: clientcredentials.Config{
		TokenURL: get("issuer.endpoint.url"), ClientID: get("client.id"), ClientSecret: get("client.secret"), Scopes: strings.Fields(get("scope")),
	}}
	return issuer.token, nil
}

// unstatedLifetime is how long a token is used if its issuer does not say. It may still expire.
const unstatedLifetime = time.Minute

// issuer gets tokens by OAuth's client credentials, and keeps each until it is about to expire.
type issuer struct {
	client *http.Client
	config clientcredentials.Config

	mu     sync.Mutex
	latest *oauth2.Token
}

// tokenError leaves out the issuer's own words, which may quote what it was sent.
type tokenError struct{ cause string }

func (e tokenError) Error() string {
	return "no token came from bearer.auth.issuer.endpoint.url: " + e.cause
}

func (i *issuer) token(ctx context.Context) (_ string, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if !i.latest.Valid() {
		i.latest, err = i.config.Token(context.WithValue(ctx, oauth2.HTTPClient, i.client))
		if err == nil && i.latest.Expiry.IsZero() {
			i.latest.Expiry = time.Now().Add(unstatedLifetime)
		}
	}
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return "", tokenError{fmt.Sprintf("it answers %d", refused.Response.StatusCode)}
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		return "", tokenError{failed.Err.Error()}
	} else if err != nil {
		return "", tokenError{"its answer has none"}
	}
	return i.latest.AccessToken, nil
}
