package config

import "errors"

// API says how the HTTP API is served.
type API struct {
	// Listen is empty if it is not.
	Listen            string
	Token             Secret
	CertFile, KeyFile string
	// OperatorsFile lists those who have tokens of their own. Load leaves it to ReadOperators.
	OperatorsFile string
	// Hosts are further names that a request's Host header may have.
	Hosts []string
	// GNMIListen is where forecasts are served over gNMI, with the same tokens and certificate. It is empty if they are not.
	GNMIListen string
}

func (c *Config) apiSettings() []setting {
	return []setting{
		{
			key: "api.listen", otherwise: "127.0.0.1:9340", parse: listener(&c.API.Listen),
			help: "The address of the page, the API and the metrics, or `off`.",
		},
		{
			key: "api.token", secret: true, parse: token(&c.API.Token),
			help: "What a call to the API must send. Off loopback, and for Prometheus, it or `api.operators_file` is needed.",
		},
		{
			key: "api.operators_file", path: true, parse: text(&c.API.OperatorsFile),
			help: "A file that gives each operator a name and a token of their own, which may be read-only. The journal names who gave each order.",
		},
		{
			key: "api.cert_file", path: true, parse: text(&c.API.CertFile),
			help: "The PEM certificate with which the API is served over TLS.",
		},
		{
			key: "api.key_file", path: true, parse: text(&c.API.KeyFile),
			help: "The key of that certificate.",
		},
		{
			key: "api.hosts", names: &c.API.Hosts,
			help: "Further host names by which the API may be called.",
		},
		{
			key: "api.gnmi_listen", parse: listener(&c.API.GNMIListen),
			help: "The address at which forecasts are served over gNMI. It needs `api.listen`, and off loopback a token.",
		},
	}
}

func (l *loader) checkAPI() error {
	if api := l.config.API; api.GNMIListen != "" && api.Listen == "" {
		return l.blame(setting{key: "api.gnmi_listen"}, errors.New("forecasts are served only beside the API, and api.listen is off"))
	}
	return nil
}
