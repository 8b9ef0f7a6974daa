package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/user"
	"strings"

	"github.com/twinroute/twinroute/config"
)

// userHeader has a command's login name. It counts only beside the controller's own token,
// which only someone who could rewrite the journal anyway can read.
const userHeader = "Twinroute-User"

// Accepts reports whether a token is good for reading.
func (a Access) Accepts(token string) bool {
	_, known := a.ownerOf(token)
	return known
}

// ownerOf compares digests, so that the time taken tells nothing even of a token's length.
func (a Access) ownerOf(token string) (config.Operator, bool) {
	var operators []config.Operator
	for _, local := range a.Tokens {
		operators = append(operators, config.Operator{Name: config.LocalOperator, Token: local})
	}
	if a.Operators != nil {
		operators = append(operators, a.Operators()...)
	}
	got := sha256.Sum256([]byte(token))
	for _, operator := range operators {
		want := sha256.Sum256([]byte(operator.Token))
		if operator.Token != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
			return config.Operator{Name: operator.Name, ReadOnly: operator.ReadOnly}, true
		}
	}
	return config.Operator{}, false
}

func (a Access) callerOf(r *http.Request) (config.Operator, bool) {
	caller, known := a.ownerOf(strings.TrimSpace(tokenOf(r)))
	if caller.Name == config.LocalOperator {
		login, _ := url.QueryUnescape(r.Header.Get(userHeader))
		caller.Name = localName(login)
	}
	return caller, known
}

func tokenOf(r *http.Request) string {
	if _, password, basic := r.BasicAuth(); basic {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// LocalUser is the journal's name for whoever runs this process.
func LocalUser() string { return localName(login()) }

// localName has brackets, which an operator's name cannot have.
func localName(login string) string {
	if !config.IsOperatorName(login) {
		return config.LocalOperator
	}
	return fmt.Sprintf("%s (%s)", login, config.LocalOperator)
}

// login looks through sudo, since the service's account tells nobody who was at the keyboard.
func login() string {
	if name := os.Getenv("SUDO_USER"); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}

type callerKey struct{}

func withCaller(ctx context.Context, caller config.Operator) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// callerIn has no token, and is the zero value for a request that no Guard has seen.
func callerIn(ctx context.Context) config.Operator {
	caller, _ := ctx.Value(callerKey{}).(config.Operator)
	return caller
}
