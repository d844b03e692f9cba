package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
)

// access is how closely a path is guarded.
type access int

const (
	private access = iota
	// static is the console's files, which hold no data. They need no token, and a link on any site may lead to them.
	static
	// probe is for a supervisor, which has no token and may use any name for the server.
	probe
)

func guarded(path string) access {
	if path == "/healthz" || path == "/readyz" {
		return probe
	}
	return private
}

// guard keeps out strangers, and the pages of other sites in the browser of someone who is not one.
type guard struct {
	// token is a digest, so that comparing takes the same time whatever the lengths. It is nil if there is none.
	token          []byte
	loopback       bool
	hosts, origins map[string]bool
}

func newGuard(o Options) guard {
	g := guard{loopback: o.Loopback, hosts: map[string]bool{"localhost": true}, origins: map[string]bool{}}
	if o.Token != "" {
		digest := sha256.Sum256([]byte(o.Token))
		g.token = digest[:]
	}
	if name, err := os.Hostname(); err == nil && !o.Loopback {
		g.hosts[hostName(name)] = true
	}
	for _, host := range o.Hosts {
		g.hosts[hostName(host)] = true
	}
	for _, origin := range o.Origins {
		g.origins[plainOrigin(origin)] = true
	}
	return g
}

// hostName drops the port, the brackets, the case and a last dot.
func hostName(host string) string {
	if _, err := netip.ParseAddr(host); err != nil {
		host = (&url.URL{Host: host}).Hostname()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// plainOrigin spells an origin as browsers do.
func plainOrigin(origin string) string {
	origin = strings.TrimSuffix(strings.ToLower(origin), "/")
	if strings.HasPrefix(origin, "https://") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}

func setSafetyHeaders(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; "+
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	h.Set("Vary", "Origin")
}

// admit refuses a request, or answers it if it is a browser's preflight, or lets it through.
func (g guard) admit(w http.ResponseWriter, r *http.Request, kind access) (answered bool, err error) {
	if kind != probe && !g.knowsHost(r.Host) {
		return false, Errorf(Forbidden, "this server does not answer to the name %s; if it should, start it with --allow-host", quote(hostName(r.Host)))
	}
	switch origin := r.Header.Get("Origin"); {
	case origin != "" && g.origins[plainOrigin(origin)]:
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
		if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
			w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Content-Encoding")
			w.Header().Set("Access-Control-Max-Age", "600")
			w.WriteHeader(http.StatusNoContent)
			return true, nil
		}
	case !foreign(r), kind == static && followsLink(r):
	case origin == "":
		return false, Errorf(Forbidden, "requests from the pages of other sites are refused")
	default:
		return false, Errorf(Forbidden, "requests from the origin %s are refused; to accept them, start the server with --allow-origin", quote(origin))
	}
	if kind == private {
		return false, g.checkToken(r)
	}
	return false, nil
}

// knowsHost stops DNS rebinding, in which another site's name comes to mean this machine. An address cannot be rebound.
func (g guard) knowsHost(host string) bool {
	name := hostName(host)
	address, err := netip.ParseAddr(name)
	return g.hosts[name] || err == nil && (!g.loopback || address.IsLoopback())
}

// foreign says that a browser sent the request for a page of another origin.
func foreign(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin": // the browser knows better than Host does, which a proxy may have changed
		return false
	case "", "none":
		origin := r.Header.Get("Origin")
		_, host, _ := strings.Cut(origin, "://")
		return origin != "" && !strings.EqualFold(host, r.Host)
	}
	return true
}

func followsLink(r *http.Request) bool {
	return r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
}

func (g guard) checkToken(r *http.Request) error {
	if g.token == nil {
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return Errorf(Unauthorized, `this server needs a token: send the header "Authorization: Bearer TOKEN"`)
	}
	if digest := sha256.Sum256([]byte(strings.TrimSpace(token))); subtle.ConstantTimeCompare(digest[:], g.token) != 1 {
		return Errorf(Unauthorized, "the token is not this server's")
	}
	return nil
}
