package api

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestServerAddresses(t *testing.T) {
	for given, want := range map[string]string{
		"": "http://127.0.0.1:7470", ":81": "http://127.0.0.1:81", "localhost:81": "http://localhost:81", "weir.example": "http://weir.example:7470",
		"[::1]": "http://[::1]:7470", " HTTPS://weir.example/ ": "https://weir.example", "http://weir.example/behind/v1/": "http://weir.example/behind",
		"https://ann:secret@weir.example": "https://weir.example", "ann:secret@weir.example:81": "http://weir.example:81", "http://v1": "http://v1",
		"ftp://weir.example": "", "http://": "", "http://ann:secret/x@weir.example": "", "http://ann:1/secret@weir.example": "", "http://weir.example?token=secret": "",
	} {
		c, err := NewClient(ClientOptions{Server: given})
		if want == "" {
			same(t, err, Errorf(Invalid, "the server's address must look like 127.0.0.1:7470 or https://weir.example.com"))
			continue
		}
		must(t, err)
		same(t, c.Server(), want)
	}
}

func TestAnyNameArrivesWhole(t *testing.T) {
	f := &fake{}
	c := connect(t, NewHandler(f, Options{}), "")
	for _, name := range []string{"a.b", ".", "..", "a/pause", "50% off?#", "größe", "{name}"} {
		_, err := c.Query(t.Context(), name)
		if err != nil {
			t.Errorf("%q: %v", name, err)
		}
		f.expect(t, name)
	}
	_, err := c.Query(t.Context(), "")
	failsWith(t, err, "the name is empty")
}

func TestClientErrorsSayWhatToDo(t *testing.T) {
	try := func(o ClientOptions, text string) (unreachable bool) {
		t.Helper()
		c, err := NewClient(o)
		if err == nil {
			_, err = c.Info(t.Context())
		}
		failsWith(t, err, text)
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("a secret is in %q", err)
		}
		return errors.Is(err, ErrUnreachable)
	}
	serve := func(h http.HandlerFunc) string { return connect(t, h, "").Server() }
	guarded := serve(NewHandler(&fake{}, Options{Token: "secret-1"}).ServeHTTP)
	try(ClientOptions{Server: guarded}, "needs a token; give it with --token-file or WEIR_TOKEN")
	try(ClientOptions{Server: guarded, Token: "secret-2"}, "refused the token")
	try(ClientOptions{Server: guarded, Token: "secret\n1"}, "one line")
	try(ClientOptions{Server: strings.Replace(guarded, "http:", "https:", 1)}, "does not use TLS")

	elsewhere := serve(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	try(ClientOptions{Token: "secret", Server: serve(http.RedirectHandler(elsewhere+"/?secret", http.StatusTemporaryRedirect).ServeHTTP)}, "redirects are not followed")
	try(ClientOptions{Token: "secret", Server: serve(func(w http.ResponseWriter, r *http.Request) { _ = r.Header.Write(w) })}, "not as a weir server does")

	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	unreachable := try(ClientOptions{Server: "ann:secret@" + gone.Listener.Addr().String()}, "start one with `weir serve`, or give its address with --server")
	same(t, unreachable, true)
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(NewHandler(&fake{}, Options{}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	ready := func(o ClientOptions) error {
		c, err := NewClient(o)
		must(t, err)
		return c.Ready(t.Context())
	}
	address := server.Listener.Addr().String()
	must(t, ready(ClientOptions{Server: address, CAFile: authority}))
	failsWith(t, ready(ClientOptions{Server: server.URL}), "is not trusted")
	failsWith(t, ready(ClientOptions{Server: address}), "write its address with https://")
}
