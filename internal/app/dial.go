package app

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/internal/textfile"
)

func dial(c *config.Config) (devices []fleet.Device, hangUp func(), err error) {
	options, err := dialOptions(c.GNMI)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c.File, err)
	}
	var conns []*grpc.ClientConn
	hangUp = func() {
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
	for i, d := range c.Devices {
		// Passthrough keeps a host that is named like a gRPC scheme, such as "unix", a host.
		conn, err := grpc.NewClient("passthrough:///"+d.Address, options...)
		if err != nil {
			hangUp()
			return nil, nil, fmt.Errorf("%s: devices[%d].address: %w", c.File, i, err)
		}
		conns = append(conns, conn)
		device := fleet.Device{
			Node: d.Node, Conn: conn, Edges: d.Edges, NetworkInstance: c.GNMI.NetworkInstance, TrafficPolicy: c.Telemetry.TrafficPolicy,
			RouteTag: c.Routes.Tag, RoutePreference: c.Routes.Preference, TakeOverSchedulers: c.Queues.TakeOver,
		}
		for _, port := range d.Ports {
			device.Ports = append(device.Ports, fleet.Port(port))
		}
		devices = append(devices, device)
	}
	return devices, hangUp, nil
}

func dialOptions(c config.GNMI) ([]grpc.DialOption, error) {
	transport, err := transportOf(c)
	if err != nil {
		return nil, err
	}
	// gRPC's own ceiling would leave a rebooted device unheard for two minutes.
	retry := backoff.DefaultConfig
	retry.MaxDelay = 10 * time.Second
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: c.Timeout}),
	}
	if c.Username != "" {
		options = append(options, grpc.WithPerRPCCredentials(login{c}))
	}
	return options, nil
}

func transportOf(c config.GNMI) (credentials.TransportCredentials, error) {
	if c.Plaintext {
		return insecure.NewCredentials(), nil
	}
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		pem, err := textfile.Read(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("gnmi.ca_file: %w", err)
		}
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("gnmi.ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	return credentials.NewTLS(settings), nil
}

// login puts the username and password on every call, as gNMI specifies.
type login struct{ config.GNMI }

func (l login) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"username": l.Username, "password": string(l.Password)}, nil
}

func (l login) RequireTransportSecurity() bool { return !l.Plaintext }
