package registry

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weir/weir/internal/properties"
	"github.com/weir/weir/internal/registry/registrytest"
)

const secret = "hunter2"

// fetchFirst fetches the schema 1.
func fetchFirst(t *testing.T, urls string, pairs ...string) error {
	t.Helper()
	s := properties.Set{}
	for _, pair := range pairs {
		if err := s.Add(pair, ""); err != nil {
			t.Fatal(err)
		}
	}
	c, err := New(urls, s, nil)
	if err == nil {
		defer c.Close()
		if _, err = c.Fetch(t.Context(), []uint32{1}); err == nil && c.Schema(1) == nil {
			t.Fatal("the schema is absent")
		}
	}
	if err != nil && strings.Contains(err.Error(), secret) {
		t.Errorf("%v shows the secret", err)
	}
	return err
}

func mock(t *testing.T, options ...srfake.Option) *registrytest.Registry {
	r := registrytest.New(t, options...)
	r.Add("s", sr.TypeAvro, `"string"`)
	return r
}

func TestCredentials(t *testing.T) {
	basic, bearer := mock(t, srfake.WithAuth("Basic bWU6aHVudGVyMg==")).URL, mock(t, srfake.WithAuth("Bearer "+secret)).URL
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != secret {
			http.Error(w, "not "+r.FormValue("client_secret"), http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token":"`+secret+`","token_type":"bearer","expires_in":600}`) // the client checks it
	}))
	defer issuer.Close()
	oauth := "bearer.auth.credentials.source=OAUTHBEARER bearer.auth.client.id=me bearer.auth.issuer.endpoint.url=" + issuer.URL + " bearer.auth.client.secret=" + secret
	for _, c := range []struct{ url, properties, refusal string }{
		{strings.Replace(basic, "//", "//me:"+secret+"@", 1), "", ""},
		{"", "schema.registry.url=" + basic + " basic.auth.user.info=me:" + secret, ""},
		{basic, "schema.registry.basic.auth.credentials.source=USER_INFO schema.registry.basic.auth.user.info=me:" + secret, ""},
		{basic, "basic.auth.credentials.source=SASL_INHERIT sasl.username=me sasl.password=" + secret, ""},
		{bearer, "bearer.auth.token=" + secret, ""},
		{bearer, oauth, ""},
		{bearer, oauth + "x", "no token came"},
		{strings.Replace(basic, "//", "//you:"+secret+"@", 1), "", "403 Forbidden; check what the credentials"},
		{basic, "", "401 Unauthorized; check the credentials"},
		{basic, "basic.auth.user.info=" + secret, "USER:PASSWORD"},
		{basic, "bearer.auth.credentials.source=OAUTHBEARER", "needs bearer.auth.issuer"},
		{basic, "use.latest.version=maybe", "expected false or true"},
	} {
		if err := fetchFirst(t, c.url, strings.Fields(c.properties)...); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s with %s: got %v, want %q", c.url, c.properties, err, c.refusal)
		}
	}
}

func TestATokenWithNoLifetimeIsNotKeptForEver(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token":"t"}`) // the client checks it
	}))
	defer server.Close()
	i := &issuer{client: server.Client()}
	i.config.TokenURL = server.URL
	if _, err := i.token(t.Context()); err != nil || i.latest.Expiry.IsZero() {
		t.Errorf("got %+v and %v", i.latest, err)
	}
}

func TestURLsThatCouldShowAPasswordAreRefused(t *testing.T) {
	for _, urls := range []string{"me:hunter2@registry", "http://me:1/hunter2@registry", "http://me:hunter2#@registry", "http://me:hunter2,x@registry", "ftp://registry", "registry:8081"} {
		if err := CheckURLs(urls); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v", urls, err)
		}
	}
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(mock(t).Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	if err := fetchFirst(t, server.URL); !errors.As(err, new(*Unavailable)) || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with no authority: got %v", err)
	}
	for _, key := range []string{"schema.registry.ssl.truststore.certificates", "schema.registry.ssl.ca.pem", "ssl.ca.pem"} {
		if err := fetchFirst(t, server.URL, key+"="+authority); err != nil {
			t.Errorf("%s: %v", key, err)
		}
	}
}
