package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/format/textfile"
	"github.com/twinroute/twinroute/twin"
)

// statusTimeout is short, since a status waits for nothing, and tells whether a controller is alive.
const statusTimeout = 5 * time.Second

// Contact says how to reach a running controller.
type Contact struct {
	URL   string
	Token config.Secret
	// Certificate, in DER, is the only one to trust. Without it the system's authorities are.
	Certificate []byte
}

// PageLink opens the page. The token is in its fragment, which a browser does not send.
func (c Contact) PageLink() string {
	return c.URL + "/#token=" + url.QueryEscape(string(c.Token))
}

// Client is the Operator of a running controller.
type Client struct {
	contact Contact
	http    *http.Client
}

// NewClient opens no connection. It uses no proxy and follows no redirect, so the token goes nowhere else.
func NewClient(contact Contact) *Client {
	transport := &http.Transport{DisableKeepAlives: true}
	if contact.Certificate != nil {
		transport.TLSClientConfig = &tls.Config{
			// The certificate need not name loopback. Being the very one is a stricter test than the usual.
			InsecureSkipVerify: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				if !bytes.Equal(state.PeerCertificates[0].Raw, contact.Certificate) {
					return errors.New("its certificate is not the controller's")
				}
				return nil
			},
		}
	}
	contact.URL = strings.TrimSuffix(contact.URL, "/")
	return &Client{contact, &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Status implements Operator.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	return get[Status](ctx, c, "/status", statusTimeout)
}

// About says, among other things, whose the client's token is.
func (c *Client) About(ctx context.Context) (*About, error) {
	return get[About](ctx, c, "/about", statusTimeout)
}

// History implements Operator.
func (c *Client) History(ctx context.Context, limit int) ([]*controller.Decision, error) {
	list, err := get[History](ctx, c, fmt.Sprintf("/history?limit=%d", limit), writeTimeout)
	if err != nil {
		return nil, err
	}
	return list.Decisions, nil
}

// Decision implements Operator.
func (c *Client) Decision(ctx context.Context, id controller.DecisionID) (*controller.Decision, error) {
	return get[controller.Decision](ctx, c, decisionPath(id), writeTimeout)
}

// Snapshot implements Operator.
func (c *Client) Snapshot(ctx context.Context, id controller.DecisionID) (*twin.Snapshot, error) {
	text, err := get[json.RawMessage](ctx, c, decisionPath(id)+"/snapshot", writeTimeout)
	if err != nil {
		return nil, err
	}
	return twin.DecodeObserved("snapshot.json", *text)
}

// Replay implements Operator.
func (c *Client) Replay(ctx context.Context, id controller.DecisionID) (*Replay, error) {
	return get[Replay](ctx, c, decisionPath(id)+"/replay", actionTimeout)
}

// Order implements Operator.
func (c *Client) Order(ctx context.Context, order Order) (*controller.Decision, error) {
	path := "/" + string(order.Verb)
	if order.ID != 0 {
		path = decisionPath(order.ID) + path
	}
	d, err := call[controller.Decision](ctx, c, http.MethodPost, path, order.Key, actionTimeout+writeTimeout)
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.body.Decision, err
	} else if err != nil {
		return nil, fmt.Errorf("%w; history says whether the order was carried out", err)
	}
	return d, nil
}

func decisionPath(id controller.DecisionID) string { return fmt.Sprintf("/decisions/%d", id) }

// refusal is the server's own account of a failure.
type refusal struct{ body problem }

func (r refusal) Error() string { return r.body.Error }

func get[T any](ctx context.Context, c *Client, path string, timeout time.Duration) (*T, error) {
	return call[T](ctx, c, http.MethodGet, path, "", timeout)
}

func call[T any](ctx context.Context, c *Client, method, path, key string, timeout time.Duration) (*T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.contact.URL+prefix+path, nil)
	if err != nil {
		return nil, err
	}
	if c.contact.Token != "" {
		request.Header.Set("Authorization", "Bearer "+string(c.contact.Token))
	}
	if method == http.MethodPost {
		request.Header.Set(userHeader, url.QueryEscape(login()))
	}
	if key != "" {
		request.Header.Set(keyHeader, key)
	}
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("the controller at %s does not answer: %w", c.contact.URL, failure.Err)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, textfile.MaxBytes))
	if response.StatusCode != http.StatusOK {
		var refused refusal
		if body.Decode(&refused.body) != nil || refused.body.Error == "" {
			return nil, fmt.Errorf("%s answered %s, and is perhaps no controller", c.contact.URL, response.Status)
		} else if response.StatusCode == http.StatusUnauthorized {
			refused.body.Error = "the token is missing or wrong; give the controller's as api.token in the config, " +
				"or your own in TWINROUTE_API_TOKEN"
		}
		return nil, refused
	}
	value := new(T)
	if err := body.Decode(value); err != nil {
		return nil, fmt.Errorf("reading the answer of %s: %w", c.contact.URL, err)
	}
	return value, nil
}
