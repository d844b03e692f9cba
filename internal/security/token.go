package security

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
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
)

const (
	credentialsTimeout = 10 * time.Second
	// A token is renewed after renewAt of its life, so that a session that ends with it finds a new one.
	renewAt = 0.8
	// usualLife is that of a token that states none.
	usualLife = 5 * time.Minute
	// fetchPause keeps every connection of every query from asking an endpoint that is failing.
	fetchPause = time.Second
)

// tokens asks an OAuth 2 endpoint, with client credentials, and keeps the token for most of its life.
type tokens struct {
	request clientcredentials.Config
	client  *http.Client

	mu                     sync.Mutex
	token                  string
	asked, renews, expires time.Time
	failure                error
}

func newTokens(request clientcredentials.Config, config *tls.Config) *tokens {
	return &tokens{request: request, client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true},
		// A redirect would take the secret to a place that the properties do not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// get goes on with a token that has not expired if it cannot be renewed.
func (t *tokens) get(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); !now.Before(t.renews) && (t.failure == nil || now.Sub(t.asked) >= fetchPause) {
		err := t.fetch(ctx)
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		t.failure, t.asked = err, time.Now()
	}
	if t.failure != nil && !time.Now().Before(t.expires) {
		return "", t.failure
	}
	return t.token, nil
}

// refused has the next login ask for another token, since this one may have been revoked.
func (t *tokens) refused() {
	if t.mu.TryLock() { // or else another is on its way
		defer t.mu.Unlock()
		if time.Since(t.asked) >= fetchPause {
			t.renews = time.Time{}
		}
	}
}

func (t *tokens) fetch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, t.client), credentialsTimeout)
	defer cancel()
	start := time.Now()
	token, err := t.request.Token(ctx)
	if err != nil {
		return t.explain(err)
	}
	t.token, t.expires = token.AccessToken, token.Expiry
	if claimed := claimedExpiry(t.token); t.expires.IsZero() || claimed.After(start) && claimed.Before(t.expires) {
		t.expires = cmp.Or(claimed, start.Add(usualLife))
	}
	t.renews = start.Add(time.Duration(float64(t.expires.Sub(start)) * renewAt))
	return nil
}

// explain leaves out the answer's body and the URL's query, which may hold secrets.
func (t *tokens) explain(err error) error {
	endpoint, _ := url.Parse(t.request.TokenURL) // it has been checked
	place := endpoint.Scheme + "://" + endpoint.Host + endpoint.Path
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		said := strings.TrimSpace(answer.Response.Status + " " + answer.ErrorCode + " " + answer.ErrorDescription)
		said = strings.NewReplacer(t.request.ClientSecret, "***", url.QueryEscape(t.request.ClientSecret), "***").Replace(said)
		if status := answer.Response.StatusCode; status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return fmt.Errorf("no token from %s: %.300q", place, said)
		}
		return refuseCredentialsf(nil, "%s gave client %q no token: %.300q; check the URL, the client's id and secret, and the scope", place, t.request.ClientID, said)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return refusef(nil, "no token from %s: %v; give its authority's certificate in https.ca.location", place, err)
	}
	return fmt.Errorf("no token from %s: %w", place, err)
}

type claims struct {
	Exp float64
	Sub string
}

// claimsOf gives a JWT's, unchecked. Any other token has none.
func claimsOf(token string) (c claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		if text, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil {
			_ = json.Unmarshal(text, &c) // a claim that cannot be read stays zero
		}
	}
	return c
}

// claimedExpiry is a JWT's, or zero.
func claimedExpiry(token string) time.Time {
	if seconds := claimsOf(token).Exp; seconds > 0 {
		return time.Unix(int64(seconds), 0)
	}
	return time.Time{}
}

// readToken is called at each login, so that whatever writes the file can renew it.
func readToken(path string) (string, error) {
	text, err := properties.ReadText(path)
	if words := strings.Fields(text); err == nil && len(words) == 1 {
		return words[0], nil
	} else if err == nil {
		err = fmt.Errorf("%s should hold one token and nothing else", path)
	}
	return "", fmt.Errorf("no token: %w", err)
}
