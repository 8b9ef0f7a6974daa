package daemon

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/daemon/locate"
	"github.com/twinroute/twinroute/internal/daemon/northbound"
	"github.com/twinroute/twinroute/internal/daemon/view"
)

// Endpoint is the addresses of the API and of the forecasts over gNMI.
type Endpoint struct {
	server *api.Server
	hosts  []string
	// ownToken lasts as long as the process, and is for those on this machine.
	ownToken config.Secret
	// admitted has the other tokens, which a reload may change.
	admitted atomic.Pointer[[]config.Operator]
	// forecasts and its listener are nil unless they are asked for.
	forecasts *northbound.Server
	listener  net.Listener
}

func (s *Service) openEndpoint() (err error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	s.endpoint, err = s.listen(s.config())
	return err
}

// listen returns nil if no API is to be served.
func (s *Service) listen(c *config.Config) (*Endpoint, error) {
	log := s.options.Log
	if c.API.Listen == "" {
		return nil, nil
	}
	if s.guest {
		log.Info("this dry run serves no API, since it runs beside a controller")
		return nil, nil
	}
	e, err := Bind(c.API, s.board, log)
	if err != nil {
		return nil, err
	}
	switch {
	case e.exposed() && len(e.operators()) == 0:
		e.Close()
		return nil, errors.New("api.listen or api.gnmi_listen is not on loopback, so api.token, api.token_file or api.operators_file is needed")
	case e.exposed() && e.server.Certificate() == nil:
		log.Warn("the API is off loopback with no TLS, so its token crosses the network in the clear")
	}
	log.Info("serving the page and the API", "url", e.Contact().URL)
	return e, nil
}

// announce leads commands to this controller until retract is called. The endpoint is nil if no API is served.
func (s *Service) announce(c *config.Config, e *Endpoint) (retract func()) {
	if s.guest {
		return func() {}
	}
	var contact api.Contact
	if e != nil {
		contact = e.Contact()
	}
	return locate.Machine().Announce(c, contact, s.options.Log)
}

// Bind takes the addresses, and serves nothing yet.
func Bind(c config.API, board *view.Board, log *slog.Logger) (*Endpoint, error) {
	operators, err := c.ReadOperators()
	if err != nil {
		return nil, err
	}
	server, err := api.Listen(c.Listen, c.CertFile, c.KeyFile)
	if errors.Is(err, syscall.EADDRINUSE) && c.Listen == config.Default().API.Listen {
		log.Warn("the API's default port is taken, so it uses another", "taken", c.Listen)
		server, err = api.Listen("127.0.0.1:0", c.CertFile, c.KeyFile)
	}
	if err != nil {
		return nil, err
	}
	e := &Endpoint{server: server, hosts: c.Hosts, ownToken: config.Secret(rand.Text())}
	e.admit(operators)
	if c.GNMIListen != "" {
		if e.listener, err = net.Listen("tcp", c.GNMIListen); err != nil {
			server.Close()
			return nil, fmt.Errorf("api.gnmi_listen: %w", err)
		}
		e.forecasts = northbound.New(board.Forecast)
		log.Info("serving forecasts over gNMI", "address", e.listener.Addr().String())
	}
	return e, nil
}

// Contact says how to reach the API from this machine. Its token is never api.token, which so stays out of files.
func (e *Endpoint) Contact() api.Contact {
	contact := e.server.Contact()
	contact.Token = e.ownToken
	return contact
}

// exposed reports whether either address is off loopback.
func (e *Endpoint) exposed() bool {
	return e.server.Exposed() || e.listener != nil && !e.listener.Addr().(*net.TCPAddr).IP.IsLoopback()
}

// Serve answers requests until the context ends.
func (e *Endpoint) Serve(ctx context.Context, parts api.Parts, log *slog.Logger) error {
	group, ctx := errgroup.WithContext(ctx)
	access := api.Access{Tokens: []config.Secret{e.ownToken}, Operators: e.operators, Hosts: e.hosts}
	group.Go(func() error { return e.server.Serve(ctx, access.Guard(api.Handler(parts)), log) })
	if e.forecasts != nil {
		readers := northbound.Access{Certificate: e.server.Certificate(), Accepts: access.Accepts}
		group.Go(func() error { return e.forecasts.Serve(ctx, e.listener, readers) })
	}
	return group.Wait()
}

func (e *Endpoint) operators() []config.Operator { return *e.admitted.Load() }

// admit revokes every token but those of these operators, and the endpoint's own.
func (e *Endpoint) admit(operators []config.Operator) { e.admitted.Store(&operators) }

// Changed tells subscribers that the board has. The endpoint may be nil.
func (e *Endpoint) Changed() {
	if e != nil && e.forecasts != nil {
		e.forecasts.Changed(time.Now())
	}
}

// Close frees the addresses.
func (e *Endpoint) Close() {
	if e.listener != nil {
		_ = e.listener.Close()
	}
	e.server.Close()
}
