package api

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

var consoleFiles = http.FileServerFS(fstest.MapFS{"index.html": {Data: []byte("<h1>weir</h1>")}})

func TestTokenGuardsEveryRouteButTheProbes(t *testing.T) {
	f := &fake{}
	h := NewHandler(f, Options{Token: "secret", Console: consoleFiles})
	for _, r := range append([]route{{method: "GET", path: "/v1/unknown"}}, routes...) {
		line := strings.Replace(r.pattern(), "{name}", "q", 1)
		if r.path == "/healthz" || r.path == "/readyz" {
			same(t, ask(h, line, "", "Host: any.example").Code, 200)
			continue
		}
		for header, text := range map[string]string{"": "needs a token", "Basic secret": "needs a token", "Bearer ": "not this server's", "Bearer secre": "not this server's", "Bearer secrets": "not this server's"} {
			refused(t, ask(h, line, "{}", "Authorization: "+header), 401, text)
		}
		f.expect(t)
	}
	same(t, ask(h, "GET /v1", "", "Authorization: bearer secret").Code, 200)
	page := ask(h, "GET /", "")
	same(t, page.Body.String(), "<h1>weir</h1>")
	same(t, []string{page.Header().Get("X-Content-Type-Options"), page.Header().Get("X-Frame-Options")}, []string{"nosniff", "DENY"})
	same(t, strings.HasPrefix(page.Header().Get("Content-Security-Policy"), "default-src 'none'"), true)
}

func TestOnlyInsidersHearWhyItIsNotReady(t *testing.T) {
	h := NewHandler(&fake{trouble: errors.New("kafka.test is down")}, Options{Token: "secret"})
	refused(t, ask(h, "GET /readyz", "", "Authorization: Bearer secret"), 503, "kafka.test is down")
	w := ask(h, "GET /readyz", "")
	refused(t, w, 503, "not ready")
	same(t, strings.Contains(w.Body.String(), "kafka"), false)
}

func TestHosts(t *testing.T) {
	machine, err := os.Hostname()
	must(t, err)
	hosts := []string{"Weir.Example:8443"}
	local, public := NewHandler(&fake{}, Options{Loopback: true, Hosts: hosts, Console: consoleFiles}), NewHandler(&fake{}, Options{Hosts: hosts, Console: consoleFiles})
	for host, want := range map[string][]int{
		"localhost": {200, 200}, "LOCALHOST.:80": {200, 200}, "127.0.0.1:7470": {200, 200}, "[::1]:7470": {200, 200}, "[::1]": {200, 200}, "weir.example": {200, 200},
		"192.0.2.1:7470": {403, 200}, "0.0.0.0": {403, 200}, "[2001:db8::1]:1": {403, 200},
		"": {403, 403}, "other.example": {403, 403}, "localhost.other.example": {403, 403}, "127.0.0.1.other.example": {403, 403}, "a.weir.example": {403, 403},
	} {
		for _, line := range []string{"GET /v1", "GET /"} {
			same(t, []any{host, ask(local, line, "", "Host: "+host).Code, ask(public, line, "", "Host: "+host).Code}, []any{host, want[0], want[1]})
		}
	}
	same(t, ask(public, "GET /v1", "", "Host: "+machine).Code, 200)
}

func TestOrigins(t *testing.T) {
	h := NewHandler(&fake{}, Options{Loopback: true, Origins: []string{"https://Shop.example:443/"}, Console: consoleFiles})
	const cross, navigate = "Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate"
	for _, c := range []struct {
		line    string
		headers []string
		want    int
	}{
		{"GET /v1", []string{"Origin: http://localhost:7470"}, 200},
		{"GET /v1", []string{"Sec-Fetch-Site: none", navigate}, 200},
		{"GET /v1", []string{"Sec-Fetch-Site: same-origin", "Origin: https://proxy.example"}, 200},
		{"GET /v1", []string{"Origin: https://shop.example", cross}, 200},
		{"GET /", []string{cross, navigate, "Sec-Fetch-Dest: document"}, 200},
		{"GET /", []string{cross, navigate, "Sec-Fetch-Dest: iframe"}, 403},
		{"GET /", []string{cross, "Sec-Fetch-Dest: script"}, 403},
		{"GET /v1", []string{cross, navigate, "Sec-Fetch-Dest: document"}, 403},
		{"GET /v1", []string{"Sec-Fetch-Site: same-site"}, 403},
		{"GET /v1", []string{"Origin: null"}, 403},
		{"GET /v1", []string{"Origin: http://shop.example"}, 403},
		{"POST /v1/queries/q/pause", []string{"Origin: http://localhost:3000"}, 403},
		{"POST /v1/queries/q/pause", []string{"Origin: https://shop.example.other.example"}, 403},
		{"OPTIONS /v1/streams/s", []string{"Origin: https://other.example", "Access-Control-Request-Method: POST"}, 403},
	} {
		w := ask(h, c.line, "", c.headers...)
		shared := w.Header().Get("Access-Control-Allow-Origin") != ""
		if w.Code != c.want || shared != (c.headers[0] == "Origin: https://shop.example") {
			t.Errorf("%s %q: got %d, shared %v", c.line, c.headers, w.Code, shared)
		}
	}
}

func TestPreflightNeedsNoTokenButTheRequestDoes(t *testing.T) {
	h := NewHandler(&fake{}, Options{Token: "secret", Origins: []string{"https://shop.example"}})
	w := ask(h, "OPTIONS /v1/streams/s", "", "Origin: https://shop.example", "Access-Control-Request-Method: POST")
	same(t, []any{w.Code, strings.Contains(w.Header().Get("Access-Control-Allow-Headers"), "Authorization")}, []any{204, true})
	w = ask(h, "POST /v1/streams/s", "{}", "Origin: https://shop.example")
	same(t, []any{w.Code, w.Header().Get("Access-Control-Allow-Origin")}, []any{401, "https://shop.example"})
}
