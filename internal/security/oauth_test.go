package security_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/testca"
)

// gate is a broker that takes any mechanism, and the logins that its judge accepts.
type gate struct {
	address string

	mu     sync.Mutex
	logins []string
}

func newGate(t *testing.T, session time.Duration, judge func(message string) error) *gate {
	cluster := broker(t)
	g := &gate{address: cluster.ListenAddrs()[0]}
	cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return request.ResponseKind(), nil, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		message, response := string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.logins, response.SessionLifetimeMillis = append(g.logins, message), session.Milliseconds()
		if err := judge(message); err != nil {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(err.Error())
		} else if strings.HasPrefix(message, "{") {
			response.SASLAuthBytes = []byte(`{"version":"2020_10_22"}`)
		}
		return response, nil, true
	})
	return g
}

func (g *gate) last() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.logins[len(g.logins)-1]
}

func admitAll(string) error { return nil }

// issuer is a token endpoint for the client "app". Its tokens are numbered, and name their scope and audience.
type issuer struct {
	*httptest.Server
	ca     testca.Identity
	issued atomic.Int32
	down   atomic.Bool
	failed atomic.Int32
}

func newIssuer(t *testing.T, lifeSeconds int) *issuer {
	i := &issuer{ca: testca.Authority("issuer")}
	i.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, given, _ := r.BasicAuth()
		given, _ = url.QueryUnescape(given)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/token", http.StatusTemporaryRedirect)
		case i.down.Load():
			i.failed.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		case id != "app" || given != password || r.PostFormValue("grant_type") != "client_credentials":
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":"not %s"}`, r.PostFormValue("client_secret"))
		default:
			_, _ = fmt.Fprintf(w, `{"access_token":"t%d/%s/%s","expires_in":%d}`, i.issued.Add(1), r.PostFormValue("scope"), r.PostFormValue("audience"), lifeSeconds)
		}
	}))
	i.TLS, i.Config.ErrorLog = i.ca.Issue("issuer", "127.0.0.1").Server(), log.New(io.Discard, "", 0)
	i.StartTLS()
	t.Cleanup(i.Close)
	return i
}

var bearer = keys{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER"}

func (i *issuer) keys() keys {
	return joined(bearer, keys{
		"sasl.oauthbearer.method": "OIDC", "sasl.oauthbearer.token.endpoint.url": i.URL + "/token", "https.ca.pem": i.ca.PEM(),
		"sasl.oauthbearer.client.id": "app", "sasl.oauthbearer.client.secret": password,
	})
}

func TestOAuthInEachForm(t *testing.T) {
	i, g, dir := newIssuer(t, 300), newGate(t, 0, admitAll), t.TempDir()
	ca, token := filepath.ToSlash(filepath.Join(dir, "ca.pem")), filepath.ToSlash(filepath.Join(dir, "token"))
	for path, text := range map[string]string{ca: i.ca.PEM(), token: "from-a-file\r\n"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
	for _, c := range []struct {
		given keys
		want  string
	}{
		{joined(i.keys(), keys{"sasl.oauthbearer.scope": "kafka", "sasl.oauthbearer.extensions": "logicalCluster=lkc-1, identityPoolId=pool-2"}),
			"t1/kafka/\x01identityPoolId=pool-2\x01logicalCluster=lkc-1"},
		{keys{"sasl.oauthbearer.token.endpoint.url": i.URL, "sasl.login.callback.handler.class": "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler",
			"sasl.jaas.config": module + fmt.Sprintf("clientId='app' clientSecret=%q scope='read' extension_logicalCluster='lkc-1' ssl.truststore.location=%q;", password, ca)},
			"t2/read/\x01logicalCluster=lkc-1"},
		{keys{"sasl.login.callback.handler.class": "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler",
			"sasl.jaas.config": module + fmt.Sprintf(`oauth.client.id="app" oauth.client.secret=%q oauth.token.endpoint.uri=%q oauth.audience="k" oauth.ssl.truststore.location=%q ;`, password, i.URL, ca)},
			"t3//k"},
		{keys{"sasl.oauthbearer.token.endpoint.url": "file:///" + strings.TrimPrefix(token, "/")}, "from-a-file"},
	} {
		if _, err := connect(t, g.address, joined(bearer, c.given)); err != nil {
			t.Fatal(err)
		} else if want := "n,,\x01auth=Bearer " + c.want + "\x01\x01"; g.last() != want {
			t.Errorf("got %q, want %q", g.last(), want)
		}
	}
}

func TestOAuthRefusals(t *testing.T) {
	i, g := newIssuer(t, 300), newGate(t, 0, func(string) error { return fmt.Errorf("invalid_token") })
	for message, given := range map[string]keys{
		`gave client "app" no token: "401 Unauthorized invalid_client not ***"`: {"sasl.oauthbearer.client.secret": secret},
		"https.ca.location":      {"https.ca.pem": ""},
		"307 Temporary Redirect": {"sasl.oauthbearer.token.endpoint.url": i.URL + "/moved?key=" + secret},
		"no token: cannot read":  {"sasl.oauthbearer.token.endpoint.url": "file:none"},
		`refused the OAUTHBEARER login of "app" ("invalid_token"); check that the brokers accept`: {},
	} {
		_, err := connect(t, g.address, joined(i.keys(), given))
		expect(t, err, message)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never " + what)
		}
	}
}

// A session of a millisecond has every request log in again.
func TestTokenIsRenewedAndAnOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	i, g := newIssuer(t, 1), newGate(t, time.Millisecond, admitAll)
	client, err := connect(t, g.address, i.keys())
	if err != nil {
		t.Fatal(err)
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	var finished atomic.Bool
	defer finished.Store(true)
	asking.Go(func() {
		for !finished.Load() && kafka.Sleep(t.Context(), 20*time.Millisecond) {
			if _, err := client.Topic(t.Context(), "t"); err != nil {
				t.Error(err)
			}
		}
	})
	await(t, "logged in with a second token", func() bool { return !strings.Contains(g.last(), "Bearer t1/") })
	i.down.Store(true)
	await(t, "told of the endpoint", func() bool { return strings.Contains(client.Trouble(), "no token from "+i.URL+`/token: "503`) })
	i.down.Store(false)
	await(t, "recovered", func() bool { return client.Trouble() == "" })
}

func TestTokenIsSharedAndOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	// Its own claim says when it expires, 5 seconds on, so it is renewed after about 4.
	var token string
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if w.Header().Set("Content-Type", "application/json"); asked.Add(1) > 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_, _ = fmt.Fprintf(w, `{"access_token":%q}`, token)
	}))
	defer endpoint.Close()
	expires := time.Now().Add(5 * time.Second).Truncate(time.Second)
	token = "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, expires.Unix())) + "."
	config, err := configure(joined(bearer, keys{"sasl.oauthbearer.token.endpoint.url": endpoint.URL, "sasl.oauthbearer.client.id": "app", "sasl.oauthbearer.client.secret": secret}))
	if err != nil {
		t.Fatal(err)
	}
	await(t, "gave the token up", func() bool { return config.Prepare(t.Context(), "broker") != nil })
	if time.Now().Before(expires) || asked.Load() < 2 || asked.Load() > 4 {
		t.Errorf("it gave up %v before the token expired, after %d requests", time.Until(expires), asked.Load())
	}
}
