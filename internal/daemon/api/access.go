package api

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/twinroute/twinroute/config"
)

// Access says who may ask what.
type Access struct {
	// Tokens are for those on this machine, who say themselves which user they are. An empty token is never accepted.
	Tokens []config.Secret
	// Operators, if set, lists the others. It is asked at every request, so that a reload can revoke a token.
	Operators func() []config.Operator
	// Hosts are the names that the server goes by, besides localhost and any IP address.
	Hosts []string
}

// Guard passes on only the requests that are allowed.
func (a Access) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		caller, known := a.callerOf(r)
		switch {
		case !a.knowsHost(r.Host):
			writeProblem(w, http.StatusForbidden, "the request's host name is not in api.hosts")
		case crossSite(r):
			writeProblem(w, http.StatusForbidden, "requests from other sites are refused")
		case !isPublic(r) && !known:
			header.Set("WWW-Authenticate", `Bearer realm="twinroute"`)
			writeProblem(w, http.StatusUnauthorized, `the token is missing or wrong; send it as "Authorization: Bearer TOKEN"`)
		case caller.ReadOnly && !onlyReads(r):
			writeProblem(w, http.StatusForbidden, fmt.Sprintf("the token of %q is read-only, so it gives no orders", caller.Name))
		case r.ContentLength > maxBodyBytes:
			writeProblem(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("a request's body may have at most %d bytes", maxBodyBytes))
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
			next.ServeHTTP(w, r.WithContext(withCaller(r.Context(), caller)))
		}
	})
}

func onlyReads(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

// isPublic reports whether an answer tells nothing of the network: a probe's, or a file that every twinroute has.
func isPublic(r *http.Request) bool {
	if !onlyReads(r) {
		return false
	}
	switch r.URL.EscapedPath() {
	case "/", "/healthz", "/readyz", prefix + "/openapi.yaml":
		return true
	}
	return path.Dir(r.URL.EscapedPath()) == "/page"
}

// knowsHost stops DNS rebinding, in which a stranger's name comes to stand for our address. An address cannot be rebound.
func (a Access) knowsHost(host string) bool {
	name := hostName(host)
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || slices.ContainsFunc(a.Hosts, func(known string) bool { return hostName(known) == name })
}

func hostName(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(host, "[]"), "."))
}

// crossSite holds reads to the rule that net/http has for writes. A person may still follow a link here.
func crossSite(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	asWrite := *r
	asWrite.Method = http.MethodPost
	return new(http.CrossOriginProtection).Check(&asWrite) != nil
}
